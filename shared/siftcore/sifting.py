"""Extrema-midpoint sifting in integers.

The midpoints of neighbouring extrema are the local mean, and the swings between them are the mode.
The midpoints, not interpolated back to the full rate, are the next level's signal: a pyramid.
Both kernels work in place on a normalised plane, which needs `SPARE` samples after its end.
"""

from siftcore.compilers import const, micropython, ptr16, ptr32, uint

SPARE = const(2)

# A mode's record.
SWINGS = const(0)
SWING_TOTAL = const(1)
SWING_PEAK = const(2)
SWING_SQUARES = const(3)  # their mean square
MODE_SIZE = const(4)


@micropython.viper
def keep_extrema(signal: ptr16, at: int, count: int) -> int:
    """Reduce a signal to its extrema, from the first maximum on. A plateau counts once."""
    signal = ptr16(uint(signal) + 2 * at)
    start = uint(signal)
    last = start + 2 * count - 2
    kept = signal
    # A spike after the end stops both scans, so they need no bounds check.
    signal[count] = 0xFFFF
    signal[count + 1] = 0
    while signal[1] <= signal[0]:
        signal = ptr16(uint(signal) + 2)
    while True:
        while signal[1] >= signal[0]:
            signal = ptr16(uint(signal) + 2)
        if uint(signal) >= last:
            break
        kept[0] = signal[0]
        signal = ptr16(uint(signal) + 2)
        while signal[1] <= signal[0]:
            signal = ptr16(uint(signal) + 2)
        if uint(signal) >= last:
            kept = ptr16(uint(kept) + 2)
            break
        kept[1] = signal[0]
        kept = ptr16(uint(kept) + 4)
        signal = ptr16(uint(signal) + 2)
    return int(uint(kept) - start) >> 1


@micropython.viper
def sift(extrema: ptr16, at: int, count: int, records: ptr32, record_at: int) -> int:
    """Replace extrema by their midpoints, record the mode, and return the number of midpoints."""
    if count < 2:
        return 0
    extrema = ptr16(uint(extrema) + 2 * at)
    count -= 1
    end = uint(extrema) + 2 * count
    direction = 1
    total = 0
    peak = 0
    # A square has 28 bits and there are up to 2 ** 13, so its halves are summed apart.
    upper = 0
    lower = 0
    mask = 0x3FFF
    while uint(extrema) < end:
        swing = (extrema[0] - extrema[1]) * direction
        extrema[0] = (extrema[0] + extrema[1]) >> 1
        direction = 0 - direction
        total += swing
        if swing > peak:
            peak = swing
        swing *= swing
        upper += swing >> 14
        lower += swing & mask
        extrema = ptr16(uint(extrema) + 2)
    records = ptr32(uint(records) + 4 * record_at)
    records[SWINGS] = count
    records[SWING_TOTAL] = total
    records[SWING_PEAK] = peak
    records[SWING_SQUARES] = (upper // count << 14) + ((upper % count << 14) + lower) // count
    return count
