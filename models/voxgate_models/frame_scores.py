"""Running frame scores of one stream, for the claimed models and the cohort alike."""

from collections.abc import Callable, Sequence

import numpy as np

from voxgate_models import gmm
from voxgate_models.arrays import Arrays, Floats
from voxgate_models.scorer import same_parts, stack

# Component scores per matrix product: about a megabyte, which stays in the processor's cache.
_PRODUCT_SIZE = 250_000


class FrameScores:
    """Scores each frame once. Selection then looks at the whole buffer, at every check."""

    def __init__(
        self,
        features: Callable[[Floats], Floats],
        coefficients: Callable[[Arrays], Floats],
        cohort: Floats,
        stride: int = 1,
    ) -> None:
        self._features = features
        self._coefficients = coefficients
        self._cohort = cohort
        self._stride = stride
        self._parts: Sequence[Arrays] = ()
        self._own = cohort[:0]
        self._scores = np.empty((len(cohort), 0), np.float32)

    def update(self, banks: Floats, parts: Sequence[Arrays]) -> Floats:
        """Log likelihoods [the parts' models and then the cohort's, frames] of `banks`."""
        if not same_parts(parts, self._parts):
            self._parts, self._own = parts, self._coefficients(stack(parts))
            self._scores = np.empty((len(self._own) + len(self._cohort), 0), np.float32)
        new = self._features(banks[self._scores.shape[1] * self._stride :: self._stride])
        # Stacked per check, so that no stream holds a copy of the cohort.
        models = np.concatenate([self._own, self._cohort])
        step = max(32, _PRODUCT_SIZE // (models.shape[0] * models.shape[1]))
        blocks = [gmm.frame_scores(models, new[at : at + step]) for at in range(0, len(new), step)]
        self._scores = np.hstack([self._scores, *blocks])
        return self._scores
