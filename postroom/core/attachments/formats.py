"""Telling an image or a text by its first bytes, and cutting a text between characters."""

import codecs
import re

SNIFFED_BYTES = 8192
_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
# All but the controls that a terminal's log has.
_NOT_TEXT = re.compile("[\x01-\x06\x0e-\x1a\x1c-\x1f\ufffd]")


def image_type(head: bytes) -> str | None:
    return next((kind for kind, magic in _IMAGES.items() if re.match(magic, head, re.DOTALL)), None)


def text_encoding(head: bytes) -> str | None:
    """None if it is no text. A few bytes of a legacy encoding leave it one."""
    encoding = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(head[:2], "utf-8")
    text = head.decode(encoding, errors="replace")
    binary = "\0" in text or head.startswith(b"%PDF-") or len(_NOT_TEXT.findall(text)) > 1 + len(text) // 5
    return None if binary else encoding


def boundary(data: bytes, at: int, encoding: str) -> int:
    """The start of the character that the byte `at` is a part of. In UTF-16, `data` starts at an even offset."""
    if at >= len(data):
        return len(data)
    if encoding == "utf-8":
        starts = (start for start in range(at, max(at - 4, -1), -1) if data[start] & 0xC0 != 0x80)
        return next(starts, at)
    at -= at % 2
    unit = int.from_bytes(data[at : at + 2], "little" if encoding == "utf-16-le" else "big")
    return max(at - 2, 0) if 0xDC00 <= unit <= 0xDFFF else at
