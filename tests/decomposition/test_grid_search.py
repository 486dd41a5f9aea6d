import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import cross_val_predict

from siftnode import SiftnodeError
from siftnode.learning.grid_search import KERNELS, grid_search, stratified_folds
from siftnode.learning.search_plots import search_figure

CENTRES = [(2, 2), (2, 3), (3, 2), (3, 3)]
SMALL = {"log2_c": [-30, -2, 3, 8, 12], "log2_g": [-5, -2, 1], "n_jobs": 1}


def blobs(count, spread, seed=0):
    return make_blobs(count, centers=CENTRES, cluster_std=spread, random_state=seed)


def test_five_examples_a_class_are_enough_over_the_papers_ranges():
    features, labels = blobs(20, 0.05)
    shares = []
    search = grid_search(features, labels, progress=lambda _, done, of: shares.append(done / of))
    assert [*search.log2_c[[0, -1]], *search.log2_g[[0, -1]]] == [-30, 30, -5, 20]
    assert search.score == search.scores.max() == shares[-1] == 1
    unseen = blobs(40, 0.05, seed=1)
    assert search.machine.fit(features, labels).score(*unseen) == 1
    assert clone(search.machine).set_params(C=1, gamma=1).fit(features, labels).score(*unseen) < 0.5


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kernel", KERNELS)
def test_scores_are_those_of_plain_cross_validation(kernel):
    features, labels = blobs([20, 12, 9, 15], 0.3)
    features -= 2.5
    folds = stratified_folds(labels, 3)
    search = grid_search(features, labels, kernel=kernel, folds=iter(folds), **SMALL)
    assert search.converged.mean() > 0.5
    for row, column in np.argwhere(search.converged):
        pair = {"C": 2 ** search.log2_c[column], "gamma": 2 ** search.log2_g[row]}
        predicted = cross_val_predict(
            clone(search.machine).set_params(**pair), features, labels, cv=folds
        )
        assert_allclose(search.scores[row, column], balanced_accuracy_score(labels, predicted))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_fits_that_do_not_converge_are_stopped_and_marked(kernel):
    search = grid_search(*blobs(60, 2), kernel=kernel, log2_c=[-30, 30], log2_g=[-5, 20], n_jobs=1)
    assert search.converged[0, 0]
    assert not search.converged[-1, -1]


def test_a_tie_goes_to_a_moderate_pair():
    search = grid_search(
        *blobs(24, 0.01), kernel="rbf", log2_c=[-1, 0, 20], log2_g=[1, 2], n_jobs=1
    )
    assert search.scores.min() == 1
    assert (search.c, search.g) == (1, 2)


def test_folds_spread_each_class_and_test_each_example_once():
    labels = np.tile(list("abcd"), 5)
    folds = stratified_folds(labels, 6)
    assert_array_equal(np.sort(np.concatenate([test for _, test in folds])), range(20))
    assert [len(set(labels[test])) for _, test in folds] == [4] * 5
    rare = np.array([0] * 12 + [1] * 2)
    assert [rare[test].sum() for _, test in stratified_folds(rare, 6)] == [1, 1, 0, 0, 0, 0]


def test_a_fold_may_lack_all_classes_but_one():
    search = grid_search([[0], [0.1], [5]], ["a", "a", "b"], kernel="rbf", **SMALL)
    assert search.score == 0.5


def test_the_figure_has_a_contour_map_and_a_surface():
    figure = search_figure(grid_search(*blobs(20, 0.2), **SMALL))
    figure.savefig(io.BytesIO())
    assert {panel.name for panel in figure.axes if "c" in panel.get_xlabel()} == {
        "rectilinear",
        "3d",
    }


@pytest.mark.parametrize(
    ("labels", "settings", "cause"),
    [
        ([0, 0], {}, "two classes"),
        ([0, 1], {"kernel": "cubic"}, "choose from"),
        ([0, 1], {"folds": 1}, "2 folds"),
        ([0, 1], {"folds": []}, "needs folds"),
        ([0, 1], {"log2_c": []}, "at least one"),
        ([0, 1] * 2501, {}, "5,000"),
    ],
)
def test_impossible_searches_are_refused(labels, settings, cause):
    with pytest.raises(SiftnodeError, match=cause):
        grid_search(np.c_[labels], labels, **settings)
