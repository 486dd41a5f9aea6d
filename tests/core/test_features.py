"""The integer features against their definitions in floating point."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from siftnode import ELMClassifier, NodeFeatures, SiftnodeError

seeds = st.integers(0, 2**32 - 1)
lengths = st.sampled_from([64, 127, 200, 511, 512, 1000, 2048, 5000])


def features_of(window):
    windows = np.rint(window[None]).astype(np.int16)
    transformer = NodeFeatures().fit(windows)
    return dict(
        zip(transformer.get_feature_names_out(), transformer.transform(windows)[0], strict=True)
    )


def select(features, words):
    return np.array([value for name, value in features.items() if words in name])


def rumble(seed, length, axes=1):
    """Noise with a resonance, at an RMS of 1."""
    random = np.random.default_rng(seed)
    poles = [1, -1.6 * np.cos(random.uniform(0.3, 2.5)), 0.64]
    noise = signal.lfilter([1], poles, random.normal(size=(length, axes)), axis=0)
    return noise / noise.std()


@given(seeds, lengths, st.integers(-20000, 20000))
def test_an_offset_changes_nothing(seed, length, offset):
    window = np.rint(1000 * rumble(seed, length, 3))
    assert features_of(window + offset) == features_of(window)


@given(seeds, st.sampled_from([1000, 2048, 8192]))
def test_a_few_counts_give_the_features_of_full_scale(seed, length):
    quiet = np.rint(3 * rumble(seed, length))
    gain = 32767 // np.abs(quiet).max()
    loud, faint = features_of(quiet * gain), features_of(quiet)
    assert loud.pop("x level") - faint.pop("x level") == pytest.approx(2 * np.log2(gain), abs=0.02)
    for words in ("spectrum", "kurtosis", "x crest", "envelope level", "x mode 1"):
        assert select(faint, words) == pytest.approx(select(loud, words), abs=0.06), words


@given(seeds, lengths)
def test_level_and_kurtosis_follow_their_definitions(seed, length):
    one, other = np.rint(20 * rumble(seed, length) ** 3), np.rint(3000 * rumble(seed + 1, length))
    ours = np.subtract(
        *([features_of(w)[f"x {n}"] for n in ("level", "kurtosis")] for w in (one, other))
    )
    true = np.log2([[w.var(), stats.kurtosis(w[:, 0], fisher=False)] for w in (one, other)])
    assert ours == pytest.approx(true[0] - true[1], abs=0.04)


@given(seeds, st.sampled_from([(128, 32), (512, 128), (2048, 128), (8192, 128)]))
def test_the_spectrum_is_that_of_tapered_frames(seed, sizes):
    length, frame = sizes
    window = np.rint(2000 * rumble(seed, length))
    frames = (window - window.mean()).reshape(-1, frame) * signal.windows.hann(frame + 2)[1:-1]
    ours = select(features_of(window), "spectrum")
    power = (np.abs(np.fft.rfft(frames)) ** 2).sum(axis=0)[1 : len(ours) + 1]
    assert ours == pytest.approx(np.log2(power / power.sum()), abs=0.12)


@given(seeds)
def test_the_first_mode_is_the_swings_between_extrema(seed):
    window = np.rint(1500 * rumble(seed, 512)[:, 0])
    distinct = window[np.diff(window, prepend=np.inf) != 0]
    extrema = distinct[1:-1][np.diff(np.sign(np.diff(distinct))) != 0]
    from_a_maximum = extrema[int(extrema[0] < extrema[1]) :]
    swings = np.abs(np.diff(from_a_maximum[: len(from_a_maximum) // 2 * 2 - 1]))
    ours = features_of(window)
    assert 2 ** select(ours, "x mode 1") == pytest.approx(
        [
            np.mean(swings**2) / window.var(),
            len(swings),
            swings.max() / swings.mean(),
            np.mean(swings**2) / swings.mean() ** 2,
        ],
        rel=0.015,
    )


def test_the_second_mode_is_the_slower_of_two_tones():
    time = np.arange(2048)
    ours = features_of(3000 * np.sin(2 * np.pi * time / 8) + 1500 * np.sin(2 * np.pi * time / 128))
    # Half the window is sifted, and each cycle swings twice.
    assert 2 ** ours["x mode 1 rate"] == pytest.approx(2 * 1024 / 8, abs=4)
    assert 2 ** ours["x mode 2 rate"] == pytest.approx(2 * 1024 / 128, abs=4)
    assert ours["x mode 1 energy"] - ours["x mode 2 energy"] == pytest.approx(2, abs=0.1)


def test_slow_bands_find_the_shaft_and_envelope_bands_the_impacts():
    time = np.arange(2048)
    impacts = np.sin(2 * time) * np.exp(-(time % 102) / 30)
    ours = features_of(8000 * impacts + 2000 * np.sin(2 * np.pi * 3 * time / 2048))
    for words, cycles in (("slow band", 3), ("envelope band", 16)):
        assert max((name for name in ours if words in name), key=ours.get) == f"x {words} {cycles}"


def test_coherence_shows_the_phase_between_axes():
    x = 3000 * rumble(0, 2048)[:, 0]
    ours = features_of(np.stack([x, -0.1 * x, -signal.hilbert(x).imag], axis=1))
    for pair, phase in (("xy", -1), ("yz", 1j), ("zx", 1j)):
        parts = select(ours, f"{pair} coherence").reshape(-1, 2)[2:]
        assert parts @ [1, 1j] == pytest.approx(np.full(len(parts), phase), abs=0.06), pair


@pytest.mark.parametrize("length", [64, 1000, 8192])
@pytest.mark.parametrize("period", [4, 6, 50, 64])
def test_a_full_scale_square_does_not_overflow(length, period):
    square = np.where(np.arange(length) % period < period // 2, 1, -1)
    loud, quiet = features_of(32767 * square), features_of(100 * square)
    assert loud["x level"] - quiet["x level"] == pytest.approx(2 * np.log2(327.67), abs=0.02)
    assert select(loud, "spectrum").max() == pytest.approx(
        select(quiet, "spectrum").max(), abs=0.02
    )
    assert np.sum(2 ** select(loud, "spectrum")) == pytest.approx(1, abs=0.01)


def test_the_transformer_works_in_a_pipeline_on_floats():
    windows = np.array(
        [0.01 * rumble(seed % 2, 256 * 30)[256 * (seed // 2) :][:256] for seed in range(60)]
    )
    pipeline = make_pipeline(NodeFeatures(), StandardScaler(), ELMClassifier(random_state=0))
    labels = np.arange(60) % 2
    assert pipeline.fit(windows[:40], labels[:40]).score(windows[40:], labels[40:]) == 1


@pytest.mark.parametrize(
    ("windows", "cause"),
    [
        (np.zeros(100), "shaped"),
        (np.zeros((2, 100, 4)), "shaped"),
        (np.zeros((2, 10)), "64 to 8192"),
        (np.full((2, 100), np.nan), "finite"),
    ],
)
def test_bad_windows_are_refused(windows, cause):
    with pytest.raises(SiftnodeError, match=cause):
        NodeFeatures().fit(windows)
