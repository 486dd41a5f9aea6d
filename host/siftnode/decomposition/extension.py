"""Continuing a signal past its ends by support vector regression, as the improved EEMD does."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.svm import SVR

from siftnode.decomposition.engine.primitives import kernel

LAGS = 24
EXAMPLES = 128
EXTENSION = 64
GAMMA = 0.25 / LAGS
PENALTY = 4.0
TUBE = 0.05
GRID = 2.0**16


def extension_length(length: int) -> int:
    """Samples added at each end. A signal too short to learn from gets none."""
    return min(EXTENSION, length // 4) if length >= 2 * LAGS else 0


def extended(signal: np.ndarray) -> np.ndarray:
    added = extension_length(len(signal))
    if not added:
        return signal
    before = _continuation(signal[::-1], added)[::-1]
    return np.concatenate([before, signal, _continuation(signal, added)])


def _continuation(signal: np.ndarray, added: int) -> np.ndarray:
    recent = signal[-(EXAMPLES + LAGS) :]
    centre, spread = recent.mean(), recent.std()
    if recent.min() == recent.max() or not spread:
        return np.full(added, recent[-1])
    # The solver stops short of the optimum, at a point that the last bits of its input can move.
    # On a grid, it sees the same input whatever the signal's unit and offset.
    standard = np.round((recent - centre) / spread * GRID) / GRID
    pasts = sliding_window_view(standard[:-1], LAGS)
    machine = SVR(gamma=GAMMA, C=PENALTY, epsilon=TUBE, tol=0.01).fit(pasts, standard[LAGS:])
    series = np.concatenate([standard[-LAGS:], np.full(added, machine.intercept_[0])])
    _predict_onward(series, machine.support_vectors_, machine.dual_coef_[0])
    return centre + spread * series[LAGS:]


@kernel
def _predict_onward(series: np.ndarray, vectors: np.ndarray, weights: np.ndarray) -> None:
    """Add the machine's output to each sample after the first LAGS, and feed it back in."""
    for start in range(len(series) - LAGS):
        for vector in range(len(weights)):
            distance = 0.0
            for lag in range(LAGS):
                distance += (series[start + lag] - vectors[vector, lag]) ** 2
            series[start + LAGS] += weights[vector] * np.exp(-GAMMA * distance)
