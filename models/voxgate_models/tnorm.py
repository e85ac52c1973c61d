"""Test normalization: a score in standard deviations above what strangers' models get."""

import numpy as np

from voxgate_models.arrays import Floats


def cohort_statistics(cohort_scores: Floats, nearest: int | None = None) -> tuple[Floats, Floats]:
    """Mean and deviation over the last axis, of all the cohort or of its `nearest` members."""
    if nearest is not None and nearest < cohort_scores.shape[-1]:
        cohort_scores = np.partition(cohort_scores, -nearest, axis=-1)[..., -nearest:]
    return cohort_scores.mean(axis=-1), np.maximum(cohort_scores.std(axis=-1), 1e-6)


def tnorm(scores: Floats, cohort_scores: Floats, nearest: int | None = None) -> Floats:
    """Normalize `scores` [models] by the same test's `cohort_scores` [cohort]."""
    mean, deviation = cohort_statistics(cohort_scores, nearest)
    return (scores - mean) / deviation
