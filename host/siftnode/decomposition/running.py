"""Carrying out a decomposition: batches, ensembles, and the steps before and after sifting."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from siftnode.decomposition.checks import real_samples, whole_number
from siftnode.decomposition.engine.sifting import Rule, sift
from siftnode.decomposition.scaling import unit_scaled
from siftnode.decomposition.threads import in_order, worker_count
from siftnode.errors import SiftnodeError
from siftnode.progress import Progress, silent, tracked

MAX_VALUES = 2**30
"""The most numbers in a result: 8 GiB."""
GROUP = 5
"""Trials that make one task, and whose noise sums to zero."""
MOST_CHANNELS = 16
STAGE = "Sifting"


@dataclass(frozen=True)
class Plan:
    rule: Rule
    trials: int = 1
    noise: float = 0.0
    seed: int = 0
    extend: bool = False


def signals_of(signal: ArrayLike) -> np.ndarray:
    samples = real_samples(signal)
    if samples.ndim not in (1, 2):
        raise SiftnodeError(
            f"give one signal, or a batch with a signal in each row, not the shape {samples.shape}"
        )
    if samples.ndim == 2 and samples.shape[1] <= MOST_CHANNELS < len(samples):
        raise SiftnodeError(
            f"the shape {samples.shape} has its signals in columns: "
            "pass one column, or the transpose"
        )
    return samples


def run(
    samples: np.ndarray, max_modes: int | None, plan: Plan, workers: int | None, progress: Progress
) -> np.ndarray:
    """Decompose what `signals_of` returned."""
    signals = np.atleast_2d(samples)
    # Each mode has about half the extrema of the one before it, so signals stay well below this.
    most = 2 * signals.shape[1].bit_length()
    if max_modes is not None:
        most = min(most, whole_number("max_modes", max_modes, 1, 2**31))
    if signals.size * (most + 1) > MAX_VALUES:
        raise SiftnodeError(
            f"{signals.size:,} samples in up to {most} modes would not fit in 8 GiB: "
            "ask for fewer modes, or decompose a part at a time"
        )
    rows = np.zeros((len(signals), most + 1, signals.shape[1]))
    if len(signals) == 1:
        found = _fill(rows[0, :-1], signals[0], plan, workers, progress)
    else:
        spare_workers = worker_count(workers, plan.trials * len(signals)) // len(signals)
        counts = in_order(
            lambda index: _fill(rows[index, :-1], signals[index], plan, spare_workers or 1, silent),
            range(len(signals)),
            workers,
        )
        found = max(tracked(counts, STAGE, len(signals), progress))
    np.subtract(signals, rows[:, :found].sum(axis=1), out=rows[:, found])
    return rows[0, : found + 1] if samples.ndim == 1 else rows[:, : found + 1]


def _fill(
    modes: np.ndarray, signal: np.ndarray, plan: Plan, workers: int | None, progress: Progress
) -> int:
    """Write one signal's modes over the zeros in `modes`, and return their number."""
    scaled, scale = unit_scaled(signal)
    if plan.trials == 1 and not plan.extend:
        found = sift(scaled[None], plan.rule, modes)
    else:
        found = _average_trials(modes, scaled, plan, workers, progress)
    modes[:found] *= scale
    return found


def _average_trials(
    modes: np.ndarray, signal: np.ndarray, plan: Plan, workers: int | None, progress: Progress
) -> int:
    length = len(signal)
    spread = plan.noise * (signal - signal[0]).std()
    if plan.extend:
        # scikit-learn takes a second to import, which the other methods need not wait for.
        from siftnode.decomposition.extension import extended

        signal = extended(signal)
    margin = (len(signal) - length) // 2
    groups = -(-plan.trials // GROUP)

    def sum_of_modes(group: int) -> np.ndarray:
        trials = len(range(group, plan.trials, groups))
        noisy = _cancelling_noise((trials, len(signal)), spread, [plan.seed, group])
        noisy += signal
        total = np.zeros((len(modes), len(signal)))
        return total[: sift(noisy, plan.rule, total), margin : margin + length]

    found = 0
    for total in tracked(in_order(sum_of_modes, range(groups), workers), STAGE, groups, progress):
        modes[: len(total)] += total
        found = max(found, len(total))
    modes[:found] /= plan.trials
    return found


def _cancelling_noise(shape: tuple[int, int], spread: float, seed: list[int]) -> np.ndarray:
    """A row of white noise for each trial. The rows sum to zero, so none is left in the modes."""
    noise = np.random.default_rng(seed).standard_normal(shape)
    noise -= noise.mean(axis=0)
    noise *= spread * np.sqrt(shape[0] / max(shape[0] - 1, 1))
    return noise
