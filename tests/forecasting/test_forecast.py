import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.image import imread
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

from siftnode import SiftnodeError, forecast

METHODS = ["iemd-elm", "emd-elm", "elm", "autoregression", "persistence"]
TIME = np.arange(620)
TONES = np.sin(0.7 * TIME) + 1.2 * np.sin(0.11 * TIME)


def noise(seed, length=400):
    return np.random.default_rng(seed).normal(size=length)


@settings(max_examples=10)
@given(
    seed=st.integers(0, 2**32), steps=st.integers(1, 8), test=st.integers(0, 60), rest=st.booleans()
)
def test_changing_the_future_does_not_change_its_forecast(seed, steps, test, rest):
    signal = TONES[:400] + noise(seed)
    before = forecast(signal, steps, keep_rest=rest)
    origin = before.origins[test]
    signal[origin:] = 50 + 1000 * noise(seed + 1)[origin:]
    after = forecast(signal, steps, keep_rest=rest)
    for method in METHODS:
        assert_array_equal(
            after.predicted[method][: test + 1], before.predicted[method][: test + 1]
        )
        assert np.all(after.predicted[method][test + 1] != before.predicted[method][test + 1])


def test_a_tone_is_continued_past_the_end():
    tone = np.sin(0.3 * TIME)
    future = forecast(tone[:600], 20).future
    assert list(future) == METHODS
    assert_array_equal(future.pop("persistence"), tone[599])
    for method, ahead in future.items():
        assert_allclose(ahead, tone[600:], atol=0.02, err_msg=method)


def test_errors_are_those_that_theory_gives_for_a_known_process():
    signal = lfilter([1], [1, -0.8], noise(0, 9000))
    result = forecast(signal, 3)
    assert_array_equal(result.actual[:, 2], signal[result.origins + 2])
    assert result.origins[-1] + 3 == len(signal)
    best = np.sqrt(np.cumsum(0.64 ** np.arange(3)))
    assert_allclose(result.errors["autoregression"], best, rtol=0.06)
    assert all((error > 0.94 * best).all() for error in result.errors.values())


def test_a_weak_mode_is_left_out_unless_asked_for():
    weak = 0.3 * np.sin(0.1 * TIME)
    signal = weak + np.sin(0.8 * TIME)
    assert forecast(signal).errors["emd-elm"] == pytest.approx(weak.std(), rel=0.15)
    for setting in ({"threshold": 0.1}, {"keep_rest": True}):
        assert forecast(signal, **setting).errors["emd-elm"] < 0.5 * weak.std()


def test_unit_and_offset_carry_over():
    signal = TONES[:400] + noise(1)
    plain, moved = forecast(signal, 2), forecast(1e-3 * signal + 1, 2)
    for method in METHODS:
        assert_allclose((moved.future[method] - 1) * 1e3, plain.future[method], atol=1e-5)


@pytest.mark.parametrize("level", [0, 0.1])
def test_a_constant_stays_constant(level):
    assert_allclose(list(forecast(np.full(100, level), 2).future.values()), level)


@pytest.mark.parametrize(
    ("signal", "setting", "cause"),
    [
        (TONES[:50], {}, "too few"),
        (TONES, {"steps": 400}, "too few"),
        (TONES, {"lags": 200}, "too few"),
        (TONES, {"steps": 0}, "steps"),
        (TONES, {"threshold": 2}, "threshold"),
        ([TONES, TONES], {}, "one signal"),
        ([*TONES, np.nan], {}, "NaN"),
    ],
)
def test_bad_input_is_refused(signal, setting, cause):
    with pytest.raises(SiftnodeError, match=cause):
        forecast(signal, **setting)


@pytest.mark.parametrize("steps", [1, 5])
def test_the_command_prints_and_draws_what_the_api_gives(cli, tmp_path, steps):
    path, plot = tmp_path / "fan.csv", tmp_path / "fan.png"
    signal = TONES[:400] + noise(2)
    np.savetxt(path, signal)
    expected = forecast(signal, steps, lags=10)
    arguments = ("forecast", path, "--steps", steps, "--lags", 10)
    (found,) = cli(*arguments, "--json", "--plot", plot).objects
    table = cli(*arguments).out
    for method in METHODS:
        assert_allclose(found["errors"][method], expected.errors[method], atol=1e-6)
        assert_allclose(found["future"][method], expected.future[method], atol=1e-6)
        assert f"{found['errors'][method][-1]:.4g}" in table
    assert imread(plot).std() > 0.1
    assert "too few" in cli("forecast", path, "--samples", 30).failure
