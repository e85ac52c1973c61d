"""Test normalization: a score in standard deviations above what strangers' models get."""

import numpy as np

from voxgate_models.arrays import Floats


def tnorm(scores: Floats, cohort_scores: Floats) -> Floats:
    """Normalize `scores` [models] by the same test's `cohort_scores` [cohort]."""
    normalized: Floats = (scores - cohort_scores.mean()) / np.maximum(cohort_scores.std(), 1e-6)
    return normalized
