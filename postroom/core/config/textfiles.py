"""Text files as people save them."""

import json


def decode(data: bytes, *, errors: str = "strict") -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte-order mark. `errors` is as for `bytes.decode`."""
    return data.decode(json.detect_encoding(data), errors)
