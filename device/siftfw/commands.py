"""Recognises the lines that a host may send, without allocating."""

from siftcore.compilers import const
from siftfw.board import Board

FEATURES_ON = b"features on"
FEATURES_OFF = b"features off"
RECORD = b"record"
STOP = b"stop"

_LINE = const(16)
_BYTES_AT_ONCE = const(16)
_COMMANDS = [
    (command + bytes(_LINE - len(command)), command)
    for command in (FEATURES_ON, FEATURES_OFF, RECORD, STOP)
]


class Commands:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._line, self._length = bytearray(_LINE), 0

    def next(self) -> "bytes | None":
        """The command that has just become whole, if any. Other lines are passed over."""
        for _ in range(_BYTES_AT_ONCE):
            byte = self._board.receive()
            if byte < 0:
                break
            if byte in (10, 13):
                return self._finish()
            if self._length < _LINE:
                self._line[self._length] = byte
                self._length += 1
        return None

    def _finish(self) -> "bytes | None":
        found = None
        for padded, command in _COMMANDS:
            if self._line == padded:
                found = command
        for index in range(self._length):
            self._line[index] = 0
        self._length = 0
        return found
