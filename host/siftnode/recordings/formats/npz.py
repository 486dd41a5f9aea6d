"""NumPy's NPZ. Pickled members are never loaded."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from siftnode.recordings.formats.arrays import tables_of_variables
from siftnode.recordings.table import Table


@contextmanager
def load(path: Path) -> Iterator[list[Table]]:
    with np.load(path, allow_pickle=False) as archive:
        yield tables_of_variables(archive.items())
