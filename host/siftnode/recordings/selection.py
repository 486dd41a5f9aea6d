"""Which columns of a file are the vibration, and which one is its clock."""

from collections.abc import Sequence

import numpy as np

from siftnode.errors import SiftnodeError
from siftnode.recordings.channels import listing
from siftnode.recordings.clock import direction, runs_like_a_clock
from siftnode.recordings.headings import AXES, Kind, parse_heading
from siftnode.recordings.table import NoTableError, Table
from siftnode.recordings.units import PER_SECOND

_CANDIDATES = (Kind.ACCELERATION, Kind.AXIS, Kind.UNNAMED, Kind.OTHER_UNIT)
_ROWS_JUDGED = 4096


class Survey:
    """What the columns of one table hold, going by their headings and their first values."""

    def __init__(self, table: Table) -> None:
        self.table, self.columns = table, table.columns
        self._values = table.head[:_ROWS_JUDGED].astype(float).T
        self.kinds = [self._kind(index) for index in range(len(self.columns))]
        self._find_unnamed_clocks()
        self.best = next((kind for kind in _CANDIDATES if kind in self.kinds), None)
        self.axes = self._likeliest()
        """The columns with the best claim to be acceleration, each with its axis."""

    def _kind(self, index: int) -> Kind:
        column, values = self.columns[index], self._values[index]
        if not (np.isfinite(values).any() or np.isfinite(self.table.head[:, index]).any()):
            # An axis that is empty is a fault to report, and no reason to do with two.
            return column.kind if column.axis else Kind.OTHER
        if column.kind in (Kind.TIME, Kind.INDEX) and not direction(values):
            # Signals get names like "time_data", and loggers note how long each loop took.
            stuck = len(np.unique(values[np.isfinite(values)])) < 2
            return Kind.OTHER if stuck or column.unit in PER_SECOND else Kind.UNNAMED
        return column.kind

    def _find_unnamed_clocks(self) -> None:
        if self.table.rails:
            return
        candidates = [index for index, kind in enumerate(self.kinds) if kind in _CANDIDATES]
        is_plot = [column.name.casefold() for column in self.columns] == ["x", "y"]
        clocks = [
            index
            for index in candidates
            if (is_plot or not self.columns[index].axis) and runs_like_a_clock(self._values[index])
        ]
        for index in clocks if len(clocks) < len(candidates) else ():
            # A heading such as "distance" rules out seconds.
            is_time = is_plot or self.columns[index].name[-1].isdigit()
            self.kinds[index] = Kind.TIME if is_time else Kind.INDEX

    def _likeliest(self) -> dict[int, str | None]:
        axes = {i: c.axis for i, c in enumerate(self.columns) if self.kinds[i] is self.best}
        if self.best is Kind.ACCELERATION and all(axes.values()):
            # In "x (g), y, z" the unit does not make x the only axis.
            axes = {
                i: c.axis
                for i, c in enumerate(self.columns)
                if i in axes or (self.kinds[i] is Kind.AXIS and c.axis not in axes.values())
            }
        named: dict[int, str | None] = {index: axis for index, axis in axes.items() if axis}
        if len(named) == len(AXES):
            return named
        if not named and len(axes) == len(AXES):
            return dict(zip(axes, AXES, strict=True))
        return axes

    def find(self, name: str, first_number: int) -> list[int]:
        """The columns of this name, else of this axis, else of this number."""
        spellings = {name.casefold(), parse_heading(name).name.casefold()}
        names = [{column.name.casefold(), column.title.casefold()} for column in self.columns]
        return (
            [index for index, known in enumerate(names) if known & spellings]
            or [index for index, axis in self.axes.items() if axis == name.casefold()]
            or [index for index in range(len(names)) if str(first_number + index) == name]
        )

    def clock(self, chosen: Sequence[int]) -> int | None:
        """The best clock: one that is called so, moves on every row and has a unit."""

        def faults(index: int) -> tuple[bool, ...]:
            column, steps = self.columns[index], np.diff(self._values[index])
            return (
                self.kinds[index] is not Kind.TIME,
                bool(np.count_nonzero(steps == 0) > len(steps) / 2),
                column.unit not in PER_SECOND,
                bool(np.all(steps == 1)),
            )

        clocks = [i for i, kind in enumerate(self.kinds) if kind in (Kind.TIME, Kind.INDEX)]
        with np.errstate(invalid="ignore"):
            return min((i for i in clocks if i not in chosen), key=faults, default=None)


def select(tables: Sequence[Table], wanted: Sequence[str]) -> tuple[Survey, list[int]]:
    """The table to read and its columns: those that are `wanted`, or else the likeliest."""
    surveys = [Survey(table) for table in tables if np.isfinite(table.head).any()]
    if not surveys:
        raise NoTableError("it holds no samples: record or export it again")
    if wanted:
        return _asked_for(surveys, wanted)
    for kind in _CANDIDATES:
        rivals = [survey for survey in surveys if survey.best is kind]
        if len(rivals) == 1:
            return rivals[0], list(rivals[0].axes)
        if rivals:
            titles = [rival.columns[index].title for rival in rivals for index in rival.axes]
            raise SiftnodeError(
                f"it holds separate recordings ({listing(titles)}): choose with --channels"
            )
    raise SiftnodeError(
        f"none of its columns ({_titles(surveys)}) looks like acceleration: "
        "name those that are with --channels"
    )


def _titles(surveys: Sequence[Survey]) -> str:
    return listing([column.title for survey in surveys for column in survey.columns])


def _asked_for(surveys: Sequence[Survey], wanted: Sequence[str]) -> tuple[Survey, list[int]]:
    chosen = []
    for name in wanted:
        found, number = [], 1
        for survey in surveys:
            found += [(survey, index) for index in survey.find(name, number)]
            number += len(survey.columns)
        if len(found) != 1:
            raise SiftnodeError(
                f"it has {'more than one' if found else 'no'} channel '{name}': "
                f"give --channels from {_titles(surveys)}, by name or by number from 1"
            )
        chosen += found
    if len(set(chosen)) < len(chosen):
        raise SiftnodeError("--channels names one channel twice: name each once")
    if len({survey for survey, _ in chosen}) > 1:
        raise SiftnodeError("those channels were not sampled together: choose others")
    return chosen[0][0], [index for _, index in chosen]
