"""Giving freed memory back to the system. glibc keeps it otherwise: 25 MiB once the model has loaded."""

import ctypes

TRIM_SECONDS = 5

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


def trim() -> None:
    """Does nothing with another C library."""
    if _malloc_trim:
        _malloc_trim(ctypes.c_size_t(0))
