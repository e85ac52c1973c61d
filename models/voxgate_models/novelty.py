"""How unlike the training speech a recording is.

Strangers who share an unfamiliar language, style or microphone sound alike, in ways that no
backend has learned to remove. A fusion that is told so can ask more of them.
"""

from dataclasses import dataclass

import numpy as np

from voxgate_models.arrays import Floats, Ints, unit

_RIDGE = 0.01


@dataclass(frozen=True, eq=False)
class Novelty:
    """Each matrix takes [1, values] to independent values of mean 0 and variance 1."""

    standardize_embedding: Floats
    standardize_profile: Floats
    corpus_directions: Floats  # [corpora, size]

    def __call__(self, embeddings: Floats, profiles: Floats) -> Floats:
        """[recordings, 3], from embeddings of unit length."""
        pairs = (embeddings, self.standardize_embedding), (profiles, self.standardize_profile)
        distances = [np.square(rows @ matrix[1:] + matrix[0]).sum(axis=1) for rows, matrix in pairs]
        nearest_corpus = (embeddings @ self.corpus_directions.T).max(axis=1)
        return np.stack([*np.log1p(distances), nearest_corpus], axis=1)


def _standardizing(rows: Floats, weights: Floats) -> Floats:
    variances, axes = np.linalg.eigh(np.cov(rows.T, aweights=weights))
    matrix = axes / np.sqrt(variances + _RIDGE * variances.mean())
    return np.vstack([-np.average(rows, axis=0, weights=weights) @ matrix, matrix], dtype="f4")


def fit_novelty(embeddings: Floats, profiles: Floats, corpora: Ints, weights: Floats) -> Novelty:
    centers = np.array([embeddings[corpora == each].mean(axis=0) for each in np.unique(corpora)])
    return Novelty(
        _standardizing(embeddings, weights),
        _standardizing(profiles, weights),
        unit(centers).astype("f4"),
    )
