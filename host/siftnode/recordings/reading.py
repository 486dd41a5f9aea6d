"""A recording, or a part of it, in memory."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from siftnode.errors import SiftnodeError
from siftnode.files import PathLike
from siftnode.recordings.channels import Channel
from siftnode.recordings.options import ReadOptions
from siftnode.recordings.stream import open_stream
from siftnode.recordings.table import check_fits_memory


@dataclass(frozen=True, eq=False)
class Recording:
    samples: np.ndarray
    """Float64, a row per sample and a column per channel, in the file's own units."""
    rate: float | None
    channels: tuple[Channel, ...]
    stretches: tuple[slice, ...]
    """The runs of `samples` between gaps."""
    missing: int
    """The rows that were left out for lack of a value. Each leaves a gap."""


def read(
    path: PathLike,
    *,
    rate: float | None = None,
    unit: str | None = None,
    counts_per_g: float | None = None,
    channels: str | Sequence[str | int] | None = None,
) -> Recording:
    """Read the acceleration in a file of any supported format.

    The keywords say what the file does not: see `ReadOptions`.
    """
    return read_part(path, ReadOptions(rate, unit, counts_per_g, channels))


def read_part(
    path: PathLike, options: ReadOptions, start: int = 0, stop: int = sys.maxsize
) -> Recording:
    """The samples from `start` up to `stop`. Only those are held, and reading ends with them."""
    parts = []
    lengths: dict[int, int] = {}
    seen = values = 0
    with open_stream(path, options) as stream:
        for stretch, piece in stream.pieces():
            samples = piece[max(start - seen, 0) : stop - seen]
            if len(samples):
                values += samples.size
                check_fits_memory(values)
                lengths[stretch] = lengths.get(stretch, 0) + len(samples)
                parts.append(samples)
            if (seen := seen + len(piece)) >= stop:
                break
        if not parts:
            raise SiftnodeError(f"it has {seen:,} samples: give a --start below that")
        stream.report(path)
    edges = accumulate(lengths.values(), initial=0)
    stretches = tuple(slice(start, stop) for start, stop in pairwise(edges))
    return Recording(np.concatenate(parts), stream.rate, stream.channels, stretches, stream.missing)
