"""The part of a recording that is decomposed or forecast."""

import logging
from dataclasses import asdict, dataclass

import numpy as np

from siftnode.decomposition.checks import whole_number
from siftnode.errors import SiftnodeError
from siftnode.files import PathLike
from siftnode.recordings import Channel, ReadOptions, read

MOST_PLOTTED = 8

log = logging.getLogger("siftnode")


@dataclass(frozen=True, eq=False)
class Excerpt:
    path: PathLike
    signals: np.ndarray
    """A row for each channel, without a gap."""
    channels: tuple[Channel, ...]
    rate: float | None
    start: int
    """The number of its first sample in the recording."""

    @property
    def time_label(self) -> str:
        return "Time (s)" if self.rate else "Sample"

    def times(self, indices: np.ndarray) -> np.ndarray:
        """In seconds from the recording's start or, without a rate, in samples."""
        return (self.start + indices) / (self.rate or 1)

    def facts(self) -> dict[str, object]:
        samples = self.signals.shape[1]
        return {"file": str(self.path), "rate": self.rate, "start": self.start, "samples": samples}


def read_excerpt(path: PathLike, options: ReadOptions, start: int, samples: int | None) -> Excerpt:
    """So many `samples` from `start` on or, if they have gaps, their longest unbroken stretch."""
    recording = read(path, **asdict(options))
    length = len(recording.samples)
    start = whole_number("--start", start, 0, length - 1)
    stop = length if samples is None else start + whole_number("--samples", samples, 1, 2**62)
    parts = [range(max(part.start, start), min(part.stop, stop)) for part in recording.stretches]
    longest = max(parts, key=len)
    if len(longest) < min(stop, length) - start:
        log.warning(
            "%r has gaps: using its longest stretch, %d samples from sample %d on",
            str(path),
            len(longest),
            longest.start,
        )
    signals = np.ascontiguousarray(recording.samples[longest.start : longest.stop].T)
    return Excerpt(path, signals, recording.channels, recording.rate, longest.start)


def check_plottable(excerpt: Excerpt) -> None:
    if len(excerpt.channels) > MOST_PLOTTED:
        raise SiftnodeError(
            f"a figure holds {MOST_PLOTTED} channels, not {len(excerpt.channels)}: "
            "choose some with --channels"
        )
