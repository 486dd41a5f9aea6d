"""Kernels do not check their indices, so a model's tables are checked once, when it is loaded."""

from math import comb

import numpy as np

from siftcore.features import FIRST_FREE, LONGEST_WINDOW, ROW_SIZE, SHORTEST_WINDOW
from siftcore.layers import CURVE_SEGMENTS
from siftcore.modelfile import ModelFile
from siftcore.spectrum import LONGEST_FRAME
from siftnode.models.fixed_point import unpack_layers

_MOST_ROWS = 4096


def check_bounds(file: ModelFile) -> None:
    """Raise an error if running the model could reach outside its buffers."""
    recipe, classifier = file.recipe, file.classifier
    inputs = file.header["notes"]["inputs"]
    numbers = [value for value in (*recipe, *classifier) if not isinstance(value, np.ndarray)]
    coherences = 2 * recipe.bands * comb(recipe.axes, 2)
    outputs = comb(classifier.classes, 2) if classifier.pairwise else classifier.classes
    if not (
        all(type(number) is int and abs(number) < 2**30 for number in numbers)
        and SHORTEST_WINDOW <= recipe.window <= LONGEST_WINDOW
        and 1 <= recipe.axes == len(file.signal["axes"]) <= 3
        and recipe.frame in (32, LONGEST_FRAME)
        and 1 <= recipe.frame_pairs <= recipe.window // recipe.frame
        and recipe.block == -(-recipe.window // LONGEST_FRAME)
        and 1 <= recipe.sifted <= recipe.window
        and FIRST_FREE <= recipe.measures <= ROW_SIZE
        and 1 <= recipe.bands <= LONGEST_FRAME
        and recipe.axes * recipe.axis_features + coherences <= recipe.size <= _MOST_ROWS
        and recipe.size == classifier.features
        and classifier.inputs == inputs + -inputs % 4 <= 32
        and 0 <= classifier.units <= _MOST_ROWS
        and 1 <= classifier.regions <= _MOST_ROWS
        and 1 <= classifier.classes == len(file.labels)
        and 1 <= classifier.outputs == outputs <= _MOST_ROWS
        and 0 <= classifier.margin_shift < 32
        and len(recipe.twiddles) == 9 * LONGEST_FRAME
        and len(recipe.frame_taper) == 2 * recipe.frame
        and len(recipe.series_taper) == 2 * LONGEST_FRAME
        and len(classifier.scaling) == 4 * classifier.features
        and len(classifier.activation) == len(classifier.calibration) == 2 * CURVE_SEGMENTS + 2
        and _terms_fit(recipe.bin_terms, ROW_SIZE, LONGEST_FRAME)
        and len(recipe.series_places) == LONGEST_FRAME > recipe.series_places.max()
        and _terms_fit(recipe.series_terms, ROW_SIZE, LONGEST_FRAME)
        and _terms_fit(recipe.derived_terms, ROW_SIZE, ROW_SIZE)
        and _terms_fit(recipe.feature_terms, recipe.axis_features, ROW_SIZE)
        and _terms_fit(recipe.band_terms, recipe.bands, LONGEST_FRAME)
        and _terms_fit(recipe.cross_terms, 2 * recipe.bands, 2 * LONGEST_FRAME)
    ):
        raise ValueError("its tables do not fit together")
    unpack_layers(classifier, inputs)


def _terms_fit(table: np.ndarray, targets: int, sources: int) -> bool:
    terms = table[4:].reshape(-1, 4)
    stated = int.from_bytes(table[:4].tobytes(), "little")
    return 0 < stated == len(terms) and bool((terms[:, :3] < (targets, sources, 32)).all())
