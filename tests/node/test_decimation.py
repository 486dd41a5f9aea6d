import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from siftcore.decimation import Decimator
from siftnode.sensors import MAX_DECIMATION

RAILS = (-32768, 32767)


def decimated(samples, factor, piece=10**6):
    samples = np.asarray(samples, np.int16)
    decimator = Decimator(factor, samples.shape[1], RAILS)
    target, made = np.zeros((len(samples) // factor + 1, samples.shape[1]), np.int16), 0
    for start in range(0, len(samples), piece):
        part = samples[start : start + piece]
        made += decimator.run(part.ravel(), len(part), target.ravel(), made)
    return target[:made]


@given(st.integers(2, MAX_DECIMATION), st.integers(1, 3), st.integers(1, 500), st.booleans())
def test_it_is_three_moving_averages_whatever_the_pieces(factor, axes, piece, square):
    samples = np.random.default_rng(piece).integers(-32767, 32767, (3000, axes))
    if square:
        samples[:] = np.where(np.arange(3000) // 200 % 2, 32766, -32767)[:, None]
    box = np.ones(factor, np.int64)
    kernel = np.convolve(np.convolve(box, box), box)
    sums = np.column_stack([np.convolve(axis - axis[0], kernel)[:3000] for axis in samples.T])
    expected = samples[0] + (sums[factor - 1 :: factor] + factor**3 // 2) // factor**3
    np.testing.assert_array_equal(decimated(samples, factor, piece), expected)


@given(st.integers(2, MAX_DECIMATION), st.sampled_from(RAILS), st.integers(3, 300))
def test_the_clipped_share_survives(factor, rail, spacing):
    samples = np.zeros((factor * 1000, 1))
    samples[1::spacing] = rail
    assert (decimated(samples, factor) == rail).sum() == (samples == rail).sum() // factor
