"""Opening the text files that people and spreadsheets save."""

from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from siftnode.errors import SiftnodeError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def open_text(path: Path, judged: int = 1 << 16) -> TextIO:
    """Open a file in the first of the encodings that its first `judged` bytes are valid in."""
    with path.open("rb") as file:
        head = file.read(judged) + file.readline(judged)
    # A line of UTF-16 ends a byte after its newline.
    head += bytes(len(head) % 2)
    # With no chunk to judge, only validity counts: tables mislead a judge of prose.
    match = from_bytes(
        head, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise SiftnodeError(
            "it is neither text nor a known format: export it as CSV (UTF-8) or WAV"
        )
    return path.open(encoding=match.encoding.replace("utf_8", "utf_8_sig"), errors="replace")
