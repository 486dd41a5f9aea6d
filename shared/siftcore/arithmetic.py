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
def combine(term: ptr8, target: ptr32, source: ptr32, source_at: int, target_at: int):
    """Apply a table of terms: target[t] += (source[s] >> shift) * factor.

    After its 32-bit count, a term is four bytes: t, s, shift, and factor + 128.
    """
    end = uint(term) + 4 * ptr32(uint(term))[0]
    term = ptr8(uint(term))
    sources = int(uint(source)) + 4 * source_at
    targets = int(uint(target)) + 4 * target_at
    while uint(term) < end:
        term = ptr8(uint(term) + 4)
        target = ptr32((term[1] << 2) + sources)
        value = target[0] >> term[2]
        target = ptr32((term[0] << 2) + targets)
        target[0] = (term[3] - 128) * value + target[0]


@micropython.viper
def take_logs(values: ptr32, value: int, at: int, count: int):
    """Replace each value by its base-2 logarithm, to within 0.003. That of 0 is 0."""
    values = ptr32(uint(values) + 4 * at)
    end = uint(values) + 4 * count
    while uint(values) < end:
        value = values[0]
        if value:
            # Move the leading one to bit 30.
            whole = 30
            if not value >> 15:
                value <<= 16
                whole = 14
            if not value >> 23:
                value <<= 8
                whole -= 8
            if not value >> 27:
                value <<= 4
                whole -= 4
            while not value >> 30:
                value <<= 1
                whole -= 1
            value = (value >> 18) - 4096
            # log2(1 + x) is nearly x + x (1 - x) (0.4228 - 0.1586 x).
            value += ((4096 - value) * value >> 12) * (1732 - (value * 650 >> 12)) >> 12
            values[0] = ((value + 4) >> 3) + (whole << FRACTION_BITS)
        values = ptr32(uint(values) + 4)


@micropython.viper
def take_roots(root: int, bit: int, values: ptr32, at: int, count: int):
    """Replace each value, which is below 2 ** 30, by its square root, rounded down."""
    values = ptr32(uint(values) + 4 * at)
    for index in range(count):
        value = values[index]
        root = 0
        bit = 1 << 14
        while bit:
            root += bit
            if root * root > value:
                root -= bit
            bit >>= 1
        values[index] = root


@micropython.viper
def divide_by_roots(values: ptr32, roots: ptr32, at: int, one_at: int, other_at: int, count: int):
    """Turn `count` complex cross powers into coherences, given both axes' amplitudes."""
    values = ptr32(uint(values) + 4 * at)
    roots = ptr32(uint(roots))
    for index in range(2 * count):
        scaled = values[index] // (roots[one_at + (index >> 1)] + 1) << FRACTION_BITS
        values[index] = scaled // (roots[other_at + (index >> 1)] + 1)
