"""The description of the integer samples that a model takes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Signal:
    """Recordings are converted to this, and a node's sensor is set up to deliver it."""

    rate: float
    """Nominal samples per second, after any decimation."""
    axes: tuple[str, ...]
    """One to three of "x", "y" and "z", in that order."""
    scale: float
    """Counts per g or, where the unit is unknown, per unit of the recordings."""
    in_g: bool
    """Whether the unit is known. Without it a model cannot run on a real sensor."""
    rails: tuple[int, int] = (-32768, 32767)
    """The lowest and the highest count."""
    step: int = 1
    """The counts between neighbouring values that the sensor delivers."""
    bandwidth: float | None = None
    """The sensor's -3 dB frequency in Hz."""
    sensor: str | None = None
    range_g: int | None = None
    decimation: int = 1
    """The sensor runs this many times faster than `rate`."""
