"""Run the node's code over many windows without returning to Python between them."""

from typing import Any

import numpy as np

from siftcore.features import CONDITION_SIZE, Recipe, extract, make_workspace
from siftcore.inference import RESULT_SIZE, Classifier, judge, make_scratch
from siftcore.numba_viper import compile_kernel


def extract_all(windows: np.ndarray, recipe: Recipe) -> tuple[np.ndarray, np.ndarray]:
    """The features and the condition of each int16 window, shaped (window, sample, axis)."""
    if windows.dtype != np.int16 or windows.shape[1:] != (recipe.window, recipe.axes):
        raise ValueError(f"expected int16 windows of {recipe.window} x {recipe.axes} samples")
    features = np.empty((len(windows), recipe.size), np.int32)
    conditions = np.empty((len(windows), CONDITION_SIZE), np.int32)
    samples = np.ascontiguousarray(windows).view(np.uint8).reshape(len(windows), -1)
    samples.flags.writeable = False
    _extract_each(samples, recipe, make_workspace(recipe), features, conditions)
    return features, conditions


@compile_kernel
def _extract_each(samples: Any, recipe: Any, work: Any, features: Any, conditions: Any) -> None:
    for index in range(len(samples)):
        extract(samples[index], recipe, work, features[index], conditions[index], None)


def judge_all(
    features: np.ndarray, conditions: np.ndarray, classifier: Classifier
) -> tuple[np.ndarray, np.ndarray]:
    """The scores and the result of each window that `extract_all` described."""
    if features.shape[1] != classifier.features or len(conditions) != len(features):
        raise ValueError(f"expected {classifier.features} features and a condition per window")
    scores = np.empty((len(features), classifier.classes), np.int32)
    results = np.empty((len(features), RESULT_SIZE), np.int32)
    features, conditions = (np.array(rows, np.int32, order="C") for rows in (features, conditions))
    _judge_each(features, conditions, classifier, make_scratch(classifier), scores, results)
    return scores, results


@compile_kernel
def _judge_each(
    features: Any, conditions: Any, classifier: Any, scratch: Any, scores: Any, results: Any
) -> None:
    for at in range(len(features)):
        judge(features[at], conditions[at], classifier, scratch, scores[at], results[at], None)
