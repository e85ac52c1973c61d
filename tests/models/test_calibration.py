from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxgate_models.calibration import Calibration, Evidence
from voxgate_models.calibration_fit import (
    Observations,
    covered_nats,
    fit_calibration,
    fit_thresholds,
)

LOOKS = 4


def trials(seed, count=40_000, hidden_lift=0.0):
    """Unit Gaussians 4 apart. A condition lifts both; in group 1 an unmeasured lift does too."""
    rng = np.random.default_rng(seed)
    is_target, condition, group = rng.random(count) < 0.1, rng.random(count), np.arange(count) % 2
    means = 4 * is_target + 3 * condition + hidden_lift * group
    rows = np.arange(count).repeat(LOOKS)
    evidence = Evidence(rng.normal(means[rows])[:, None], condition[rows, None])
    return Observations(evidence, is_target[rows], rows, group[rows])


@pytest.fixture(scope="module")
def calibration():
    return fit_calibration(trials(0))


def test_the_fusion_finds_the_true_likelihood_ratio(calibration):
    scores, conditions = np.array([[2.0], [4], [5], [6]]), np.array([[0.1], [0.1], [0.9], [0.9]])
    exact = 4 * (scores - 3 * conditions)[:, 0] - 8
    fitted = calibration.fusion(Evidence(scores, conditions))
    np.testing.assert_allclose(fitted, exact, atol=0.4, rtol=0.07)  # weight decay shrinks it


def test_voices_that_recur_raise_the_threshold(calibration):
    recurring = fit_thresholds(calibration.fusion, replace(trials(0), recurrence=4))
    assert recurring.accept_at(0.001) > calibration.accept_at(0.001) + 0.1


def test_a_condition_beyond_the_fitted_range_earns_nothing(calibration):
    edge, beyond = calibration.fusion(Evidence(np.ones((2, 1)), np.array([[0.0], [-50]])))
    assert beyond == pytest.approx(edge)


@pytest.mark.parametrize("far", [0.01, 0.003])
def test_the_rate_holds_over_all_looks_in_the_worst_group(far):
    fitted, fresh = fit_calibration(trials(1, hidden_lift=1)), trials(2, 200_000, hidden_lift=1)
    best = fitted.fusion(fresh.evidence).reshape(-1, LOOKS).max(axis=1)
    worst_group = ~fresh.is_target[::LOOKS] & (fresh.group[::LOOKS] == 1)
    assert np.mean(best[worst_group] >= fitted.accept_at(far)) == pytest.approx(far, rel=0.35)


@given(st.floats(1e-12, 0.1), st.floats(1e-12, 0.1))
def test_a_stricter_rate_never_lowers_the_threshold(calibration, one, other):
    stored = Calibration.from_arrays(calibration.to_arrays())
    assert stored.accept_at(min(one, other)) >= stored.accept_at(max(one, other)) > stored.reject_at


def test_past_the_data_each_tenth_of_the_rate_takes_ten_times_the_ratio(calibration):
    assert calibration.accept_at(1e-7) - calibration.accept_at(1e-6) == pytest.approx(np.log(10))


def test_a_group_that_the_conditions_give_away_does_not_set_the_others_threshold():
    """Its impostors have a long tail, which a plain fit would charge to everyone."""
    rng = np.random.default_rng(3)
    is_target, group = rng.random(200_000) < 0.1, np.arange(200_000) % 2
    look_alike = ~is_target & (group == 1) & (rng.random(len(group)) < 0.003)
    scores = rng.normal(4 * is_target + 4 * look_alike)
    evidence = Evidence(scores[:, None], group[:, None].astype(float))
    fitted = fit_calibration(Observations(evidence, is_target, np.arange(len(group)), group))
    accepted = fitted.fusion(evidence) >= fitted.accept_at(0.001)
    easy, hard = (np.mean(accepted[~is_target & (group == each)]) for each in (0, 1))
    assert 0.0003 < easy <= 0.001
    assert hard <= 0.001


@given(spare=st.floats(0.2, 2.5))
def test_an_allowance_is_lowered_by_the_room_that_strangers_leave(calibration, spare):
    under = np.full(5000, calibration.accept_at(0.001) - spare)
    assert spare - 0.051 <= covered_nats(calibration, lambda nats: under + nats) <= spare + 1e-9
    assert covered_nats(calibration, lambda nats: under[:1000] + nats) == 0


def test_what_is_taken_off_the_scores_comes_off_the_threshold(calibration):
    lower = fit_thresholds(calibration.fusion, trials(0), less=1.5)
    assert lower.accept_at(0.001) == pytest.approx(calibration.accept_at(0.001) - 1.5)
