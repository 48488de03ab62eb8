"""A file's bytes as text, which is never held whole: a large file's would be most of the memory used."""

import codecs
import io
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO, TextIO

from monitor.errors import InputError
from monitor.sheets.garbled import LOST, NOT_WESTERN, refuse_garbled

# What Excel's "CSV UTF-8", "Unicode text" and "CSV" write, the last on Windows in the Americas and western
# Europe. No other is guessed at: a table has too few words for a detector, which then garbles these too.
UNICODE = ("utf_8_sig", "utf_16")
WESTERN = "cp1252"
BLOCK_BYTES = 2_000_000
OPENING_CHARACTERS = 4096
OTHER_FORMATS = ("%PDF", "{\\rtf", "<?xml", "<html", "<!DOC")
NOT_A_TABLE = "This is not a table that can be read. Save it as CSV UTF-8, xlsx, xls or ods."


def blocks(file: BinaryIO) -> Iterator[bytes]:
    """From its start."""
    file.seek(0)
    return iter(partial(file.read, BLOCK_BYTES), b"")


def decoded(file: BinaryIO, *, accepted: bool = False) -> TextIO:
    """A file that was `accepted` earlier is read as it was then, even if garbled."""
    unicode = next((encoding for encoding in UNICODE if _decodes(file, encoding)), None)
    if unicode or accepted:
        return _as_text(file, unicode or WESTERN)
    file.seek(0)
    opening = file.read(OPENING_CHARACTERS)
    if b"\x00" in opening:
        raise InputError(NOT_A_TABLE)
    claims_utf_8 = opening.startswith(codecs.BOM_UTF8)
    text = _as_text(file, "utf_8_sig" if claims_utf_8 else WESTERN)
    refuse_garbled(text, LOST if claims_utf_8 else NOT_WESTERN)
    return text


def _as_text(file: BinaryIO, encoding: str) -> TextIO:
    text = io.TextIOWrapper(file, encoding, errors="replace", newline="")
    text.seek(0)
    opening = text.read(OPENING_CHARACTERS)
    if opening.count("\x00") * 4 > len(opening) or opening.startswith(OTHER_FORMATS):
        raise InputError(NOT_A_TABLE)
    return text


def _decodes(file: BinaryIO, encoding: str) -> bool:
    try:
        for _ in codecs.iterdecode(blocks(file), encoding):
            pass
    except UnicodeError:
        return False
    return True
