"""Finding the intact messages in whatever a serial port delivers."""

import json
import re
from typing import Any

from siftcore.messages import START, decode

Message = dict[str, Any]

MAX_LINE = 65536
HOST_TYPES = frozenset({"online", "offline", "restart", "gap", "damaged", "notice"})
"""The monitor's own messages, which no node may send."""

_END = re.compile(rb',"crc":"[0-9a-f]{8}"\}')
_NULL = type(None)
_TEXT, _WHOLE, _NUMBER = (str,), (int,), (int, float)
_REQUIRED: dict[str, dict[str, tuple[type, ...]]] = {
    "verdict": {"window": _WHOLE, "label": _TEXT, "confidence": _NUMBER},
    "alarm": {"active": (bool,)},
    "sensor": {"state": _TEXT},
}
_ALWAYS_REQUIRED: dict[str, tuple[type, ...]] = {"seq": _WHOLE, "node": _TEXT}
_OPTIONAL = {
    key: (*types, _NULL)
    for keys, types in (
        ("nearest cause alarm healthy model sensor sensor_state simulated unit", _TEXT),
        ("rms peak crest kurtosis rate measured_rate window_samples load lost", _NUMBER),
    )
    for key in keys.split()
}
_LARGEST_WHOLE = 2**63 - 1

as_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


class Parser:
    """Takes a port's bytes in pieces of any size, and holds at most `MAX_LINE` of them."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[Message | None]:
        """The messages that `data` completes, with None for each line that held anything else."""
        *lines, unfinished = (self._unfinished + data).split(b"\n")
        self._unfinished = unfinished[-MAX_LINE:]
        return [found for line in lines for found in _split(line[-MAX_LINE:].strip())]


def _split(line: bytes) -> list[Message | None]:
    # A lost line end joins a message to its neighbour, which must not take it down too.
    debris, *pieces = line.split(START)
    damaged = bool(debris)
    found: list[Message | None] = []
    for piece in pieces:
        end = _END.search(piece)
        message = _checked(START + piece[: end.end()]) if end else None
        damaged = damaged or not (end and message and end.end() == len(piece))
        if message:
            found.append(message)
    return [None, *found] if damaged else found


def _checked(line: bytes) -> Message | None:
    """A checksum proves the link, not the sender: pass only what every output can hold."""
    try:
        message = decode(line)
        as_json(message).encode()
    except (ValueError, RecursionError):
        return None
    if message is None:
        return None
    kind = message["type"]
    if not isinstance(kind, str) or kind in HOST_TYPES:
        return None
    for required in (_ALWAYS_REQUIRED, _REQUIRED.get(kind, {})):
        for key, types in required.items():
            if type(message.get(key)) not in types:
                return None
    for key, value in message.items():
        value_type = type(value)
        if key in _OPTIONAL and value_type not in _OPTIONAL[key]:
            return None
        if value_type is int and abs(value) > _LARGEST_WHOLE:
            return None
    message.pop("crc", None)
    return message
