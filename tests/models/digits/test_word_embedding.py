from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voxgate_models.digits.spoken import Spoken, Word
from voxgate_models.digits.word_embedding import SHIFTS, as_if_saying, enroll
from voxgate_models.embedding import LARGE, EmbeddingScorer

FORMS = 11
# A network that is linear in its frames, so that each digit's shift is known.
SCORER = EmbeddingScorer(
    SimpleNamespace(extractor="mean", size=80, embed=lambda banks: banks.mean(axis=0)), None
)


def words(seed, forms):
    spectra = np.random.default_rng(seed).uniform(-8, -1, (FORMS, 80)).astype(np.float32)
    spectra[:, -1] = 0
    return [Word(form, np.tile(spectra[form], (20 + 3 * form, 1))) for form in forms]


def embedding(said):
    return Spoken((), said).banks.mean(axis=0)


@settings(max_examples=15)
@given(st.integers(0, 2**32 - 1), st.lists(st.integers(0, 9), min_size=4, max_size=5))
def test_the_embedding_moves_toward_that_of_the_prompt(seed, prompt):
    parts = enroll(SCORER, Spoken((), words(seed, [*range(10)] * 3)), FORMS, {})
    said = words(seed, prompt)
    suited = as_if_saying(said, parts[LARGE], parts[SHIFTS]["shifts"])

    before, after = (
        np.linalg.norm(p["embedding"] - embedding(said)) for p in (parts[LARGE], suited)
    )
    assert after < 0.95 * before


def test_a_way_of_saying_a_digit_that_was_never_enrolled_has_no_lean_of_its_own():
    shifts = enroll(SCORER, Spoken((), words(0, range(10))), FORMS, {})[SHIFTS]["shifts"]
    lengths = np.linalg.norm(shifts.astype(np.float32), axis=1)

    assert lengths[10] < lengths[:10].min() / 3


def test_added_takes_count_by_their_frames():
    first, second = (
        Spoken((), words(seed, [*range(10)] * takes)) for seed, takes in ((1, 3), (2, 1))
    )
    apart = [enroll(SCORER, each, FORMS, {}) for each in (first, second)]
    added = enroll(SCORER, second, FORMS, apart[0])

    for part, name in ((LARGE, "embedding"), (SHIFTS, "shifts")):
        expected = 0.75 * apart[0][part][name] + 0.25 * apart[1][part][name]
        assert added[part][name] == pytest.approx(expected, abs=0.01)
