"""Run a whole command as a user would, and measure it."""

import os
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import psutil


class Measured(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float
    """The peak resident memory."""
    output: str


def run_measured(
    *arguments: object, python: bool = False, environment: Mapping[str, str] = os.environ
) -> Measured:
    """Run `siftnode` with these arguments or, with `python`, the interpreter."""
    command = [sys.executable, *([] if python else ["-m", "siftnode"]), *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, peak, processor = time.perf_counter(), 0, 0.0
        with psutil.Popen(command, stdout=output, stderr=errors, env=environment) as process:
            while process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, process.memory_info().rss)
                    processor = sum(process.cpu_times()[:2])
                time.sleep(0.005)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{errors.read()}")
        return Measured(seconds, processor, peak / 1e6, output.read())
