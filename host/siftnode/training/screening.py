"""Leave out the windows that say nothing about the machine's state."""

import numpy as np
from scipy.ndimage import binary_opening

from siftnode.errors import SiftnodeError
from siftnode.training.examples import Examples

_REST_SECONDS = 1
_REST_DIVISOR = 10


def keep_running(examples: Examples) -> tuple[Examples, list[str]]:
    """The windows of a live sensor on a running machine, and warnings about the others."""
    flat = examples.rms_counts == 0
    for index in np.setdiff1d(examples.classes, examples.classes[~flat]):
        raise SiftnodeError(
            f"every recording of {examples.layout.labels[index]!r} is flat: "
            "its values never change. Check the sensor, the unit and --channels"
        )
    resting = _resting(examples) & ~flat
    warnings = [
        f"{rows.sum()} windows were left out because {reason}, the first in "
        f"{examples.layout.entries[examples.recordings[rows][0]].path}"
        for rows, reason in ((flat, "they are flat"), (resting, "the machine was at rest"))
        if rows.any()
    ]
    return examples[~flat & ~resting] if warnings else examples, warnings


def _resting(examples: Examples) -> np.ndarray:
    """Learnt as a class, the quiet before a start would make a stopped machine a fault."""
    layout = examples.layout
    # The lull between two impacts is quiet too, but short.
    span = int(np.ceil(_REST_SECONDS * layout.signal.rate / layout.feature_set.recipe.window))
    recordings = np.split(examples.rms_counts, np.flatnonzero(np.diff(examples.recordings)) + 1)
    return np.concatenate(
        [
            binary_opening(levels < np.quantile(levels, 0.75) / _REST_DIVISOR, np.ones(span))
            for levels in recordings
        ]
    )
