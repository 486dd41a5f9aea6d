"""Kernels for plain arithmetic over stretches of 32-bit buffers."""

from siftcore.compilers import const, micropython, ptr8, ptr32, uint

# Logarithms and coherences have this many fractional bits.
FRACTION_BITS = const(9)


@micropython.viper
def clear(values: ptr32, count: int):
    """Zero `count` values, a multiple of four."""
    values = ptr32(uint(values))
    end = uint(values) + 4 * count
    while uint(values) < end:
        values[0] = 0
        values[1] = 0
        values[2] = 0
        values[3] = 0
        values = ptr32(uint(values) + 16)


@micropython.viper
def combine(term: ptr8, source: ptr32, target: ptr32, source_at: int, target_at: int):
    """Apply a table of terms: target[t] += (source[s] >> shift) * factor.

    After its 32-bit count, a term is four bytes: t, s, shift, and factor + 128.
    """
    end = uint(term) + 4 * ptr32(uint(term))[0]
    term = ptr8(uint(term))
    source = ptr32(uint(source) + 4 * source_at)
    target = ptr32(uint(target) + 4 * target_at)
    while uint(term) < end:
        term = ptr8(uint(term) + 4)
        index = term[0]
        target[index] = (source[term[1]] >> term[2]) * (term[3] - 128) + target[index]


@micropython.viper
def take_logs(values: ptr32, at: int, count: int):
    """Replace each value by its base-2 logarithm, to within 0.003. That of 0 is 0."""
    values = ptr32(uint(values) + 4 * at)
    end = uint(values) + 4 * count
    while uint(values) < end:
        at = values[0]
        if at:
            # Move the leading one to bit 30, without branches, which viper makes slowly.
            count = ((at >> 15) - 1) >> 31 & 16
            at <<= count
            zeros = count
            count = ((at >> 23) - 1) >> 31 & 8
            at <<= count
            zeros += count
            count = ((at >> 27) - 1) >> 31 & 4
            at <<= count
            zeros += count
            count = ((at >> 29) - 1) >> 31 & 2
            at <<= count
            zeros += count
            count = (at >> 30) ^ 1
            at = (at << count >> 18) - 4096
            # log2(1 + x) is nearly x + x (1 - x) (0.4228 - 0.1586 x).
            at += (at * (4096 - at) >> 12) * (1732 - (at * 650 >> 12)) >> 12
            values[0] = ((30 - zeros - count) << FRACTION_BITS) + ((at + 4) >> 3)
        values = ptr32(uint(values) + 4)


@micropython.viper
def take_roots(values: ptr32, at: int, count: int):
    """Replace each value by its square root, rounded down."""
    values = ptr32(uint(values) + 4 * at)
    end = uint(values) + 4 * count
    highest_bit = 1 << 29  # viper takes no larger literal
    highest_bit <<= 1
    while uint(values) < end:
        rest = values[0]
        root = 0
        bit = highest_bit
        while bit:
            trial = root + bit
            root >>= 1
            if rest >= trial:
                rest -= trial
                root += bit
            bit >>= 2
        values[0] = root
        values = ptr32(uint(values) + 4)


@micropython.viper
def divide_by_roots(
    values: ptr32, roots: ptr32, at: int, one_at: int, other_at: int, count: int
):
    """Turn `count` complex cross powers into coherences, given both axes' amplitudes."""
    values = ptr32(uint(values) + 4 * at)
    roots = ptr32(uint(roots))
    for index in range(2 * count):
        scaled = values[index] // (roots[one_at + (index >> 1)] + 1) << FRACTION_BITS
        values[index] = scaled // (roots[other_at + (index >> 1)] + 1)
