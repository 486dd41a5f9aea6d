import numpy as np
import pytest
from sklearn.datasets import make_circles
from sklearn.utils.estimator_checks import parametrize_with_checks

from siftnode import ELMClassifier, ELMRegressor, SiftnodeError
from siftnode.learning.elm import ACTIVATIONS


@parametrize_with_checks([ELMClassifier(), ELMClassifier(activation="rbf"), ELMRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_each_activation_separates_rings(activation):
    X, y = make_circles(400, noise=0.05, factor=0.4, random_state=0)
    elm = ELMClassifier(activation=activation, weight_scale=2, random_state=0)
    assert elm.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.98


def test_direct_links_extrapolate_a_line():
    X = np.linspace(-1, 1, 200)[:, None]
    elm = ELMRegressor(1, direct_links=True, random_state=0).fit(X, 3 * X[:, 0] + 1)
    assert elm.predict([[20]]) == pytest.approx(61, rel=0.1)


def test_a_rare_class_is_not_outvoted():
    random = np.random.default_rng(0)
    X = np.r_[random.normal(-1, 1, 5000), random.normal(1, 1, 100)][:, None]
    elm = ELMClassifier(5, random_state=0).fit(X, [0] * 5000 + [1] * 100)
    assert elm.predict([[-0.4], [0.4]]).tolist() == [0, 1]


def test_an_unknown_activation_is_named():
    with pytest.raises(SiftnodeError, match="relu"):
        ELMClassifier(activation="relu").fit([[0], [1]], [0, 1])
