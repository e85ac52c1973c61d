"""Fitting a calibration to development trials."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from voxgate_models.arrays import Floats, Ints, Mask
from voxgate_models.calibration import Calibration, Evidence, Fusion, with_ones

_FARS = np.array([1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1])
USUAL_FAR = 1e-3
_ROUNDS = 4
# Nats between the weights of two groups. More would spend the margin that new corpora need.
_MOST_EMPHASIS = 2
_WEIGHT_DECAY = 2e-5  # for trials that weigh 1 in all
_EVENTS_NEEDED = 8  # false accepts behind a threshold that counts as measured
_CONFIDENCE_DEVIATIONS = 1.28
_LOST_TO_EARLY_REJECTS = 0.002
_MOST_FITTED_ROWS = 200_000
# No false accept among n trials puts the rate under 3/n, with 95% confidence.
RULE_OF_THREE = 3


@dataclass(frozen=True, eq=False)
class Observations:
    """Development trials, one row per look. The rows of a trial are adjacent and in order."""

    evidence: Evidence
    is_target: Mask
    trial: Ints
    group: Ints  # the false-accept rate has to hold in each group separately
    recurrence: float = 1  # the same few voices, met this many times as often, prove less

    @classmethod
    def joined(cls, pieces: Sequence[Observations]) -> Observations:
        offsets = np.cumsum([0] + [piece.trial.max() + 1 for piece in pieces[:-1]])
        return cls(
            Evidence(
                np.concatenate([piece.evidence.scores for piece in pieces]),
                np.concatenate([piece.evidence.conditions for piece in pieces]),
                np.concatenate([piece.evidence.allowances for piece in pieces]),
            ),
            np.concatenate([piece.is_target for piece in pieces]),
            np.concatenate([p.trial + offset for p, offset in zip(pieces, offsets, strict=True)]),
            np.concatenate([piece.group for piece in pieces]),
        )

    @property
    def first_rows(self) -> Ints:
        return np.flatnonzero(np.diff(self.trial, prepend=-1))


def fit_fusion(seen: Observations, seed: int = 0, prior: float = 0.005) -> Fusion:
    """Logistic regression, at a `prior` near where we decide.

    One threshold has to hold in every group. So the impostors of the groups that need the highest
    one count for more in the next round, until the fusion itself asks more in those conditions.
    """
    rng = np.random.default_rng(seed)
    # The fit turns on the impostors who score well, so it is the others that are thinned out.
    share, likeness = _MOST_FITTED_ROWS / len(seen.trial) / 2, seen.evidence.scores[:, 0]
    near = likeness >= np.quantile(likeness, max(0, 1 - share))
    chance = np.where(seen.is_target | near, 1, min(1, share))
    rows = np.flatnonzero(rng.random(len(chance)) < chance)
    is_target = seen.is_target[rows]
    _, cell, sizes = np.unique(2 * seen.group + seen.is_target, False, True, True)
    even_weight = (1 / sizes[cell] / chance)[rows]

    lowest, highest = np.quantile(seen.evidence.conditions[rows], [0.002, 0.998], axis=0)
    scores, from_scores = _whitened(seen.evidence.scores[rows])
    conditions, from_conditions = _whitened(seen.evidence.conditions[rows].clip(lowest, highest))
    terms = (scores[:, :, None] * conditions[:, None, :]).reshape(len(rows), -1)[:, 1:]
    model = LogisticRegression(
        alpha=_WEIGHT_DECAY, solver="newton-cholesky", tol=1e-5, warm_start=True
    )
    emphasis = np.zeros(seen.group.max() + 1)
    for _ in range(_ROUNDS):
        weight = even_weight * np.where(is_target, 1, np.exp(emphasis[seen.group[rows]]))
        weight *= np.where(
            is_target, prior / weight[is_target].sum(), (1 - prior) / weight[~is_target].sum()
        )
        model.fit(terms, is_target, sample_weight=weight)
        offset = model.intercept_[0] - np.log(prior / (1 - prior))
        weights = np.append(offset, model.coef_[0]).reshape(scores.shape[1], conditions.shape[1])
        fusion = Fusion(from_scores @ weights @ from_conditions.T, lowest, highest)
        emphasis += _needed_thresholds(fusion(seen.evidence), seen, np.array([USUAL_FAR]))[:, 0]
        emphasis = (emphasis - emphasis.max()).clip(min=-_MOST_EMPHASIS)
    return fusion


def _whitened(columns: Floats) -> tuple[Floats, Floats]:
    """[1, standardized columns], and the matrix that takes [1, columns] there."""
    columns = columns.astype(np.float64)
    scale = 1 / np.maximum(columns.std(axis=0), 1e-6)
    matrix = np.diag(np.append(1, scale))
    matrix[0, 1:] = -columns.mean(axis=0) * scale
    return with_ones(columns) @ matrix, matrix


def lowest_measurable_far(seen: Observations) -> float:
    """The lowest rate that the largest group has enough impostor trials for."""
    first = seen.first_rows
    impostors = np.bincount(seen.group[first][~seen.is_target[first]], minlength=1)
    return _EVENTS_NEEDED / max(1, int(impostors.max()))


def _needed_thresholds(ratios: Floats, seen: Observations, fars: Floats) -> Floats:
    """[groups, rates]: what holds each rate in each group, over all looks of a trial."""
    first = seen.first_rows
    best, is_target = np.maximum.reduceat(ratios, first), seen.is_target[first]
    thresholds, group = np.full((seen.group.max() + 1, len(fars)), -np.inf), seen.group[first]
    for each in np.unique(group[~is_target]):
        impostors = best[~is_target & (group == each)]
        measurable = fars.clip(min(0.5, _EVENTS_NEEDED / len(impostors)))
        # So few of the trials may pass that the true rate is no higher, with 90% confidence.
        expected = measurable * len(impostors)
        margin = _CONFIDENCE_DEVIATIONS * np.sqrt(expected * seen.recurrence)
        allowed = np.maximum(0, expected - margin)
        measured = np.quantile(impostors, 1 - allowed / len(impostors))
        thresholds[each] = measured + np.log(measurable / fars)
    return thresholds


def fit_thresholds(fusion: Fusion, seen: Observations, less: Floats | float = 0) -> Calibration:
    """For each rate, the threshold that holds it in every group, with `less` taken off each row."""
    ratios, first = fusion(seen.evidence) - less, seen.first_rows
    best, worst = np.maximum.reduceat(ratios, first), np.minimum.reduceat(ratios, first)
    is_target = seen.is_target[first]
    fars = np.unique(_FARS.clip(min(0.1, lowest_measurable_far(seen))))
    thresholds = _needed_thresholds(ratios, seen, fars).max(axis=0)
    thresholds = np.maximum.accumulate(thresholds[::-1])[::-1]
    # No rate justifies accepting a voice that is likelier a stranger's.
    thresholds = thresholds.clip(min=0)
    recovering = worst[is_target & (best >= min(thresholds[-1], best[is_target].max()))]
    reject_at = min(float(np.quantile(recovering, _LOST_TO_EARLY_REJECTS)), -1.0)
    return Calibration(fusion, fars, thresholds, reject_at)


def covered_nats(calibration: Calibration, strangers: Callable[[float], Floats]) -> float:
    """How much of an allowance for distortion the threshold can do without.

    `strangers` gives their scores at distorting sites, with the allowance lowered by that much.
    """

    def holds(nats: float) -> bool:
        accepted = strangers(nats) >= calibration.accept_at(USUAL_FAR)
        return bool(accepted.sum() + RULE_OF_THREE <= USUAL_FAR * len(accepted))

    return max(filter(holds, np.arange(0, 3, 0.05).tolist()), default=0.0)


def fit_calibration(seen: Observations, seed: int = 0) -> Calibration:
    return fit_thresholds(fit_fusion(seen, seed), seen)
