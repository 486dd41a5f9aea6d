"""Every command and public function, on a small and a large input, with its peak memory.

The inputs are simulated at other rates, speeds and seeds than anything that was tuned to. Cold runs
start from an empty Numba cache.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from siftnode import ReadOptions, train
from siftnode.simulation import engine
from siftnode.simulation.chips import CHIPS, Tape
from siftnode.simulation.pico import Pico
from siftnode.simulation.server import Server
from siftnode.simulation.simulating import serve
from tools.markdown import print_table
from tools.processes import run_measured
from tools.reference import PICO_FIRMWARE

RATE = 6400
SIZES = {"small": 2, "usual": 20, "tenfold": 200}
"""Seconds of three axes in a recording."""
SCALE = f"--counts-per-g {engine.COUNTS_PER_G}"
COMMANDS = {
    "inspect": "inspect {size}.wav",
    "inspect --plot": "inspect {size}.wav --plot plot.png",
    "train": "train {size} -o trained.sift --sensor adxl345",
    "train --report": "train {size} -o trained.sift --report report.html",
    "diagnose": f"diagnose model.sift {{size}}.wav {SCALE}",
    "simulate": f"simulate model.sift {{size}}.wav {SCALE}",
    "decompose": "decompose {size}.wav",
    "forecast": "forecast {size}.wav",
}
PREPARE = """
import time, numpy as np, siftnode
samples = siftnode.read("{size}.wav").samples
x = samples[:, 0].copy()
windows = samples[: len(x) // 1024 * 1024].reshape(-1, 1024, 3)
rows = samples[: len(x) // 10 * 10].reshape(-1, 30)
call = lambda: siftnode.{call}
call()
start = time.perf_counter()
call()
print(time.perf_counter() - start)
"""
FUNCTIONS = {
    "read": "read('{size}.wav')",
    "Model.load": "Model.load('model.sift')",
    "emd": "emd(x, max_modes=8)",
    "iemd": "iemd(x, max_modes=8)",
    "eemd, 10 trials": "eemd(x, max_modes=8, trials=10)",
    "improved_eemd, 10 trials": "improved_eemd(x, max_modes=8, trials=10)",
    "NodeFeatures": "NodeFeatures().fit_transform(windows)",
    "ModeEnergies": "ModeEnergies().fit_transform(windows)",
    "ELMClassifier": "ELMClassifier().fit(rows, rows[:, 0] > 0).predict(rows)",
    "ELMRegressor": "ELMRegressor().fit(rows, rows[:, 0]).predict(rows)",
}


def write_inputs() -> None:
    for size, seconds in SIZES.items():
        engine.write_dataset(size, rpms=(950, 1330, 2240), seconds=seconds, rate=RATE, seed=71)
        signal = engine.run_engine("bearing", rpm=1710, seconds=seconds, rate=RATE, seed=72)
        engine.write_recording(f"{size}.wav", signal, RATE)
    train("usual", sensor="adxl345").model.save("model.sift")


def cell(seconds: float, megabytes: float) -> str:
    return f"{float(f'{seconds:.3g}'):g} ({megabytes:.0f})"


def timed(command: str, cache: Path | None = None) -> str:
    environment = os.environ | ({"NUMBA_CACHE_DIR": str(cache)} if cache else {})
    run = run_measured(*command.split(), environment=environment)
    return cell(run.seconds, run.megabytes)


def command_rows() -> Iterator[list[str]]:
    for index, (name, command) in enumerate(COMMANDS.items()):
        cache = Path(f"cache-{index}").resolve()
        yield [f"`{name}`", *(timed(command.format(size=s), cache) for s in ("small", *SIZES))]


def function_rows() -> Iterator[list[str]]:
    for name, call in FUNCTIONS.items():
        scripts = [PREPARE.replace("{call}", call).format(size=size) for size in SIZES]
        runs = [run_measured("-c", script, python=True) for script in scripts]
        yield [f"`{name}`", *(cell(1000 * float(run.output), run.megabytes) for run in runs)]


def other_rows() -> Iterator[list[str]]:
    yield ["`--help`", timed("--help")]
    options = ReadOptions(counts_per_g=engine.COUNTS_PER_G)
    with serve("model.sift", "usual.wav", options=options) as server:
        yield [
            "`monitor`, watching for 0.01 s",
            timed(f"monitor --port {server.port} --seconds 0.01"),
        ]
        time.sleep(0.5)
        timed(f"monitor --port {server.port} --verdicts 10 --log log.db")
        yield ["`record`, 2 s", timed(f"record new --label a --port {server.port} --seconds 2")]
    yield ["`history`, 10 verdicts", timed("history log.db")]
    yield ["`export`", timed("export model.sift")]
    yield ["`export --lang c`", timed("export model.sift --lang c")]
    yield ["`demo`, cold", timed("demo", Path("cache-demo").resolve())]
    yield ["`demo`, warm", timed("demo", Path("cache-demo").resolve())]
    pico = Pico(PICO_FIRMWARE, CHIPS["adxl345"](Tape(engine.run_engine(), 1, engine.RATE)))
    with Server(pico) as server:
        measured = timed(f"flash model.sift --port {server.port}")
    yield [f"`flash` to the emulated Pico ({pico.seconds:.0f} s on its own clock)", measured]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_inputs()
        sizes = [f"{seconds} s" for seconds in SIZES.values()]
        title = "Commands: seconds (peak MB), by the length of each recording"
        print_table(title, ["Command", f"{sizes[0]}, cold", *sizes], command_rows())
        print_table("Other commands: seconds (peak MB)", ["Command", "Time"], other_rows())
        print_table("Functions, warm: milliseconds (peak MB)", ["Call", *sizes], function_rows())
