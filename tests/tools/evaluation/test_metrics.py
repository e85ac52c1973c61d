import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llreval.bayes_error_rate import fast_Bayes_error_rate
from llreval.cllr import cllr
from llreval.pav_rocch import PAV, ROCCH
from scipy.optimize import brentq
from scipy.special import logit
from sklearn.metrics import roc_curve

from voxgate_tools.evaluation import metrics

# Halves, so that ties are common.
SCORES = st.lists(st.integers(-20, 20), min_size=1, max_size=40).map(lambda x: np.array(x) / 2)


def labelled(targets, impostors):
    return np.concatenate([targets, impostors]), np.repeat([1, 0], [len(targets), len(impostors)])


@given(SCORES, SCORES)
def test_eer_is_where_scikit_learns_curve_crosses_the_diagonal(targets, impostors):
    far, hit, _ = roc_curve(*labelled(targets, impostors)[::-1], drop_intermediate=False)
    steps = np.arange(len(far))
    crossing = brentq(lambda step: np.interp(step, steps, far + hit - 1), 0, steps[-1])
    assert metrics.eer(targets, impostors) == pytest.approx(np.interp(crossing, steps, far))


def test_eer_meets_llrevals_convex_hull_on_many_trials():
    random = np.random.default_rng(0)
    targets, impostors = random.normal(3, 1, 5000), random.normal(0, 1, 50000)
    hull = ROCCH(PAV(*labelled(targets, impostors))).EER()
    assert hull <= metrics.eer(targets, impostors) < hull + 0.001


@given(SCORES, SCORES, st.sampled_from([0.01, 0.3]))
def test_costs_equal_llrevals(targets, impostors, prior):
    scores, labels = labelled(targets, impostors)
    odds = np.array([logit(prior)])
    least = ROCCH(PAV(scores, labels)).Bayes_error_rate(odds)[0]
    actual = fast_Bayes_error_rate(scores, labels, odds)[0]
    assert metrics.min_dcf(targets, impostors, prior) == pytest.approx(least / prior)
    assert metrics.actual_dcf(targets, impostors, prior) == pytest.approx(actual / prior)
    assert metrics.cllr(targets, impostors) == pytest.approx(cllr(targets, impostors))


@given(SCORES, SCORES, st.randoms())
def test_a_weight_counts_as_that_many_copies(targets, impostors, random):
    weights = [np.array([1] + [random.randrange(4) for _ in x[1:]]) for x in (targets, impostors)]
    copies = np.repeat(targets, weights[0]), np.repeat(impostors, weights[1])
    weighted = metrics.rank(targets, impostors).curve(*weights)
    assert weighted.eer() == pytest.approx(metrics.eer(*copies))


def test_frr_at_a_far():
    curve = metrics.curve(np.array([1.0, 8.5, 20, 30]), np.arange(10.0))
    assert [curve.frr_at(far) for far in (0, 0.15, 1)] == [0.5, 0.25, 0]
