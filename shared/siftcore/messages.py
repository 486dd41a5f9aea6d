"""Serial messages: JSON lines that end in a checksum. `docs/protocol.md` lists their keys."""

import json
from binascii import crc32

START = b'{"type":"'
_CHECKSUM = b',"crc":"%08x"}'
_CHECKSUM_LENGTH = len(_CHECKSUM % 0)


def seal(body: bytes) -> bytes:
    """The line for `body`: a JSON object that opens with `START` and lacks its closing brace."""
    return body + _CHECKSUM % crc32(body) + b"\n"


def encode(kind: str, sequence: int, fields: dict) -> bytes:
    """The line for one message."""
    members = json.dumps(fields, separators=(",", ":"))[1:-1]
    head = '%s","seq":%d' % (kind, sequence)
    return seal(START + (head + "," + members if members else head).encode())


def decode(line: bytes) -> "dict | None":
    """The message that is the whole of `line`, or None if the line is damaged or not ours."""
    line = line.strip()
    body = line[:-_CHECKSUM_LENGTH]
    if not body.startswith(START) or line[-_CHECKSUM_LENGTH:] != _CHECKSUM % crc32(body):
        return None
    try:
        return json.loads(line)
    except ValueError:
        return None
