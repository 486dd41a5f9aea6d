"""Where tests and benchmarks find the material that cannot ship with the project."""

import os
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(os.environ.get("SIFTNODE_REFERENCE", Path(__file__).parents[2] / "shared"))
DATA = ROOT / "data"
FORMATS = ROOT / "formats"
PICO_FIRMWARE = ROOT / "firmware" / "pico-micropython-1.25.0.uf2"


@dataclass(frozen=True)
class Task:
    """Each value of the `hold_out` column is predicted by a model that never saw it."""

    name: str
    folder: str
    hold_out: str
    window: int
    resample: int | None = None

    @property
    def data(self) -> Path:
        return DATA / self.folder


TASKS = (
    Task("rig-rpm", "mems-rig", "rpm", 2048),
    Task("rig-load", "mems-rig", "load", 2048),
    Task("rig-3200", "mems-rig", "rpm", 1024, 3200),
    Task("cwru", "cwru", "size", 2048),
    Task("hit", "hit-bearings", "rpm", 4096),
    Task("car", "car-misfire", "run", 200),
)
