"""Text files as people save them."""

import codecs


def decode(data: bytes, *, errors: str = "strict") -> str:
    """UTF-8, UTF-16 or UTF-32, by its BOM if it has one. `errors` is as for `bytes.decode`."""
    return data.decode(_encoding(data), errors)


def _encoding(data: bytes) -> str:
    # UTF-32's little-endian BOM starts with UTF-16's.
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in data[:2]:
        # Without its BOM, UTF-16 passes for UTF-8 that is half NULs.
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8-sig"
