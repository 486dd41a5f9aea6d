"""The time and memory of default training on mems-rig, and on ten times as much."""

import csv
import json
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from tools.markdown import print_table
from tools.processes import run_measured
from tools.reference import DATA

RIG = DATA / "mems-rig"


def tenfold(folder: Path) -> Path:
    """Ten differently shifted copies of each recording, end to end."""
    with open(RIG / "manifest.csv") as manifest:
        for row in csv.DictReader(manifest):
            samples, rate = soundfile.read(RIG / row["file"], dtype="int16")
            (folder / row["file"]).parent.mkdir(parents=True, exist_ok=True)
            longer = np.vstack([np.roll(samples, 371 * copy, axis=0) for copy in range(10)])
            soundfile.write(folder / row["file"], longer, rate)
    (folder / "manifest.csv").write_bytes((RIG / "manifest.csv").read_bytes())
    return folder


def row(name: str, data: Path, scratch: Path, *options: str) -> list[str]:
    run = run_measured("train", data, "-o", scratch / "model.sift", "--json", *options)
    windows = json.loads(run.output)["windows"]
    return [name, f"{windows:,}", f"{run.seconds:.0f}", f"{run.megabytes:.0f}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        cases = [("Default", RIG), ("Ten times the data", tenfold(scratch / "tenfold"))]
        print_table(
            "`siftnode train` on mems-rig",
            ["Case", "Windows", "Seconds", "Peak memory, MB"],
            [row(name, data, scratch) for name, data in cases]
            + [
                row(f"`{' '.join(options)}`", RIG, scratch, *options)
                for options in (
                    ("--features", "iemd"),
                    ("--features", "eemd"),
                    ("--features", "improved-eemd"),
                    ("--search",),
                )
            ],
        )
