"""The `lite` scorer: a background model, MAP-adapted to each speaker, with selection and T-norm."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxgate_models import gmm
from voxgate_models.archive import fingerprint
from voxgate_models.arrays import Arrays, Floats
from voxgate_models.calibration import Evidence
from voxgate_models.frame_scores import FrameScores
from voxgate_models.frames import cepstra
from voxgate_models.selection import Selection, selected_mean
from voxgate_models.tnorm import tnorm

RELEVANCE = 8.0


def features(banks: Floats) -> Floats:
    return cepstra(banks, 1, 29)


def statistics(background: gmm.Mixture, banks: Floats) -> Arrays:
    frames = features(banks)
    shares = gmm.posteriors(background.coefficients(), frames)
    return {"counts": shares.sum(axis=1), "sums": shares @ frames}


class AdaptedGmmScorer:
    name = "adapted-gmm"

    def __init__(
        self, background: Arrays, cohort: Arrays, selection: Selection, selection_level: float
    ) -> None:
        self.extractor = fingerprint(background)
        self._background = gmm.Mixture.from_arrays(background)
        self._cohort = [
            {"counts": counts, "sums": sums}
            for counts, sums in zip(cohort["counts"], cohort["sums"], strict=True)
        ]
        self._references = np.concatenate(
            [self._coefficients(self._cohort), self._background.coefficients()[None]]
        )
        self._selection = selection, selection_level

    def enroll(self, banks: Floats, earlier: Arrays | None = None) -> Arrays:
        part = statistics(self._background, banks)
        return part if earlier is None else {name: part[name] + earlier[name] for name in part}

    def tally(self) -> "AdaptedGmmTally":
        buffer = FrameScores(features, self._coefficients, self._references)
        return AdaptedGmmTally(buffer, *self._selection)

    def decoy(self, rng: np.random.Generator) -> Arrays:
        return self._cohort[rng.integers(len(self._cohort))]

    def _coefficients(self, parts: Sequence[Arrays]) -> Floats:
        counts, sums = (np.stack([part[name] for part in parts]) for name in ("counts", "sums"))
        means = gmm.adapted_means(self._background, counts, sums, RELEVANCE)
        return gmm.Mixture(
            self._background.weights, means, self._background.variances
        ).coefficients()


@dataclass(frozen=True)
class AdaptedGmmTally:
    buffer: FrameScores
    selection: Selection
    selection_level: float

    def evidence(self, banks: Floats, parts: Sequence[Arrays]) -> Evidence:
        likelihoods = self.buffer.update(banks, parts)
        ratios = likelihoods[:-1] - likelihoods[-1]
        both = selected_mean(ratios, self.selection, self.selection_level), ratios.mean(axis=1)
        scores = [tnorm(each[: len(parts)], each[len(parts) :]) for each in both]
        return Evidence(np.stack(scores, axis=1), np.full((len(parts), 1), np.log(len(banks))))
