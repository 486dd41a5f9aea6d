"""The speed of the decompositions, beside PyEMD and the `emd` package at equal work."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import emd as emd_package
import numpy as np
from PyEMD import EEMD, EMD
from threadpoolctl import threadpool_limits

from siftnode import ModeEnergies, eemd, emd, iemd, read
from siftnode.decomposition import METHODS
from tools.markdown import print_table
from tools.reference import DATA

MODES, SIFTS, TRIALS = 6, 10, 100
SAMPLES_PER_ROUND = 16_384
RIG = "mems-rig/ball-heavy/1800rpm-00lb.wav"
RECORDINGS = {
    2_048: RIG,
    16_384: "cwru/inner-race/007-0hp.wav",
    131_072: "hit-bearings/inner-race-2/1200rpm.wav",
}
Decompose = Callable[[np.ndarray], np.ndarray]


def pyemd(signal: np.ndarray) -> np.ndarray:
    return EMD(FIXE=SIFTS).emd(signal, max_imf=MODES)


def emd_sift(signal: np.ndarray) -> np.ndarray:
    fixed = {"stop_method": "fixed", "max_iters": SIFTS}
    return emd_package.sift.sift(signal, max_imfs=MODES, imf_opts=fixed).T


def pyemd_ensemble(signal: np.ndarray) -> np.ndarray:
    # In parallel, PyEMD gives several trials the same noise.
    return EEMD(TRIALS, ext_EMD=EMD(FIXE=SIFTS), parallel=False).eemd(signal, max_imf=MODES)


def seconds(work: Callable[[], object], rounds: int, clock: Callable[[], float]) -> float:
    def once() -> float:
        start = clock()
        work()
        return clock() - start

    return min(once() for _ in range(rounds))


def cpu_seconds(decompose: Decompose, signals: np.ndarray, rounds: int) -> float:
    """For one signal. Several take turns, or the processor would learn a short one's branches."""
    if len(decompose(signals[0])) != MODES + 1:
        raise RuntimeError(f"{decompose} did not take {MODES} modes, so its work is not equal")
    return seconds(lambda: list(map(decompose, signals)), rounds, time.process_time) / len(signals)


def inputs() -> Iterator[tuple[str, np.ndarray]]:
    shapes = [(max(SAMPLES_PER_ROUND // length, 1), length) for length in RECORDINGS]
    for shape in shapes:
        yield "white noise", np.random.default_rng(0).normal(size=shape)
    for (count, length), path in zip(shapes, RECORDINGS.values(), strict=True):
        if DATA.exists():
            samples = read(DATA / path).samples[: count * length, 0].copy()
            yield path.split("/")[0], samples.reshape(count, length)


def single_rows() -> Iterator[list[str]]:
    for name, signals in inputs():
        ours, improved = (
            cpu_seconds(partial(decompose, max_modes=MODES, sifts=SIFTS), signals, 15)
            for decompose in (emd, iemd)
        )
        peers = [cpu_seconds(peer, signals, 3) for peer in (pyemd, emd_sift)]
        yield [
            name,
            f"{signals.shape[1]:,}",
            *(f"{1000 * each:,.0f}" for each in peers),
            f"{1000 * ours:.3g}",
            f"{min(peers) / ours:.0f}",
            f"{improved / ours:.1f}",
        ]


def ensemble_rows() -> Iterator[list[str]]:
    for name, (signal, *_) in inputs():
        if len(signal) == min(RECORDINGS):
            ours = seconds(
                partial(eemd, signal, MODES, SIFTS, trials=TRIALS), 30, time.perf_counter
            )
            theirs = seconds(partial(pyemd_ensemble, signal), 2, time.perf_counter)
            yield [name, f"{1000 * theirs:,.0f}", f"{1000 * ours:.3g}", f"{theirs / ours:.0f}"]


def feature_row() -> list[str]:
    windows = np.random.default_rng(0).normal(size=(64, 2048, 3))
    transforms = (partial(ModeEnergies(method).transform, windows) for method in METHODS)
    return [f"{len(windows) / seconds(each, 3, time.perf_counter):,.0f}" for each in transforms]


def main() -> None:
    warnings.filterwarnings("ignore", module="emd")
    with threadpool_limits(1):
        print_table(
            f"EMD: {MODES} modes of {SIFTS} sifts, one thread, best CPU time",
            [
                "Signal",
                "Samples",
                "PyEMD (ms)",
                "emd 0.8 (ms)",
                "siftnode (ms)",
                "Times as fast",
                "`iemd` / `emd`",
            ],
            single_rows(),
        )
        print_table(
            f"EEMD: {TRIALS} trials of 2,048 samples, best elapsed time, siftnode on all cores",
            ["Signal", "PyEMD (ms)", "siftnode (ms)", "Times as fast"],
            ensemble_rows(),
        )
        print_table(
            "ModeEnergies: windows of 2,048 x 3 samples of white noise per second, on all cores",
            list(METHODS),
            [feature_row()],
        )


if __name__ == "__main__":
    main()
