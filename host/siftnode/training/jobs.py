"""Parallel work goes through joblib, so that `parallel_config` can move it to a cluster."""

from collections.abc import Iterator, Sequence
from typing import Any

from joblib import Parallel

from siftnode.progress import Progress, tracked


def run_all(jobs: Sequence[Any], stage: str, progress: Progress) -> Iterator[Any]:
    """The results of `joblib.delayed` calls, in order."""
    # The kernels and LAPACK release the GIL, and threads start at once.
    results = Parallel(n_jobs=-1, prefer="threads", return_as="generator")(jobs)
    return tracked(results, stage, len(jobs), progress)
