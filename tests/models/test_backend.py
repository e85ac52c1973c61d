import numpy as np
import pytest

from voxgate_models.arrays import unit
from voxgate_models.backend import Backend, compare, fit_backend

SIZE = 32
SITE_AXES = np.random.default_rng(0).normal(size=(4, SIZE))
UNUSED = slice(-4, None)  # directions in which the training voices do not differ


def record(rng, voice_count, sites):
    voices = rng.normal(size=(voice_count, SIZE))
    voices[:, UNUSED] = 0
    speakers, places = np.divmod(np.arange(len(voices) * len(sites)), len(sites))
    rows = voices[speakers] + sites[places] @ SITE_AXES + rng.normal(0, 0.3, (len(places), SIZE))
    profiles, frames = rng.normal(size=(len(rows), 160)), np.full(len(rows), 300)
    return {"embedding": rows, "profile": profiles, "frames": frames}, speakers, places


@pytest.fixture(scope="module")
def backend():
    rng = np.random.default_rng(1)
    known, speakers, places = record(rng, 80, rng.normal(size=(30, 4)))
    return Backend.from_arrays(
        fit_backend(known, speakers, places, 0 * places, places >= 0).to_arrays()
    )


def first_against_rest(backend, recordings):
    first, rest = ({k: v[at] for k, v in recordings.items()} for at in (slice(1), slice(1, None)))
    return compare(backend.side(first), backend.side(rest))


def test_it_takes_out_what_strangers_share_at_a_new_site(backend):
    strangers, _, _ = record(np.random.default_rng(2), 40, np.ones((1, 4)))
    plain = np.corrcoef(strangers["embedding"])[0, 1:].mean()
    whitened, without_site = first_against_rest(backend, strangers).scores.mean(axis=0)
    assert plain > 0.6
    assert abs(without_site) < whitened / 2 < plain / 2


def test_speech_unlike_the_training_voices_is_known_for_it(backend):
    usual, _, _ = record(np.random.default_rng(3), 40, np.zeros((1, 4)))
    foreign = usual["embedding"].copy()
    foreign[:, UNUSED] += [3, -3, 3, -3]
    at_home, abroad = (
        backend.novelty(unit(rows), usual["profile"])[:, 0]
        for rows in (usual["embedding"], foreign)
    )
    assert abroad.min() > np.quantile(at_home, 0.9)


def test_a_backend_that_was_never_fitted_gives_the_cosine_and_as_many_columns(backend):
    recordings, _, _ = record(np.random.default_rng(4), 5, np.ones((1, 4)))
    fitted, plain = (first_against_rest(b, recordings) for b in (backend, Backend.plain(SIZE)))
    directions = unit(recordings["embedding"])
    np.testing.assert_allclose(plain.scores[:, 0], directions[1:] @ directions[0])
    for evidence in (fitted, plain):
        assert (evidence.scores.shape, evidence.conditions.shape) == ((4, 2), (4, 25))
        assert np.isfinite(evidence.conditions).all()
