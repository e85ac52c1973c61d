import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxgate_models.backend import compare, fit_backend
from voxgate_models.calibration import Calibration, Evidence
from voxgate_models.calibration_fit import (
    Observations,
    fit_calibration,
    fit_perceptron,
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
    np.testing.assert_allclose(fitted, exact, atol=0.3, rtol=0.05)  # weight decay shrinks it


def test_the_perceptron_finds_it_too_and_trusts_nothing_under_its_floors():
    fusion = fit_perceptron(trials(0, count=5000), floors=np.array([0.2]))
    above, under = fusion(Evidence(np.array([[4.5], [9]]), np.array([[0.5], [0.1]])))
    assert above == pytest.approx(4, abs=0.7)
    assert 0 < under < 1 <= fit_thresholds(fusion, trials(1)).accept_at(0.1)
    assert fusion.rescaled(2, -1)(Evidence(np.array([[4.5]]), np.array([[0.5]]))) == pytest.approx(
        2 * above - 1
    )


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


def test_the_backend_takes_out_what_strangers_share_at_a_new_site():
    rng = np.random.default_rng(0)
    site_axes = rng.normal(size=(4, 32))

    def record(voices, sites):
        speakers, places = np.divmod(np.arange(len(voices) * len(sites)), len(sites))
        rows = voices[speakers] + sites[places] @ site_axes + rng.normal(0, 0.3, (len(places), 32))
        profiles = rng.normal(size=(len(rows), 160))
        return (
            {"embedding": rows, "profile": profiles, "frames": np.full(len(rows), 300)},
            speakers,
            places,
        )

    known, speakers, places = record(rng.normal(size=(80, 32)), rng.normal(size=(30, 4)))
    backend = fit_backend(known, speakers, places, np.ones(len(places)))
    strangers, _, _ = record(rng.normal(size=(40, 32)), np.ones((1, 4)))
    first, rest = (
        {k: v[rows] for k, v in strangers.items()} for rows in (slice(1), slice(1, None))
    )
    plain = np.corrcoef(strangers["embedding"])[0, 1:].mean()
    whitened, without_site = compare(backend.side(first), backend.side(rest)).scores.mean(axis=0)
    assert plain > 0.6
    assert abs(without_site) < 0.15 < whitened < plain
