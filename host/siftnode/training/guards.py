"""Learn when a window should get no class: too strange, too quiet, stuck or clipped."""

import numpy as np
from scipy.spatial.distance import cdist

from siftcore.features import RMS, STUCK_AXES
from siftnode.models.batch import extract_all
from siftnode.models.fixed_point import Guards
from siftnode.models.network import standardise
from siftnode.training.clusters import summarise
from siftnode.training.examples import Examples
from siftnode.training.fronts import FrontFitter
from siftnode.training.splits import by_time

_MOST_WINDOWS = 1300
_WINDOWS_PER_REGION = 5
_STOPPED_BELOW = 4
"""A machine is stopped at under this fraction's inverse of the quietest training RMS."""
_COVERED = 0.99
_LEAST_ROOM = 1.15
_MOST_ROOM = 1.8
_NOISE_WINDOWS = 48


class _Regions:
    """Spheres around clusters of windows, each as wide as its own cluster."""

    def __init__(self, fitter: FrontFitter, most: int) -> None:
        self._fitter = fitter
        points = fitter.standard
        self.centres, _ = summarise(points, np.clip(len(points) // _WINDOWS_PER_REGION, 1, most))
        distances = cdist(points, self.centres, "sqeuclidean")
        owners, nearest = distances.argmin(axis=1), distances.min(axis=1)
        typical = max(nearest.mean(), 1.0)
        # A small cluster's width is uncertain, so it leans on the typical one.
        totals = np.bincount(owners, nearest, len(self.centres)) + _WINDOWS_PER_REGION * typical
        self.widths = totals / (np.bincount(owners, None, len(self.centres)) + _WINDOWS_PER_REGION)

    def strangeness(self, features: np.ndarray) -> np.ndarray:
        """The squared distance to the nearest region, in units of its width."""
        points = standardise(features, self._fitter.centre, self._fitter.scale)
        return (cdist(points, self.centres, "sqeuclidean") / self.widths).min(axis=1)


def fit_guards(fitter: FrontFitter, most_regions: int) -> Guards:
    examples = fitter.examples
    regions = _Regions(fitter, most_regions)
    usual = np.quantile(_held_out_strangeness(examples, regions, most_regions), _COVERED)
    reach = _LEAST_ROOM * usual
    # With faults to compare, a new speed or load should still get a class, but noise should not.
    # With healthy data alone, strangeness is the only sign of a fault, so it gets no such room.
    if len(fitter.present) > 1:
        noise = np.quantile(regions.strangeness(_noise_features(examples)), 0.02)
        reach = max(min(noise / _LEAST_ROOM, _MOST_ROOM * usual), usual)
    ever_stuck = np.bitwise_or.reduce(examples.conditions[:, STUCK_AXES])
    return Guards(
        regions.centres,
        regions.widths * reach,
        examples.layout.most_at_rails,
        live_axes=int(~ever_stuck & (1 << len(examples.layout.signal.axes)) - 1),
        stopped_rms=int(examples.conditions[:, RMS].min()) // _STOPPED_BELOW,
    )


def _held_out_strangeness(examples: Examples, regions: _Regions, most: int) -> np.ndarray:
    """How strange familiar windows look to regions that were fitted without them."""
    sample = examples.thinned(_MOST_WINDOWS)
    folds = [fold for fold in by_time(sample).folds if fold.train.sum() > 1]
    held_out = [
        _Regions(FrontFitter(sample[fold.train]), most).strangeness(sample.features[fold.test])
        for fold in folds
    ]
    return np.concatenate([*held_out, regions.strangeness(sample.features), [1.0]])


def _noise_features(examples: Examples) -> np.ndarray:
    """White noise at levels seen in training."""
    random = np.random.default_rng(0)
    recipe = examples.layout.feature_set.recipe
    levels = np.quantile(examples.rms_counts, np.linspace(0, 1, _NOISE_WINDOWS))
    noise = random.normal(size=(_NOISE_WINDOWS, recipe.window, recipe.axes)) * levels[:, None, None]
    return extract_all(np.rint(noise).clip(-32768, 32767).astype(np.int16), recipe)[0]
