"""Opening the text files that people and spreadsheets save."""

import math
from pathlib import Path
from typing import TextIO

import charset_normalizer

from siftnode.errors import SiftnodeError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""Likeliest first: almost any bytes are valid in the last."""


def open_text(path: Path, judged: int = 1 << 16) -> TextIO:
    """Open a file in the encoding that its first `judged` bytes are valid in."""
    with path.open("rb") as file:
        head = file.read(judged) + file.readline(judged)
    # A line of UTF-16 ends a byte after its newline.
    matches = charset_normalizer.from_bytes(
        head + bytes(len(head) % 2), cp_isolation=_ENCODINGS, threshold=math.inf
    )
    if not matches:
        raise SiftnodeError(
            "it is neither text nor a known format: export it as CSV (UTF-8) or WAV"
        )
    encoding = min((match.encoding for match in matches), key=_ENCODINGS.index)
    return path.open(encoding=encoding.replace("utf_8", "utf_8_sig"), errors="replace")
