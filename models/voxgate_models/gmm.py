"""Diagonal Gaussian mixtures: training, MAP adaptation, and scoring many of them at once."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from voxgate_models.arrays import Arrays, Floats


@dataclass(frozen=True, eq=False)
class Mixture:
    """One mixture or, with a leading axis on any field, several of the same size."""

    weights: Floats  # [components]
    means: Floats  # [components, dimensions]
    variances: Floats  # [components, dimensions]

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Mixture:
        return cls(*(arrays[name].astype(np.float32) for name in ("weights", "means", "variances")))

    def coefficients(self) -> Floats:
        """Each component's weighted log density as a row to multiply by [x², x, 1]."""
        means, variances = np.broadcast_arrays(self.means, self.variances)
        spread = (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=-1)
        constant = np.log(self.weights) - spread / 2
        rows = [-0.5 / variances, means / variances, constant[..., None]]
        return np.concatenate(rows, axis=-1).astype(np.float32)


def fit_mixture(frames: Floats, components: int, seed: int = 0, iterations: int = 100) -> Mixture:
    # Imported here: it takes a second to load, and scoring never needs it.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    model = GaussianMixture(
        components, covariance_type="diag", reg_covar=1e-3, max_iter=iterations, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(frames.astype(np.float64))
    fitted = model.weights_, model.means_, model.covariances_
    return Mixture(*(values.astype(np.float32) for values in fitted))


def _terms(frames: Floats) -> Floats:
    return np.hstack([frames * frames, frames, np.ones((len(frames), 1))], dtype=np.float32)


def _component_scores(coefficients: Floats, terms: Floats) -> Floats:
    """Weighted log densities, shaped as `coefficients` with frames on its last axis."""
    product: Floats = coefficients.reshape(-1, terms.shape[1]) @ terms.T
    return product.reshape(*coefficients.shape[:-1], len(terms))


def _summed_over_components(scores: Floats) -> Floats:
    """In logs, from [models, components, frames] to [models, frames]. It overwrites `scores`."""
    best = scores.max(axis=1, keepdims=True)
    scores -= best
    # Components this far down add nothing, and their subnormal exponentials are slow.
    np.maximum(scores, -30, out=scores)
    likelihoods: Floats = np.log(np.exp(scores, out=scores).sum(axis=1)) + best[:, 0]
    return likelihoods


def frame_scores(coefficients: Floats, frames: Floats) -> Floats:
    """log G(x_t) of equation 1, [models, frames], for every model in one matrix product.

    `coefficients` is [models, components, 2 * dimensions + 1].
    """
    return _summed_over_components(_component_scores(coefficients, _terms(frames)))


def run_scores(coefficients: Iterable[Floats], frames: Floats, edges: Sequence[int]) -> Floats:
    """The summed `frame_scores`, [models, runs], where each run has `coefficients` of its own."""
    terms = _terms(frames)
    runs = zip(coefficients, pairwise(edges), strict=True)
    scores = [_component_scores(own, terms[start:stop]) for own, (start, stop) in runs]
    return np.add.reduceat(_summed_over_components(np.concatenate(scores, -1)), edges[:-1], axis=1)


def posteriors(coefficients: Floats, frames: Floats) -> Floats:
    """Each component's share of each frame, [components, frames], under one mixture."""
    scores = _component_scores(coefficients, _terms(frames))
    shares: Floats = np.exp(np.maximum(scores - scores.max(axis=0), -30))
    shares /= shares.sum(axis=0)
    return shares


def adapted_means(background: Mixture, counts: Floats, sums: Floats, relevance: float) -> Floats:
    """MAP means from posterior-weighted frame `counts` [components] and `sums` of frames."""
    means: Floats = (sums + relevance * background.means) / (counts[..., None] + relevance)
    return means
