import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cosine
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from voxgate_models.digits import projection, triphone_gmm
from voxgate_models.digits.library import Library, equalized
from voxgate_models.digits.spoken import Phone
from voxgate_models.scorer import stack

SEEDS = st.integers(0, 2**32 - 1)
FLOORS = np.full((2, 24), 0.05, np.float32)


def speaker(seed, takes, triphones=(0, 1), take_seed=0):
    """Phones that scatter around that speaker's own spectra."""
    spectra = np.random.default_rng(seed).normal(-5, 1, (2, 24))
    random = np.random.default_rng([seed, take_seed])
    phones = []
    for triphone in triphones * takes:
        banks = (spectra[triphone] + random.normal(0, 0.5, (9, 24))).astype(np.float32)
        phones.append(Phone(triphone, banks, banks.reshape(3, 3, 24).mean(axis=1), np.empty(0)))
    return phones


@given(SEEDS, st.floats(-20, 20))
def test_a_phone_vector_has_72_values_and_norm_one_whatever_the_gain(seed, gain):
    means = np.random.default_rng(seed).normal(size=(3, 24))
    vector = projection.phone_vectors(means)

    assert vector.shape == (72,)
    assert np.linalg.norm(vector) == pytest.approx(1)
    assert projection.phone_vectors(means + gain) == pytest.approx(vector, abs=1e-9)


def test_the_score_follows_equations_11_13_and_14():
    cohort = [speaker(seed, 6) for seed in range(4)]
    model, test = projection.enroll(speaker(9, 3), 2), speaker(9, 1, take_seed=1)

    expected = np.zeros(3)
    for phone in test:
        takes = [
            [projection.phone_vectors(p.state_means) for p in own if p.triphone == phone.triphone]
            for own in cohort
        ]
        covariances = [np.cov(np.transpose(own)) for own in takes]
        pooled = np.mean(covariances, axis=0)
        added = 0.1 * np.eye(72) / 72 + projection.handset_covariance()
        pooled = 0.9 * pooled + np.trace(pooled) * added
        for component in range(3):
            reference, tested = (
                np.linalg.solve(
                    0.8 * pooled + 0.2 * covariances[component],
                    mean - np.mean(takes[component], axis=0),
                )
                for mean in (
                    model["means"][phone.triphone],
                    projection.phone_vectors(phone.state_means),
                )
            )
            expected[component] += np.degrees(np.arccos(1 - cosine(reference, tested))) / len(test)

    found = projection.Projections(Library.of(cohort), 3).component_angles(test, [model])
    assert found[0] == pytest.approx(expected, abs=0.05)


def test_phones_that_were_never_enrolled_count_neither_for_nor_against():
    projections = projection.Projections(Library.of([speaker(s, 6) for s in range(4)]), 4)
    model = [projection.enroll(speaker(9, 3, triphones=(0,)), 2)]
    known, unknown = speaker(9, 1, take_seed=1)

    both = projections.component_angles([known, unknown], model)
    assert both == pytest.approx(projections.component_angles([known], model))
    assert projections.component_angles([unknown], model) == pytest.approx(90)


def test_adding_takes_gives_the_same_means_as_enrolling_them_together():
    first, second = speaker(1, 2), speaker(1, 3, take_seed=1)
    added = projection.enroll(second, 2, projection.enroll(first, 2))

    assert added["means"] == pytest.approx(projection.enroll(first + second, 2)["means"], abs=1e-6)


@given(SEEDS)
def test_equalizing_undoes_any_microphone(seed):
    phones, spectra = speaker(1, 2), Library.of([speaker(2, 3)]).spectra
    response = np.random.default_rng(seed).normal(0, 2, 24)
    filtered = [
        Phone(p.triphone, p.banks + response, p.state_means + response, None) for p in phones
    ]

    for one, other in zip(equalized(phones, spectra), equalized(filtered, spectra), strict=True):
        assert one.state_means == pytest.approx(other.state_means, abs=1e-4)


@pytest.mark.parametrize(("takes", "mixtures"), [(1, 2), (2, 4), (5, 8), (12, 8)])
def test_the_mixtures_grow_with_the_takes_as_in_the_paper(takes, mixtures):
    part = triphone_gmm.enroll(speaker(1, takes), FLOORS)

    assert (part["masses"] > 0).sum(axis=1).tolist() == [mixtures, mixtures]
    assert part["masses"].sum(axis=1) == pytest.approx(9 * takes)


def test_em_finds_two_clusters_and_their_shared_variance_down_to_the_floor():
    random = np.random.default_rng(0)
    points = np.vstack([random.normal(mean, [1, 0.1], (n, 2)) for mean, n in ((0, 900), (8, 300))])
    mixture = triphone_gmm.fit_tied(points, np.ones(1200), 2, floor=np.array([0.2, 0.2]))

    assert mixture.weights == pytest.approx([0.75, 0.25], abs=0.01)
    assert mixture.means[:, 0] == pytest.approx([0, 8], abs=0.2)
    assert mixture.variances == pytest.approx([1, 0.2], rel=0.1)


def test_a_variance_floor_is_the_phones_own_for_that_sex():
    steady = speaker(1, 20)
    varied = [Phone(p.triphone, -5 + 2 * (p.banks + 5), None, None) for p in speaker(2, 20)]
    floors = triphone_gmm.variance_floors([steady, varied], ["f", "m"], ["A", "B"])
    anyone, women, men = floors.mean(axis=(1, 2))

    assert women == pytest.approx(0.25, rel=0.1)
    assert women < anyone < men


def log_likelihood(part, phones):
    total = 0
    for phone in phones:
        masses, means, variances = (
            part[n][phone.triphone] for n in ("masses", "means", "variances")
        )
        densities = [
            np.log(mass / masses.sum())
            + multivariate_normal(mean, np.diag(variances)).logpdf(
                triphone_gmm.features(phone.banks)
            )
            for mass, mean in zip(masses, means, strict=True)
            if mass
        ]
        total += logsumexp(densities, axis=0).sum()
    return total


def test_the_ratio_follows_equations_4_to_7():
    cohort = [triphone_gmm.enroll(speaker(seed, 5), FLOORS) for seed in range(3)]
    model, test = triphone_gmm.enroll(speaker(9, 2), FLOORS), speaker(9, 1, take_seed=1)
    target = log_likelihood(model, test)
    impostor = logsumexp([log_likelihood(part, test) for part in cohort[:2]]) - np.log(2)

    found = triphone_gmm.TriphoneGmms(stack(cohort)).frame_ratios(test, [model], [0, 2])
    assert found[0] == pytest.approx([target / 18, (target - impostor) / 18], rel=1e-3)
