"""The sequential policy: what a score means at one look."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxgate_daemon.scoring.system import Look, System
from voxgate_models.arrays import Floats
from voxgate_models.calibration import Calibration, Evidence
from voxgate_models.pack import Pack

# About the fastest that a score moves as speech grows by a factor of e.
_NATS_PER_E_FOLD = 3.5
_LONGEST_WAIT = 2.8  # times the speech so far
# No later look makes up for the final one, so it is skipped only past what chance can add.
_MOST_NATS_BY_CHANCE = 7.0  # for one such factor; it grows as the root of their number


@dataclass(frozen=True)
class Policy:
    accept_at: float
    reject_at: float
    # At the last look, a score below this is likelier to be a stranger's.
    even_at: float = 0.0

    def decide(
        self, score: float | None, look: Look, words_right: bool = True
    ) -> tuple[str, str] | None:
        """The outcome and its reason, or None to keep listening."""
        if look.words_right is False or not words_right:
            return "reject", "wrong_words"
        if score is None or not look.voiced:
            return ("undecided", look.problem or "too_short") if look.final else None
        if not math.isfinite(score):
            return "undecided", "bad_audio"
        if score >= self.accept_at:
            return "accept", "match"
        if score <= self.reject_at:
            return "reject", "mismatch"
        if not look.final:
            return None
        if self is UNCALIBRATED:
            return "undecided", "uncalibrated"
        if score < self.even_at:
            return "reject", "mismatch"
        return "undecided", look.problem or "inconclusive"

    def is_worth_a_look(self, score: float, growth: float, final: bool) -> bool:
        """Whether `score` may have reached a threshold, the speech having grown that many times."""
        if self is UNCALIBRATED:
            return True
        e_folds = math.log(growth)
        if final:
            return self.accept_at - score <= _MOST_NATS_BY_CHANCE * math.sqrt(e_folds)
        gap = min(self.accept_at - score, score - self.reject_at)
        return gap <= _NATS_PER_E_FOLD * e_folds or growth >= _LONGEST_WAIT


UNCALIBRATED = Policy(accept_at=math.inf, reject_at=-math.inf)


def calibration_in(pack: Pack, recipe: str) -> Calibration | None:
    arrays = pack.sections.get(f"calibration/{recipe}")
    return Calibration.from_arrays(arrays) if arrays else None


def with_calibration(pack: Pack, recipe: str, calibration: Calibration) -> Pack:
    return pack.updated(Pack({f"calibration/{recipe}": calibration.to_arrays()}))


@dataclass(frozen=True, eq=False)
class CalibratedSystem:
    """A system with its calibration. Without one it gives raw scores, and never decides."""

    system: System
    calibration: Calibration | None
    target_far: float

    def scores(self, evidence: Evidence) -> Floats:
        if self.calibration is None:
            return np.asarray(evidence.scores[:, 0])
        return self.calibration.fusion(evidence) - evidence.allowance - evidence.discount

    def policy(self, speakers: int = 1) -> Policy:
        """A stranger gets a chance against each of the `speakers`, so they share the rate."""
        if self.calibration is None:
            return UNCALIBRATED
        accept_at = self.calibration.accept_at(self.target_far / speakers)
        return Policy(accept_at, self.calibration.reject_at, even_at=math.log(speakers))

    @cached_property
    def verification_policy(self) -> Policy:
        return self.policy()
