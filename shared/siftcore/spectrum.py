"""Power and cross spectra of normalised planes, from FFTs of 32 or 128 points.

Two real frames share one complex FFT. Nothing separates them afterwards, since only their sum is
wanted: the power at k plus that at -k. Bins stay in the FFT's digit-reversed order, which the
recipe undoes. No stage rescales: a tapered frame sums to under 2 ** 20, and twiddles have 11 bits.
"""

from siftcore.compilers import const, micropython, ptr16, ptr32, uint

LONGEST_FRAME = const(128)
TAPER_BITS = const(12)
TWIDDLE_BITS = const(11)
_CENTRE = const(16384)


@micropython.viper
def load_frames(
    bins: ptr32, plane: ptr16, taper: ptr16, bins_at: int, size: int, first: int, second: int
):
    """Taper the frames that start at `first` and `second` into real and imaginary parts."""
    taper = ptr16(uint(taper))
    other = ptr16(uint(plane) + 2 * second)
    plane = ptr16(uint(plane) + 2 * first)
    bins = ptr32(uint(bins) + 4 * bins_at)
    end = uint(bins) + 8 * size
    centre = _CENTRE
    while uint(bins) < end:
        bins[0] = (plane[0] - centre) * taper[0] >> TAPER_BITS
        bins[1] = (other[0] - centre) * taper[0] >> TAPER_BITS
        bins[2] = (plane[1] - centre) * taper[1] >> TAPER_BITS
        bins[3] = (other[1] - centre) * taper[1] >> TAPER_BITS
        bins = ptr32(uint(bins) + 16)
        plane = ptr16(uint(plane) + 4)
        other = ptr16(uint(other) + 4)
        taper = ptr16(uint(taper) + 4)


@micropython.viper
def transform(point: ptr32, twiddle: ptr32, at: int, size: int):
    """All radix-4 stages of the FFT. A twiddle row holds the first three powers of its root."""
    start = uint(point) + 4 * at
    end = start + 8 * size
    twiddles = uint(twiddle)
    at = 2 * size  # from here on, the bytes in a quarter of this stage's span
    row_bytes = 24 * LONGEST_FRAME // size
    while at > 8:
        span = 4 * at
        twiddle = ptr32(twiddles)
        column = 0
        while column < at:
            first = start + column
            while first < end:
                point = ptr32(first)
                a_re = point[0]
                a_im = point[1]
                point = ptr32(uint(point) + at)
                b_re = point[0]
                b_im = point[1]
                point = ptr32(uint(point) + at)
                c_re = a_re - point[0]
                c_im = a_im - point[1]
                a_re += point[0]
                a_im += point[1]
                point = ptr32(uint(point) + at)
                d_re = b_re - point[0]
                d_im = b_im - point[1]
                b_re += point[0]
                b_im += point[1]
                real = c_re - d_im
                imaginary = c_im + d_re
                point[0] = (real * twiddle[4] - imaginary * twiddle[5]) >> TWIDDLE_BITS
                point[1] = (real * twiddle[5] + imaginary * twiddle[4]) >> TWIDDLE_BITS
                point = ptr32(uint(point) - at)
                real = a_re - b_re
                imaginary = a_im - b_im
                point[0] = (real * twiddle[2] - imaginary * twiddle[3]) >> TWIDDLE_BITS
                point[1] = (real * twiddle[3] + imaginary * twiddle[2]) >> TWIDDLE_BITS
                point = ptr32(uint(point) - at)
                real = c_re + d_im
                imaginary = c_im - d_re
                point[0] = (real * twiddle[0] - imaginary * twiddle[1]) >> TWIDDLE_BITS
                point[1] = (real * twiddle[1] + imaginary * twiddle[0]) >> TWIDDLE_BITS
                point = ptr32(first)
                point[0] = a_re + b_re
                point[1] = a_im + b_im
                first += span
            twiddle = ptr32(uint(twiddle) + row_bytes)
            column += 8
        at >>= 2
        row_bytes <<= 2


@micropython.viper
def add_power(bins: ptr32, power: ptr32, shift: int, bins_at: int, at: int, size: int):
    """Finish the FFT with its radix-2 stage, scale the bins down and add up their power."""
    bins = ptr32(uint(bins) + 4 * bins_at)
    power = ptr32(uint(power) + 4 * at)
    end = uint(bins) + 8 * size
    while uint(bins) < end:
        sum_re = (bins[0] + bins[2]) >> shift
        sum_im = (bins[1] + bins[3]) >> shift
        difference_re = (bins[0] - bins[2]) >> shift
        difference_im = (bins[1] - bins[3]) >> shift
        bins[0] = sum_re
        bins[1] = sum_im
        bins[2] = difference_re
        bins[3] = difference_im
        power[0] = sum_re * sum_re + sum_im * sum_im + power[0]
        power[1] = difference_re * difference_re + difference_im * difference_im + power[1]
        bins = ptr32(uint(bins) + 16)
        power = ptr32(uint(power) + 8)


@micropython.viper
def add_cross(one: ptr32, other: ptr32, cross: ptr32, one_at: int, at: int, size: int):
    """Add up the bins at `one_at`, times the conjugates of those of the axis at `at`."""
    one = ptr32(uint(one) + 4 * one_at)
    other = ptr32(uint(other) + 4 * at)
    cross = ptr32(uint(cross) + 4 * one_at)
    end = uint(one) + 8 * size
    while uint(one) < end:
        cross[0] = one[0] * other[0] + one[1] * other[1] + cross[0]
        cross[1] = one[1] * other[0] - one[0] * other[1] + cross[1]
        cross[2] = one[2] * other[2] + one[3] * other[3] + cross[2]
        cross[3] = one[3] * other[2] - one[2] * other[3] + cross[3]
        one = ptr32(uint(one) + 16)
        other = ptr32(uint(other) + 16)
        cross = ptr32(uint(cross) + 16)
