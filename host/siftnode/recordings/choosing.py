"""The axes, rate and integer scale that suit a whole data set."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from statistics import median_low
from typing import NamedTuple

import numpy as np

from siftnode.errors import SiftnodeError
from siftnode.recordings.channels import own_axes
from siftnode.recordings.conversion import Conversion, known_rate
from siftnode.recordings.datasets import Entry
from siftnode.recordings.stream import open_stream, same_rate
from siftnode.sensors import SENSOR_NAMES, sensor_name, sensor_signal
from siftnode.signals import Signal

_HEADROOM = 8
"""Times the loudest peak, where the quietest recording can spare the bits."""
_LEAST_HEADROOM = 4
"""Times the loudest sustained level, whatever that costs the quietest recording."""
_QUIET_COUNTS = 32
"""The RMS at which rounding, 41 dB down, no longer matters."""


class _Outline(NamedTuple):
    entry: Entry
    axes: tuple[str, ...]
    named: bool
    rate: float
    in_g: bool
    units: frozenset[str]


class _Levels(NamedTuple):
    peak: float
    sustained: float
    """What few samples pass: the offset and three times the RMS."""
    quietest_rms: float


def choose_signal(
    entries: Sequence[Entry], *, sensor: str | None = None, resample: float | None = None
) -> Signal:
    """Describe the samples that a model of these recordings will take."""
    if resample is not None and not 0 < resample < math.inf:
        raise SiftnodeError(f"--resample is {resample}: give a rate above 0")
    outlines = [_outline(entry) for entry in entries]
    axes, in_g = _common_axes(outlines), _all_in_g(outlines)
    slowest = min(outlines, key=lambda outline: outline.rate)
    rate = median_low(o.rate for o in outlines if same_rate(o.rate, slowest.rate))
    if resample and resample > slowest.rate and not same_rate(slowest.rate, resample):
        raise SiftnodeError(
            f"{slowest.entry.path}: its rate of {slowest.rate:g} Hz is too slow for "
            f"--resample {resample:g}: give {slowest.rate:g} or less"
        )
    recorder, range_g = _recorder(entries) if in_g else (None, None)
    sensor = sensor_name(sensor) if sensor else recorder
    if sensor is None:
        signal = Signal(float(resample or f"{rate:.6g}"), axes, 1.0, in_g)
        return replace(signal, scale=_scale(_levels(entries, signal), signal.rails[1]))
    if not in_g:
        raise SiftnodeError(
            f"--sensor needs recordings in a known unit, and {entries[0].path} names none: "
            "give --unit or --counts-per-g"
        )

    def set_up(peak_g: float) -> Signal:
        return sensor_signal(
            sensor,
            axes=axes,
            recorded_rate=rate,
            wanted_rate=resample,
            peak_g=peak_g,
            range_g=range_g if sensor == recorder else None,
        )

    # The range has to hold only what the sensor's bandwidth lets through.
    return set_up(_levels(entries, replace(set_up(1.0), scale=1.0)).peak)


def _recorder(entries: Sequence[Entry]) -> tuple[str | None, int | None]:
    """The sensor that `record` noted for all the recordings, and the widest range that it had."""
    sensors = {entry.conditions.get("sensor") for entry in entries}
    ranges = [entry.conditions.get("range_g", "") for entry in entries]
    if len(sensors) > 1 or not sensors <= set(SENSOR_NAMES):
        return None, None
    return sensors.pop(), max(map(int, ranges)) if all(map(str.isdecimal, ranges)) else None


def _outline(entry: Entry) -> _Outline:
    with open_stream(entry.path, entry.options) as stream:
        channels = stream.channels
        bits = f"{math.log2(-2 * stream.rails[0]):.0f}-bit counts" if stream.rails else None
        return _Outline(
            entry,
            own_axes(channels),
            all(channel.axis_is_named for channel in channels),
            known_rate(stream),
            all(channel.counts_per_g for channel in channels),
            frozenset(filter(None, [bits or channels[0].unit])) - {"counts"},
        )


def _common_axes(outlines: Sequence[_Outline]) -> tuple[str, ...]:
    model = next((outline for outline in outlines if outline.named), outlines[0])
    for other in outlines:
        if len(other.axes) != len(model.axes) or (other.named and other.axes != model.axes):
            raise SiftnodeError(
                f"{model.entry.path} has the axes {', '.join(model.axes)}, but {other.entry.path} "
                f"has {', '.join(other.axes)}: choose those that all files have with --channels"
            )
    return model.axes


def _all_in_g(outlines: Sequence[_Outline]) -> bool:
    unknown = [outline for outline in outlines if not outline.in_g]
    units = sorted({unit for outline in unknown for unit in outline.units})
    if unknown and len(unknown) < len(outlines):
        raise SiftnodeError(
            f"{unknown[0].entry.path}: its unit is unknown, unlike that of other recordings: "
            "give --unit or --counts-per-g, or counts_per_g in the manifest"
        )
    if len(units) > 1:
        raise SiftnodeError(
            f"the recordings mix {' and '.join(units)}, which cannot be compared: "
            "give each its counts_per_g in a manifest"
        )
    return not unknown


def _levels(entries: Sequence[Entry], signal: Signal) -> _Levels:
    peak, sustained, quietest = 0.0, 0.0, math.inf
    for entry in entries:
        energy, rows = np.zeros(len(signal.axes)), 0
        with open_stream(entry.path, entry.options) as stream:
            conversion = Conversion(stream, signal)
            for piece in chain.from_iterable(conversion.filtered()):
                axes = np.multiply(piece.T, conversion.gains[:, None], order="C")
                spread = axes.std(axis=1)
                peak = max(peak, np.abs(axes).max())
                sustained = max(sustained, np.max(np.abs(axes.mean(axis=1)) + 3 * spread))
                energy, rows = energy + spread**2 * len(piece), rows + len(piece)
        rms = np.sqrt(energy / rows)
        # A stuck axis has no precision to keep.
        quietest = min(quietest, rms.min(initial=math.inf, where=rms > 1e-9 * peak))
    return _Levels(float(peak), float(sustained), float(quietest))


def _scale(levels: _Levels, rail: int) -> float:
    """A power of two. Headroom gives way to quiet recordings, but never so far that any clips."""
    if not levels.peak:
        return 1.0
    roomy = math.floor(math.log2(rail / (_HEADROOM * levels.peak)))
    tight = math.floor(math.log2(rail / max(levels.peak, _LEAST_HEADROOM * levels.sustained)))
    precise = np.ceil(math.log2(_QUIET_COUNTS) - math.log2(levels.quietest_rms))
    return float(2.0 ** min(max(roomy, precise), tight))
