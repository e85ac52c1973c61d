"""The score-selection paper's scorer: one GMM per speaker, trained from nothing, with T-norm."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxgate_models.arrays import Arrays, Floats
from voxgate_models.calibration import Evidence
from voxgate_models.frame_scores import FrameScores
from voxgate_models.frames import FilterBank, cepstra
from voxgate_models.gmm import Mixture, fit_mixture
from voxgate_models.selection import Selection, selected_mean
from voxgate_models.tnorm import tnorm

PAPER_BANKS = FilterBank(bands=26, window_samples=320)
COMPONENTS = 32


def mfccs(banks: Floats) -> Floats:
    """c1 to c13. The paper gives only their number; leaving c0 out leaves out the level."""
    return cepstra(banks, 1, 13)


def fit_speaker(banks: Floats) -> Arrays:
    return vars(fit_mixture(mfccs(banks), COMPONENTS))


def _coefficients(parts: Arrays) -> Floats:
    return Mixture.from_arrays(parts).coefficients()


class SpeakerGmmScorer:
    name = "speaker-gmm"
    extractor = "mfcc-13"

    def __init__(self, cohort: Arrays, selection: Selection, selection_level: float) -> None:
        self._cohort = cohort
        self._cohort_coefficients = _coefficients(cohort)
        self._selection = selection, selection_level

    def enroll(self, banks: Floats, earlier: Arrays | None = None) -> Arrays:
        if earlier is not None:
            raise ValueError("the paper's models are trained once; enroll again with replace")
        return fit_speaker(banks)

    def tally(self) -> SpeakerGmmTally:
        buffer = FrameScores(mfccs, _coefficients, self._cohort_coefficients)
        return SpeakerGmmTally(buffer, *self._selection)

    def decoy(self, rng: np.random.Generator) -> Arrays:
        member = rng.integers(len(self._cohort_coefficients))
        return {name: values[member] for name, values in self._cohort.items()}


@dataclass(frozen=True)
class SpeakerGmmTally:
    buffer: FrameScores
    selection: Selection
    selection_level: float

    def evidence(self, banks: Floats, parts: Sequence[Arrays]) -> Evidence:
        frame_scores = self.buffer.update(banks, parts)
        scores = selected_mean(frame_scores, self.selection, self.selection_level)
        normalized = tnorm(scores[: len(parts)], scores[len(parts) :])
        return Evidence(normalized[:, None], np.empty((len(parts), 0), np.float32))
