"""Confidence intervals from resampling speakers, whose trials are not independent."""

from collections.abc import Iterator

import numpy as np

from voxgate_models.arrays import Floats, Ints

RESAMPLES = 500
CONFIDENCE_PERCENT = 95


def trial_weights(
    target_speakers: Ints, claimed: Ints, impostors: Ints, seed: int = 0
) -> Iterator[tuple[Floats, Floats]]:
    """How often each target trial and each impostor trial occurs in each resample.

    Speakers are drawn with replacement. A target trial counts as often as its speaker was drawn,
    and an impostor trial as the product for its two speakers.
    """
    speakers = np.unique(np.concatenate([target_speakers, claimed, impostors]))
    random = np.random.default_rng(seed)
    draws = np.zeros(speakers[-1] + 1)
    for _ in range(RESAMPLES):
        picks = random.integers(len(speakers), size=len(speakers))
        draws[speakers] = np.bincount(picks, minlength=len(speakers))
        yield draws[target_speakers], draws[claimed] * draws[impostors]


def interval(estimates: list[float]) -> tuple[float, float] | None:
    """The central interval of the resamples' estimates, if there are any."""
    if not estimates:
        return None
    tail = (100 - CONFIDENCE_PERCENT) / 2
    low, high = np.percentile(estimates, [tail, 100 - tail])
    return float(low), float(high)
