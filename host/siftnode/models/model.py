"""A trained model."""

import json
import struct
from binascii import crc32
from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from siftcore.features import Recipe
from siftcore.inference import CONFIDENCE, LABEL, NEAREST, RESERVED_LABELS, Classifier
from siftcore.modelfile import MAGIC, PREAMBLE, VERSION, ModelFile
from siftnode.errors import SiftnodeError
from siftnode.files import PathLike, replacing
from siftnode.models.batch import extract_all, judge_all
from siftnode.models.bounds import check_bounds
from siftnode.models.fixed_point import restore, unpack_layers, unpack_scaling
from siftnode.models.network import Network
from siftnode.models.tables import unpack_signed
from siftnode.recordings import ReadOptions, read_windows
from siftnode.recordings.options import NO_OPTIONS
from siftnode.signals import Signal

SUFFIX = ".sift"
LARGEST_FILE = 64_000
"""In bytes. A node keeps the whole file in memory."""


class Model:
    """Everything from counts to label, as the bytes that a node runs."""

    def __init__(self, blob: bytes) -> None:
        self.blob = bytes(blob)
        self.file = ModelFile(self.blob)
        try:
            check_bounds(self.file)
        except (KeyError, TypeError, IndexError, struct.error) as error:
            raise ValueError("its tables do not fit together") from error
        self.id: str = self.file.id
        self.labels: tuple[str, ...] = tuple(self.file.labels)
        self.healthy: str | None = self.file.healthy
        self.window: int = self.file.window
        fields = self.file.signal
        self.signal = Signal(**fields | {name: tuple(fields[name]) for name in ("axes", "rails")})

    @classmethod
    def build(
        cls,
        signal: Signal,
        labels: tuple[str, ...],
        healthy: str | None,
        recipe: Recipe,
        classifier: Classifier,
        notes: dict[str, Any],
    ) -> Self:
        tables = bytearray()

        def store(value: Any) -> Any:
            if isinstance(value, int):
                return value
            start = len(tables)
            tables.extend(value.tobytes() + bytes(-len(value) % 4))
            return [start, start + len(value)]

        header = {
            "labels": labels,
            "healthy": healthy,
            "signal": asdict(signal),
            "recipe": {name: store(value) for name, value in recipe._asdict().items()},
            "classifier": {name: store(value) for name, value in classifier._asdict().items()},
            "notes": notes,
        }
        # MicroPython reads UTF-8 but not JSON's escaped surrogate pairs.
        text = json.dumps(header, separators=(",", ":"), ensure_ascii=False).encode()
        text += b" " * (-len(text) % 4)
        body = text + tables
        return cls(struct.pack(PREAMBLE, MAGIC, VERSION, crc32(body), len(text)) + body)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        if not Path(path).is_file():
            raise SiftnodeError(f"{path}: there is no such model: make one with siftnode train")
        with open(path, "rb") as file:
            blob = file.read(LARGEST_FILE + 1)
        try:
            return cls(blob)
        except (ValueError, KeyError, TypeError) as error:
            raise SiftnodeError(
                f"{path}: cannot load the model: {error}. "
                "Check the name, use a good copy, or train it again"
            ) from error

    def save(self, path: PathLike) -> None:
        """Write the model. A file already at `path` stays whole unless this succeeds."""
        with replacing(path) as draft:
            draft.write_bytes(self.blob)

    @cached_property
    def network(self) -> Network:
        """The classifier in floating point."""
        return restore(self.file.classifier, self.file.header["notes"])

    def diagnose(
        self, path: PathLike, options: ReadOptions = NO_OPTIONS
    ) -> Iterator[dict[str, Any]]:
        """The node's verdict on each consecutive window of a recording."""
        names = (*self.labels, *RESERVED_LABELS)
        window = 0
        for batch in read_windows(path, options, self.signal, self.window):
            _, results = judge_all(*extract_all(batch, self.file.recipe), self.file.classifier)
            for result in results.tolist():
                yield {
                    "file": str(path),
                    "window": window,
                    "label": names[result[LABEL]],
                    "nearest": names[result[NEAREST]],
                    "confidence": result[CONFIDENCE] / 1000,
                }
                window += 1

    def coefficients(self) -> dict[str, Any]:
        """The model's settings and its fixed-point tables, as plain numbers and lists."""
        classifier, header = self.file.classifier, self.file.header
        centre, scale = unpack_scaling(classifier)
        layers = unpack_layers(classifier, header["notes"]["inputs"])
        return {
            "id": self.id,
            "format": VERSION,
            "bytes": len(self.blob),
            "labels": list(self.labels),
            "healthy": self.healthy,
            "window": self.window,
            "signal": self.file.signal,
            "notes": header["notes"],
            "settings": {
                name: value for name, value in classifier._asdict().items() if type(value) is int
            },
            "scaling": {"centres": centre.tolist(), "scales": scale.tolist()},
            **{
                name: {
                    field: value if isinstance(value, int) else value.tolist()
                    for field, value in asdict(layer).items()
                }
                for name, layer in layers.items()
            },
            "curves": {
                "activation": unpack_signed(classifier.activation).tolist(),
                "calibration": unpack_signed(classifier.calibration).tolist(),
            },
        }


def check_replaceable(path: PathLike) -> None:
    """A slip such as `-o data/manifest.csv` must not cost the user a file."""
    if Path(path).is_file() and Path(path).suffix != SUFFIX:
        with open(path, "rb") as file:
            if file.read(len(MAGIC)) not in (MAGIC, b""):
                raise SiftnodeError(f"{path} exists and is not a model: choose another name")
