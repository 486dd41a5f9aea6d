"""The nodes of EMD's envelopes."""

from siftnode.decomposition.engine.extrema import LEVEL
from siftnode.decomposition.engine.primitives import Pointer, advanced, inlined, step

MIRRORED = 4
"""Extrema that are mirrored past each end, two for each envelope."""


@inlined
def _mirror(
    signal: Pointer, end: int, nearest: Pointer, inward: int, count: int, side: int
) -> tuple[int, int, int]:
    """Choose how to continue the extrema past one end, by the rule of Rilling, Flandrin and
    Goncalves (2003).

    `nearest[inward * k]` is the k-th extremum from that end, and the envelope runs through those
    whose k has the parity `side`. Return the mirror's position and the range of k to reflect, in
    steps of two. The end sample itself is k = -1.
    """
    outer, inner = signal[nearest[0]], signal[nearest[inward]]
    if (signal[end] - inner) * (1 if outer > inner else -1) <= LEVEL:
        return end, -side, min(MIRRORED - 1, count)
    reach = min(MIRRORED, count - 1)
    if (2 * nearest[0] - nearest[inward * (reach - 1)] - end) * inward <= 0:
        return nearest[0], 2 - side, reach + 1
    return end, side, min(MIRRORED, count)


@step
def envelope_nodes(
    signal: Pointer,
    length: int,
    turns: Pointer,
    count: int,
    side: int,
    times: Pointer,
    values: Pointer,
) -> int:
    """Take every other extremum from number `side` on, with mirror images past both ends."""
    nodes = 0
    axis, first, stop = _mirror(signal, 0, turns, 1, count, side)
    for k in range(first + (stop - first - 1) // 2 * 2, first - 1, -2):
        source = turns[k] if k >= 0 else 0
        times[nodes], values[nodes] = 2 * axis - source, signal[source]
        nodes += 1
    for turn in range(side, count, 2):
        times[nodes], values[nodes] = turns[turn], signal[turns[turn]]
        nodes += 1
    last = advanced(turns, count - 1)
    axis, first, stop = _mirror(signal, length - 1, last, -1, count, (count - 1 - side) & 1)
    for k in range(first, stop, 2):
        source = last[-k] if k >= 0 else length - 1
        times[nodes], values[nodes] = 2 * axis - source, signal[source]
        nodes += 1
    return nodes
