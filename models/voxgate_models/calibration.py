"""From raw scores to log-likelihood ratios, and from a false-accept rate to a threshold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from voxgate_models.arrays import Arrays, Floats


def unprompted(model: int) -> bool:
    """Where nothing was prompted, any words will do."""
    return True


@dataclass(frozen=True, eq=False)
class Evidence:
    """What one look at a stream says about each of several voiceprints."""

    scores: Floats  # [models, scores]: how alike the voices are
    conditions: Floats  # [models, conditions]: length, noise, bandwidth... of both sides
    allowance: Floats | float = 0  # [models]: the nats that distortion on both sides may have added
    # Whether the words pass for the prompt, given how that model's speaker says them. Costly.
    words_right: Callable[[int], bool] = unprompted
    discount: Floats | float = 0  # [models]: the nats that a passphrase may have added

    @property
    def allowances(self) -> Floats:
        """[models], also where no scorer gave one."""
        return self.allowance + np.zeros(len(self.scores))

    @classmethod
    def joined(cls, pieces: Sequence[Evidence]) -> Evidence:
        """The columns of several scorers, side by side."""
        scores = np.hstack([piece.scores for piece in pieces])
        conditions = np.hstack([piece.conditions for piece in pieces])
        return cls(scores, conditions, sum(piece.allowance for piece in pieces))


def with_ones(columns: Floats) -> Floats:
    return np.hstack([np.ones((len(columns), 1), columns.dtype), columns])


@dataclass(frozen=True, eq=False)
class Fusion:
    """A weighted sum of scores whose weights and offset are linear in the conditions."""

    weights: Floats  # [1 + scores, 1 + conditions]
    # Conditions are held to the range that was fitted, so that an odd one earns no bonus.
    lowest: Floats
    highest: Floats

    def __call__(self, evidence: Evidence) -> Floats:
        """Natural-log likelihood ratios, [models]."""
        conditions = with_ones(evidence.conditions.clip(self.lowest, self.highest))
        ratios: Floats = (with_ones(evidence.scores) @ self.weights * conditions).sum(axis=1)
        return ratios

    def rescaled(self, scale: float, offset: float) -> Fusion:
        weights = scale * self.weights
        weights[0, 0] += offset
        return replace(self, weights=weights)


@dataclass(frozen=True, eq=False)
class Calibration:
    fusion: Fusion
    fars: Floats  # rising false-accept rates
    thresholds: Floats  # what an impostor's best look exceeds at each of those rates
    reject_at: float  # a true speaker hardly ever recovers from a ratio below this

    def accept_at(self, far: float) -> float:
        """The threshold for a whole attempt, with all its looks."""
        measured = float(np.interp(np.log(far), np.log(self.fars), self.thresholds))
        # Beyond the data: impostors exceed a likelihood ratio k times higher at most 1/k as often.
        return measured + max(0.0, float(np.log(self.fars[0] / far)))

    def to_arrays(self) -> Arrays:
        own = {"fars": self.fars, "thresholds": self.thresholds, "reject_at": self.reject_at}
        return {name: np.asarray(value) for name, value in (own | vars(self.fusion)).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Calibration:
        fusion = Fusion(*(arrays[field.name] for field in fields(Fusion)))
        return cls(fusion, arrays["fars"], arrays["thresholds"], float(arrays["reject_at"]))
