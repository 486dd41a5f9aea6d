"""The model file, which host and node read alike. `docs/model-file.md` describes it."""

import json
import struct
from binascii import crc32

from siftcore.compilers import as_buffer
from siftcore.features import Recipe
from siftcore.inference import Classifier

MAGIC = b"SIFT"
VERSION = 1
PREAMBLE = "<4sIII"  # magic, version, CRC-32 of all that follows the preamble, header length
PREAMBLE_SIZE = struct.calcsize(PREAMBLE)


class ModelFile:
    """A checked view of a model's bytes. Raises ValueError if they are not a whole model."""

    def __init__(self, blob: bytes) -> None:
        if len(blob) < PREAMBLE_SIZE or blob[:4] != MAGIC:
            raise ValueError("it is not a siftnode model")
        _, version, checksum, length = struct.unpack_from(PREAMBLE, blob)
        if version != VERSION:
            raise ValueError("it has format %d and this siftnode reads %d" % (version, VERSION))
        if crc32(memoryview(blob)[PREAMBLE_SIZE:]) != checksum:
            raise ValueError("it is damaged (its checksum is wrong)")
        self.id = "%08x" % checksum
        self.header = json.loads(blob[PREAMBLE_SIZE : PREAMBLE_SIZE + length])
        self.labels = self.header["labels"]
        self.healthy = self.header["healthy"]
        self.signal = self.header["signal"]
        self._tables = as_buffer(blob)[PREAMBLE_SIZE + length :]
        self.recipe = Recipe(**self._fields("recipe"))
        self.classifier = Classifier(**self._fields("classifier"))
        self.window = self.recipe.window

    def _fields(self, section: str) -> dict:
        """A field is a number, or the start and end of a table."""
        return {
            name: self._tables[value[0] : value[1]] if isinstance(value, list) else value
            for name, value in self.header[section].items()
        }
