"""Detection metrics, as pure functions of target and impostor scores. Rates are fractions."""

import math
from typing import NamedTuple

import numpy as np

from voxgate_models.arrays import Floats, Ints

# The operating point of NIST's and VoxCeleb's evaluations, with both costs 1.
TARGET_PRIOR = 0.01


class Curve(NamedTuple):
    """Error rates as the threshold rises, from accepting everything to accepting nothing."""

    far: Floats
    frr: Floats

    def eer(self) -> float:
        """Where the curve, drawn with straight lines, crosses FAR = FRR."""
        gap = self.frr - self.far
        after = int(np.argmax(gap >= 0))
        share = gap[after - 1] / (gap[after - 1] - gap[after])
        return float(self.frr[after - 1] + share * (self.frr[after] - self.frr[after - 1]))

    def min_dcf(self, prior: float = TARGET_PRIOR) -> float:
        return float(np.min(_cost(self.far, self.frr, prior)))

    def frr_at(self, far: float) -> float:
        """The lowest FRR of any threshold whose FAR is at most `far`."""
        return float(self.frr[np.argmax(self.far <= far)])


class Ranking(NamedTuple):
    """Each score's rank among the target scores, so that a resample needs no new sort.

    Odd ranks are the distinct target scores, and even ranks the gaps around them.
    """

    targets: Ints
    impostors: Ints
    size: int

    def curve(
        self, target_weights: Floats | None = None, impostor_weights: Floats | None = None
    ) -> Curve:
        frr = _share_below(self.targets, target_weights, self.size)
        return Curve(1 - _share_below(self.impostors, impostor_weights, self.size), frr)


def rank(targets: Floats, impostors: Floats) -> Ranking:
    distinct = np.unique(targets)

    def ranks(scores: Floats) -> Ints:
        return distinct.searchsorted(scores, "left") + distinct.searchsorted(scores, "right")

    return Ranking(ranks(targets), ranks(impostors), 2 * len(distinct) + 1)


def curve(targets: Floats, impostors: Floats) -> Curve:
    """The detection error trade-off. Both arrays must hold a score."""
    return rank(targets, impostors).curve()


def eer(targets: Floats, impostors: Floats) -> float:
    return curve(targets, impostors).eer()


def min_dcf(targets: Floats, impostors: Floats, prior: float = TARGET_PRIOR) -> float:
    """The lowest normalized detection cost of any threshold; 1 is no better than guessing."""
    return curve(targets, impostors).min_dcf(prior)


def actual_dcf(targets: Floats, impostors: Floats, prior: float = TARGET_PRIOR) -> float:
    """The normalized cost of Bayes decisions, reading scores as natural log-likelihood ratios."""
    threshold = math.log((1 - prior) / prior)
    far, frr = np.mean(impostors >= threshold), np.mean(targets < threshold)
    return float(_cost(np.asarray(far), np.asarray(frr), prior))


def cllr(targets: Floats, impostors: Floats) -> float:
    """The cost in bits of natural log-likelihood ratios; 0 is perfect and 1 says nothing."""
    nats = np.mean(np.logaddexp(0, -targets)) + np.mean(np.logaddexp(0, impostors))
    return float(nats / (2 * math.log(2)))


def _cost(far: Floats, frr: Floats, prior: float) -> Floats:
    return (prior * frr + (1 - prior) * far) / min(prior, 1 - prior)


def _share_below(ranks: Ints, weights: Floats | None, size: int) -> Floats:
    below = np.concatenate([[0.0], np.cumsum(np.bincount(ranks, weights, size))])
    shares: Floats = below / below[-1]
    return shares
