"""How fast recordings are read. Prints the tables of docs/recordings.md."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.signal
import soundfile

import siftnode
from siftnode.recordings import ReadOptions
from siftnode.recordings.resampling import Resampler
from tools.markdown import print_table
from tools.processes import Measured, run_measured

RATE = 20_000
HOUR = 3600
RANDOM = np.random.default_rng(0)


def shaking(length: int, tone: float = 300) -> np.ndarray:
    """Three axes, in g."""
    phase = 2 * np.pi * tone * np.arange(length)[:, None] / RATE
    return np.sin(phase * (1, 2, 3)) + RANDOM.normal(0, 0.3, (length, 3))


def race(ours: Callable[[], object], peer: Callable[[], object], runs: int) -> list[str]:
    """The best of alternating runs, by the clock and in processor time."""
    best = np.full((2, 2), np.inf)
    for _ in range(runs):
        for side, job in enumerate((ours, peer)):
            start = np.array([time.perf_counter(), time.process_time()])
            job()
            spent = np.array([time.perf_counter(), time.process_time()]) - start
            best[side] = np.minimum(best[side], spent)
    wall, processor = best[0] / best[1]
    return [f"{best[0, 0] * 1e3:.1f}", f"{best[1, 0] * 1e3:.1f}", f"{wall:.2f}", f"{processor:.2f}"]


def csv_rows(folder: Path) -> Iterator[list[str]]:
    path = folder / "a.csv"
    for name, length, timed, dialect in (
        ("time and three axes", 2_000_000, True, {}),
        ("three axes, `;` and decimal commas", 1_000_000, False, {"sep": ";", "decimal": ","}),
        ("time and three axes", 200_000, True, {}),
        ("time and three axes", 2_000, True, {}),
    ):
        table = pd.DataFrame(shaking(length).round(5), columns=["x", "y", "z"])
        if timed:
            table.insert(0, "time", np.arange(length) / RATE)
        table.to_csv(path, index=False, **dialect)
        result = race(partial(siftnode.read, path), partial(pd.read_csv, path, **dialect), 7)
        yield [f"CSV, {length:,} rows of {name}", "`pandas.read_csv`", *result]


def resampling_row() -> list[str]:
    samples = shaking(60 * RATE)
    result = race(
        lambda: list(Resampler(RATE, 3200)(np.array_split(samples, 14))),
        lambda: scipy.signal.resample_poly(samples, 4, 25),
        5,
    )
    return ["Resampling a minute of three axes, 20 kHz to 3200 Hz", "`resample_poly`", *result]


def diagnose(model: Path, recording: Path) -> Measured:
    return run_measured("diagnose", model, recording, "--counts-per-g", 512, "--json")


def hour_rows(folder: Path) -> Iterator[list[str]]:
    for label, tone in (("healthy", 300), ("worn", 420)):
        (folder / label).mkdir()
        np.save(folder / label / "a.npy", shaking(20 * RATE, tone))
    minute = np.round(shaking(60 * RATE) * 512).astype(np.int16)
    soundfile.write(folder / "minute.wav", minute, RATE)
    with soundfile.SoundFile(folder / "hour.wav", "w", RATE, 3, "PCM_16") as hour:
        for _ in range(HOUR // 60):
            hour.write(minute)
    for name, sensor in (("20 kHz", None), ("ADXL345, 3200 Hz", "adxl345")):
        options = ReadOptions(rate=RATE, unit="g")
        siftnode.train(folder, model="elm", sensor=sensor, options=options).model.save(folder / "m")
        # The first run ever compiles the kernels.
        diagnose(folder / "m", folder / "minute.wav")
        seconds, processor, peak, _ = diagnose(folder / "m", folder / "hour.wav")
        yield [name, f"{seconds:.1f}", f"{processor:.1f}", f"{HOUR / seconds:.0f}", f"{peak:.0f}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            "Beside peers",
            ["Job", "Peer", "siftnode, ms", "Peer, ms", "Ratio", "Ratio of processor time"],
            [*csv_rows(Path(folder)), resampling_row()],
        )
        print_table(
            "diagnose on an hour of three-axis 20 kHz WAV",
            ["Model", "Seconds", "Processor seconds", "Times real time", "Peak memory, MB"],
            hour_rows(Path(folder)),
        )


if __name__ == "__main__":
    main()
