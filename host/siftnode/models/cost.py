"""What a model costs on a Pico. `tools/bench_chip.py` checks this against the emulator."""

from typing import NamedTuple

from siftnode.errors import SiftnodeError
from siftnode.models.model import LARGEST_FILE, Model

CLOCK_HZ = 125_000_000
FREE_BYTES = 145_000
"""What the firmware leaves of a Pico's heap."""
_CYCLES_PER_SAMPLE = 530
_CYCLES_PER_AXIS = 370_000
_CYCLES_PER_TABLE_BYTE = 9
_WORKSPACE_BYTES_PER_AXIS = 6_500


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
        len(model.blob) + axes * (3 * 2 * model.window + _WORKSPACE_BYTES_PER_AXIS),
        round(1000 * seconds, 1),
        round(seconds * model.signal.rate / model.window, 4),
    )


def check_fits_node(model: Model) -> None:
    needed = node_cost(model).node_bytes
    if needed > FREE_BYTES or len(model.blob) > LARGEST_FILE:
        raise SiftnodeError(
            f"the model is too large for a node ({len(model.blob) // 1000} kB, and "
            f"{needed // 1000} kB with its buffers): use a smaller --window, fewer labels "
            "or --model elm"
        )
