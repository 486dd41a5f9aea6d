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
from siftnode.training.splits import Split, by_time, honest_splits

_MOST_WINDOWS = 1300
_WINDOWS_PER_REGION = 3
_STOPPED_DIVISOR = 4
_ROOM = 1.15
_ROOM_FOR_UNSEEN_RUNS = 1.8
_MOST_ROOM = 4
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
    ever_stuck = np.bitwise_or.reduce(examples.conditions[:, STUCK_AXES])
    return Guards(
        regions.centres,
        regions.widths * _reach(examples, regions, most_regions),
        examples.layout.most_at_rails,
        live_axes=int(~ever_stuck & (1 << len(examples.layout.signal.axes)) - 1),
        stopped_rms=int(examples.conditions[:, RMS].min()) // _STOPPED_DIVISOR,
    )


def _reach(examples: Examples, regions: _Regions, most: int) -> float:
    """The strangeness beyond which a window is unknown."""
    sample = examples.thinned(_MOST_WINDOWS)

    def held_out(split: Split) -> list[np.ndarray]:
        return [
            _Regions(FrontFitter(sample[fold.train]), most).strangeness(sample.features[fold.test])
            for fold in split.folds
            if fold.train.sum() > 1
        ]

    familiar = held_out(by_time(sample, gap=False)) or [regions.strangeness(sample.features)]
    usual = max(np.quantile(np.concatenate(familiar), 0.99), 1.0)
    if len(np.unique(examples.classes)) == 1:
        # Strangeness is then the only sign of a fault, so a new condition gets no allowance.
        return _ROOM * usual

    # A new speed or load should still get a class, as far as that keeps noise out.
    needs = [
        _ROOM * np.median([np.quantile(fold, 0.95) for fold in held_out(split)])
        for split in honest_splits(sample)
        if split.kind == "condition"
    ]
    wanted = np.clip(
        max(needs, default=_ROOM_FOR_UNSEEN_RUNS * usual), _ROOM * usual, _MOST_ROOM * usual
    )
    noise = np.quantile(regions.strangeness(_noise_features(examples)), 0.02)
    return max(min(wanted, noise / _ROOM), usual)


def _noise_features(examples: Examples) -> np.ndarray:
    """White noise at levels seen in training."""
    random = np.random.default_rng(0)
    recipe = examples.layout.feature_set.recipe
    levels = np.quantile(examples.rms_counts, np.linspace(0, 1, _NOISE_WINDOWS))
    noise = random.normal(size=(_NOISE_WINDOWS, recipe.window, recipe.axes)) * levels[:, None, None]
    return extract_all(np.rint(noise).clip(-32768, 32767).astype(np.int16), recipe)[0]
