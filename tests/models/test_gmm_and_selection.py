import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import zmap
from sklearn.mixture import GaussianMixture

from voxgate_models import gmm
from voxgate_models.frame_scores import FrameScores
from voxgate_models.selection import selected_mean
from voxgate_models.tnorm import tnorm

seeds = st.integers(0, 2**32 - 1)


@pytest.fixture(scope="module")
def oracles():
    rng = np.random.default_rng(0)
    speech = [rng.normal(rng.normal(size=5), 2, (400, 5)) for _ in range(3)]
    return [GaussianMixture(4, covariance_type="diag", random_state=0).fit(each) for each in speech]


def arrays(model):
    return {"weights": model.weights_, "means": model.means_, "variances": model.covariances_}


def coefficients(model_arrays):
    return gmm.Mixture.from_arrays(model_arrays).coefficients()


@given(seed=seeds, spread=st.floats(0.1, 20))
def test_frame_scores_and_posteriors_equal_scikit_learns(oracles, seed, spread):
    frames = np.random.default_rng(seed).normal(0, spread, (30, 5))
    stacked = np.stack([coefficients(arrays(model)) for model in oracles])
    expected = [model.score_samples(frames) for model in oracles]
    np.testing.assert_allclose(gmm.frame_scores(stacked, frames), expected, rtol=1e-4)
    shares = gmm.posteriors(stacked[0], frames)
    np.testing.assert_allclose(shares.T, oracles[0].predict_proba(frames), atol=1e-3)


@given(seed=seeds, lengths=st.lists(st.integers(1, 9), min_size=1, max_size=4))
def test_each_run_of_frames_is_scored_by_its_own_models(oracles, seed, lengths):
    rng, edges = np.random.default_rng(seed), np.cumsum([0, *lengths])
    frames = rng.normal(0, 2, (edges[-1], 5))
    chosen = [[oracles[index] for index in rng.permutation(3)[:2]] for _ in lengths]
    stacked = [np.stack([coefficients(arrays(model)) for model in own]) for own in chosen]
    runs = zip(chosen, np.split(frames, edges[1:-1]), strict=True)
    expected = [[model.score_samples(run).sum() for model in own] for own, run in runs]
    np.testing.assert_allclose(gmm.run_scores(stacked, frames, edges).T, expected, rtol=1e-4)


def test_map_adaptation_moves_a_mean_as_far_as_its_frames_warrant():
    background = gmm.Mixture(np.ones(3) / 3, np.zeros((3, 1)), np.ones((3, 1)))
    counts = np.array([0.0, 8, 8000])
    means = gmm.adapted_means(background, counts, 2 * counts[:, None], relevance=8)
    np.testing.assert_allclose(means[:, 0], [0, 1, 2], atol=0.01)


@given(seed=seeds, checks=st.lists(st.integers(2, 80), min_size=1, max_size=5, unique=True))
def test_online_selection_is_the_papers_on_all_the_frames_so_far(oracles, seed, checks):
    frames = np.random.default_rng(seed).normal(0, 2, (80, 5))
    cohort = np.stack([coefficients(arrays(model)) for model in oracles[1:]])
    buffer, claimed = FrameScores(lambda x: x, coefficients, cohort), [arrays(oracles[0])]
    for count in sorted(checks):
        online = selected_mean(buffer.update(frames[:count], claimed), "mean")
        offline = [model.score_samples(frames[:count]) for model in oracles]
        np.testing.assert_allclose(online, [s[s > s.mean()].mean() for s in offline], atol=1e-3)


@pytest.mark.parametrize(
    ("selection", "level", "expected"),
    [
        ("none", 0, 4),
        ("mean", 0, 10),
        ("mean", -0.4, 17 / 3),
        ("mean", 5, 10),
        ("quantile", 0.5, 7),
    ],
)
def test_each_threshold_keeps_its_frames(selection, level, expected):
    scores = np.array([[1.0, 2, 3, 4, 10]])
    assert selected_mean(scores, selection, level) == pytest.approx([expected])


def test_equal_frames_select_themselves():
    assert selected_mean(np.full((1, 4), -3.0), "mean") == pytest.approx([-3])


@given(seed=seeds)
def test_tnorm_is_a_z_score_against_the_cohort(seed):
    scores, cohort = np.random.default_rng(seed).normal(-40, 3, (2, 9))
    np.testing.assert_allclose(tnorm(scores, cohort), zmap(scores, cohort))
