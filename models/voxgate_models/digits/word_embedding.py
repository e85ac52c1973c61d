"""A speaker's embedding, made to suit a prompt.

The embedding of a few digits differs from that of long speech, and leans toward the digits said.
So an enrollment is embedded as many strings of a prompt's length, and a regression over those
finds how far each digit shifts this speaker's embedding.
"""

from collections.abc import Sequence

import numpy as np

from voxgate_models import acoustics
from voxgate_models.arrays import Arrays, Floats
from voxgate_models.digits.spoken import Spoken, Word
from voxgate_models.embedding import LARGE, EmbeddingScorer

SHIFTS = "word-shifts"  # the part of a voiceprint that holds them

_STRING_WORDS = 4
_FEWEST_STRINGS, _MOST_STRINGS = 20, 60
_RIDGE_PER_STRING = 0.04


def _shares(words: Sequence[Word], forms: int) -> Floats:
    """How much of the speech each way of saying a digit takes up, [forms]."""
    frames = np.bincount([w.form for w in words], [len(w.banks) for w in words], forms)
    shares: Floats = (frames / frames.sum()).astype(np.float32)
    return shares


def _strings(words: Sequence[Word]) -> list[list[Word]]:
    """The words dealt out at random, about twice each. The same words give the same strings."""
    count = min(max(len(words) // 2, _FEWEST_STRINGS), _MOST_STRINGS)
    rng, wanted = np.random.default_rng(0), count * _STRING_WORDS
    order = np.concatenate([rng.permutation(len(words)) for _ in range(0, wanted, len(words))])
    return [[words[index] for index in row] for row in order[:wanted].reshape(count, -1).tolist()]


def enroll(
    scorer: EmbeddingScorer, spoken: Spoken, forms: int, earlier: dict[str, Arrays]
) -> dict[str, Arrays]:
    """The scorer's part and `SHIFTS`, added to the `earlier` parts if there are any."""
    strings = _strings(spoken.words)
    heard = (np.concatenate([word.banks for word in string]) for string in strings)
    embeddings = np.array([scorer.enroll(banks)["embedding"] for banks in heard])
    shares = np.array([_shares(string, forms) for string in strings])
    usual = shares.mean(axis=0)
    shares -= usual
    ridge = _RIDGE_PER_STRING * len(strings) * np.eye(forms, dtype=np.float32)
    slopes = np.linalg.solve(shares.T @ shares + ridge, shares.T @ embeddings)
    part: Arrays = {
        **acoustics.describe(acoustics.levelled(spoken.banks)),
        "embedding": embeddings.mean(axis=0),
        "shifts": slopes - usual @ slopes,
    }
    if earlier:
        shifts = earlier.get(SHIFTS, {"shifts": np.zeros_like(slopes)})
        part = acoustics.averaged(part, {**earlier[LARGE], **shifts})
    own = dict(part)
    return {SHIFTS: {"shifts": own.pop("shifts").astype(np.float16)}, LARGE: own}


def as_if_saying(words: Sequence[Word], part: Arrays, shifts: Floats) -> Arrays:
    """`part` with the embedding that its speaker would get for these words."""
    return {**part, "embedding": part["embedding"] + _shares(words, len(shifts)) @ shifts}
