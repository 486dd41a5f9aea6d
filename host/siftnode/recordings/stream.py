"""An open recording: what it holds, and its samples piece by piece."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from siftnode.errors import SiftnodeError
from siftnode.files import PathLike
from siftnode.recordings.channels import Channel, listing
from siftnode.recordings.clock import Clock
from siftnode.recordings.formats import open_tables
from siftnode.recordings.headings import Column, Kind
from siftnode.recordings.manifests import listed_options
from siftnode.recordings.options import ReadOptions
from siftnode.recordings.selection import select
from siftnode.recordings.table import BREAK, Table
from siftnode.recordings.units import PER_G
from siftnode.sensors import RATE_TOLERANCE

_LARGEST = 1e30
"""Instruments write numbers like 9.9e37 for a reading that failed."""

log = logging.getLogger("siftnode")


class Piece(NamedTuple):
    stretch: int
    """Pieces with the same number follow each other without a gap."""
    samples: np.ndarray


def same_rate(rate: float, nominal: float) -> bool:
    return abs(rate / nominal - 1) <= RATE_TOLERANCE + 1e-9


class Stream:
    """Its pieces can be gone through once."""

    def __init__(self, tables: Sequence[Table], options: ReadOptions) -> None:
        survey, self._chosen = select(tables, options.wanted_channels)
        self._table = table = survey.table
        self._notes = [table.note] if table.note else []
        self.rails = table.rails
        self.by_user = bool(options.channels)
        self.missing = 0
        """The rows so far that lack a value."""
        self.gaps = 0
        self.channels = tuple(
            self._channel(table.columns[index], survey.axes.get(index), options)
            for index in self._chosen
        )
        self.passed_over = tuple(
            column.name
            for other in tables
            for index, column in enumerate(other.columns)
            if other is not table or index not in self._chosen
        )
        self._time = survey.clock(self._chosen)
        self._clock = None
        rate, certain = table.rate, True
        if self._time is not None:
            self._clock = Clock(table.head[:, self._time], table.columns[self._time].unit)
            if not rate and survey.kinds[self._time] is Kind.TIME:
                rate, certain = self._clock.rate, self._clock.is_certain
        if options.rate and not (rate and certain):
            rate = options.rate
        elif options.rate and rate and not same_rate(rate, options.rate):
            self._notes.append(f"its own rate of {rate:g} Hz is used, not {options.rate:g}")
        self.rate = float(f"{rate:.7g}") if rate and 0 < rate < math.inf else None

    def _channel(self, column: Column, axis: str | None, options: ReadOptions) -> Channel:
        own = PER_G.get(column.unit or "", self._table.counts_per_g)
        if own and options.per_g and not math.isclose(own, options.per_g, rel_tol=0.01):
            self._notes.append(f"its own scale is used, in which 1 g is {own:g}, not the one given")
        per_g, unit = own or options.per_g, column.unit
        if per_g and not unit:
            unit = next((name for name in PER_G if PER_G[name] == per_g), "counts")
        return Channel(column.name, unit, per_g, column.axis or axis, bool(column.axis))

    def pieces(self, order: list[int] | None = None) -> Iterator[Piece]:
        """The samples of the channels in `order`, or of all, as C-contiguous float64."""
        chosen = self._chosen if order is None else [self._chosen[index] for index in order]
        started = broken = False
        for block in filter(len, chain([self._table.head], self._table.blocks)):
            samples = np.empty((len(block), len(chosen)))
            for place, index in enumerate(chosen):
                samples[:, place] = block[:, index]
            for after_gap, run in self._runs(block, samples):
                broken |= after_gap
                if len(run):
                    self.gaps += started and broken
                    started, broken = True, False
                    yield Piece(self.gaps, run)
        if not started:
            raise SiftnodeError(
                f"no row has a number for each of {listing(self.channels)}: "
                "choose channels that hold numbers with --channels"
            )

    def _runs(self, block: np.ndarray, samples: np.ndarray) -> Iterator[tuple[bool, np.ndarray]]:
        """Cut a block at its gaps. Each run comes with whether a gap lies before it."""
        whole = np.ones(len(block), bool)
        if self._clock and self._clock.stamps_every_row:
            # A row without its time is a total or a remark.
            whole = np.isfinite(block[:, self._time])
        if block.dtype.kind == "f" and not (
            whole.all() and -_LARGEST < samples.min() <= samples.max() < _LARGEST
        ):
            whole &= (np.abs(samples) < _LARGEST).all(axis=1)
            blank = (block == BREAK).all(axis=1)
            self.missing += int(np.count_nonzero(~whole & ~blank))
            if self._clock:
                # The times tell whether anything is lost at a blank line.
                block, samples, whole = block[~blank], samples[~blank], whole[~blank]
        if not len(block):
            return
        gaps = np.zeros(len(block), bool)
        if self._clock:
            gaps = self._clock.gaps(np.asarray(block[:, self._time], float))
        starts = np.flatnonzero(gaps[1:] | (whole[1:] != whole[:-1])) + 1
        for start, stop in pairwise([0, *starts, len(block)]):
            yield (bool(gaps[start]), samples[start:stop]) if whole[start] else (True, samples[:0])

    def report(self, path: PathLike) -> None:
        """Warn of whatever was left out or overruled."""
        if self.missing:
            self._notes.append(f"left out {self.missing} row(s) with a missing or unreadable value")
        if self.gaps:
            self._notes.append(f"found {self.gaps} gap(s) between its samples")
        if self._notes:
            log.warning("%r: %s", str(path), "; ".join(dict.fromkeys(self._notes)))


@contextmanager
def open_stream(path: PathLike, options: ReadOptions) -> Iterator[Stream]:
    """Open a recording. Every failure inside the block comes out with the file's name."""
    options = options.completed_by(listed_options(Path(path)))
    try:
        with open_tables(Path(path)) as tables:
            yield Stream(tables, options)
    except SiftnodeError as error:
        raise SiftnodeError(f"{path}: {error}") from error
