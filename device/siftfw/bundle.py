"""Lets modules be imported from one file: a line of JSON that says where each is, then the modules.

One file is written to a board seven times as fast as thirty small ones. This module lies beside it.
"""

import errno
import gc
import io
import json
import sys

_MOUNT_POINT = "/siftnode-modules"
_COLLECT_BYTES = 32768
_FOLDER, _FILE = 0x4000, 0x8000


class _Bundle:
    """As much of a file system as `import` needs."""

    def __init__(self, path: str) -> None:
        self._file = open(path, "rb")  # noqa: SIM115
        self._places = json.loads(self._file.readline())
        self._start = self._file.tell()

    def mount(self, read_only: bool, create: bool) -> None:
        pass

    def stat(self, path: str) -> tuple:
        is_file = path[1:] in self._places
        if not (is_file or path[1:] + "/__init__.mpy" in self._places):
            raise OSError(errno.ENOENT)
        return (_FILE if is_file else _FOLDER,) + (0,) * 9

    def open(self, path: str, mode: str) -> io.BytesIO:
        offset, size = self._places[path[1:]]
        self._file.seek(self._start + offset)
        return io.BytesIO(self._file.read(size))


def mount(path: str) -> None:
    import vfs

    # Collecting early keeps what is loaded close together, and the rest of the heap in one piece.
    gc.threshold(_COLLECT_BYTES)  # type: ignore[attr-defined]
    vfs.mount(_Bundle(path), _MOUNT_POINT)
    sys.path.insert(0, _MOUNT_POINT)
