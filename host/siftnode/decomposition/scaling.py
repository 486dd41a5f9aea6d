"""Bringing signals to one size, so that no unit overflows or changes a result."""

import numpy as np

MAX_EXPONENT = 1020


def unit_scaled(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each signal with a peak from 0.5 to 1, and the power of two that undoes this exactly."""
    exponent = np.frexp(np.abs(samples).max(axis=-1, keepdims=True))[1]
    scale = np.ldexp(1.0, np.maximum(np.minimum(exponent, MAX_EXPONENT), -MAX_EXPONENT))
    return samples * (1 / scale), scale
