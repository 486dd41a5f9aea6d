"""What a model costs on a Pico. `tools/bench_chip.py` checks this against the emulator."""

from typing import NamedTuple

from siftnode.models.model import Model

CLOCK_HZ = 125_000_000
_CYCLES_PER_SAMPLE = 500
_CYCLES_PER_AXIS = 200_000
_CYCLES_PER_TABLE_BYTE = 9
_WORKSPACE_BYTES = 16_000


class NodeCost(NamedTuple):
    node_bytes: int
    """The model, two windows of samples and the analysis's buffers."""
    node_ms: float
    """From window to verdict, without reading the sensor."""
    node_load: float
    """That time as a share of the window's."""


def node_cost(model: Model) -> NodeCost:
    axes = len(model.signal.axes)
    cycles = axes * (_CYCLES_PER_AXIS + model.window * _CYCLES_PER_SAMPLE)
    seconds = (cycles + _CYCLES_PER_TABLE_BYTE * len(model.blob)) / CLOCK_HZ
    return NodeCost(
        len(model.blob) + 3 * 2 * axes * model.window + _WORKSPACE_BYTES,
        round(1000 * seconds, 1),
        round(seconds * model.signal.rate / model.window, 4),
    )
