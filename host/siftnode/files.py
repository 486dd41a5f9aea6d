"""Writing a file so that a failure leaves its previous version whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from siftnode.errors import SiftnodeError

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> None:
    """Refuse an impossible destination before long work rather than after it."""
    target = Path(path)
    if target.is_dir():
        raise SiftnodeError(f"{path} is a folder: give a file name")
    if not target.parent.is_dir():
        raise SiftnodeError(f"cannot write {path}: create the folder {target.parent} first")
    if not os.access(target.parent, os.W_OK):
        raise SiftnodeError(f"cannot write {path}: its folder is read-only, so choose another")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if the block succeeds."""
    check_writable(path)
    target = Path(path).resolve()
    draft = target.with_name(f".{os.getpid()}-{target.name}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
