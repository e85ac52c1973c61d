"""The figures of a replay: overall, by tag and by sex."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from voxgate_models.arrays import Ints, Mask
from voxgate_tools.evaluation import metrics
from voxgate_tools.evaluation.bootstrap import interval, trial_weights
from voxgate_tools.evaluation.scores import ACCEPT, UNDECIDED, Scores

# A tag with more values than this names tests, not conditions.
MAX_TAG_VALUES = 100

type Interval = tuple[float, float]


@dataclass(frozen=True)
class Figures:
    """A figure is None where its trials are missing, as impostors are from a live run."""

    target_trials: int
    impostor_trials: int
    unscored_trials: int
    eer_percent: float | None
    eer_interval: Interval | None
    min_dcf: float | None
    actual_dcf: float | None
    cllr: float | None
    false_accepts: int
    far_percent: float | None
    far_interval: Interval | None
    false_rejects: int
    undecided_targets: int
    frr_percent: float | None
    frr_interval: Interval | None
    median_seconds_to_accept: float | None
    identification_tests: int
    identification_errors: int
    identification_error_percent: float | None


@dataclass(frozen=True)
class Summary:
    overall: Figures
    by_tag: dict[str, dict[str, Figures]]
    by_sex: dict[str, Figures]

    def rows(self, most_values: int = MAX_TAG_VALUES) -> Iterator[tuple[str, Figures]]:
        """Labelled figures, without the tags that have more values or only repeat `overall`."""
        yield "all", self.overall
        for key, values in (*self.by_tag.items(), ("sex", self.by_sex)):
            for value, figures in values.items():
                if len(values) <= most_values and figures != self.overall:
                    yield f"{key}={value}", figures


def summarize(scores: Scores, *, calibrated: bool = True) -> Summary:
    """Cllr and actual DCF are only given for `calibrated` scores: log-likelihood ratios."""
    measure = _Measure(scores, calibrated)
    return Summary(
        measure(np.ones(len(scores.raw), bool)),
        {
            key: {value: measure(chosen) for value, chosen in trials_by_tag(scores, key)}
            for key, values in tag_values(scores).items()
            if len(values) <= MAX_TAG_VALUES
        },
        {label: measure(chosen) for label, chosen in _trials_by_sex(scores) if chosen.any()},
    )


def tag_values(scores: Scores) -> dict[str, list[str]]:
    """Each tag's values, with numbers in numeric order."""
    values: dict[str, set[str]] = {}
    for test in scores.protocol.tests:
        for key, value in test.tags.items():
            values.setdefault(key, set()).add(value)
    return {key: sorted(found, key=_numeric_first) for key, found in values.items()}


def trials_by_tag(scores: Scores, key: str) -> Iterator[tuple[str, Mask]]:
    of_test = np.array([test.tags.get(key, "") for test in scores.protocol.tests])
    for value in tag_values(scores).get(key, []):
        chosen = (of_test == value)[scores.trials.test]
        if chosen.any():
            yield value, chosen


def _numeric_first(value: str) -> tuple[float, str]:
    try:
        return float(value), value
    except ValueError:
        return np.inf, value


def _trials_by_sex(scores: Scores) -> Iterator[tuple[str, Mask]]:
    """By the sex of the claimed speaker; and `same`, which leaves out the easy mixed pairs."""
    protocol, trials = scores.protocol, scores.trials
    claimed = np.array([model.clips[0].sex or "?" for model in protocol.models])[trials.model]
    speaking = np.array([test.speech.sex or "?" for test in protocol.tests])[trials.test]
    yield "f", claimed == "f"
    yield "m", claimed == "m"
    if not trials.target.all():
        yield "same", (claimed == speaking) & (claimed != "?")


class _Measure:
    """Computes the figures of any subset of one run's trials."""

    def __init__(self, scores: Scores, calibrated: bool) -> None:
        self._scores = scores
        self._calibrated = calibrated
        self._score = scores.score
        self._accepted = scores.outcome == ACCEPT
        model_speakers, test_speakers = scores.protocol.speaker_numbers
        self._claimed = model_speakers[scores.trials.model]
        self._speaking = test_speakers[scores.trials.test]
        self._misidentified = _misidentified(scores)

    def __call__(self, chosen: Mask) -> Figures:
        scores = self._scores
        true = np.flatnonzero(chosen & scores.trials.target)
        false = np.flatnonzero(chosen & ~scores.trials.target)
        sides = self._score[true], self._score[false]
        ranking = metrics.rank(*sides) if len(true) and len(false) else None
        are_ratios = ranking is not None and self._calibrated
        eer_interval, far_interval, frr_interval = self._intervals(true, false, ranking)
        accept_seconds = scores.seconds[true[self._accepted[true]]]
        false_accepts = int(self._accepted[false].sum())
        false_rejects = len(true) - len(accept_seconds)
        wrong = [] if self._misidentified is None else self._misidentified[true].tolist()
        return Figures(
            target_trials=len(true),
            impostor_trials=len(false),
            unscored_trials=int(np.sum(chosen & ~scores.scored)),
            eer_percent=100 * ranking.curve().eer() if ranking else None,
            eer_interval=eer_interval,
            min_dcf=ranking.curve().min_dcf() if ranking else None,
            actual_dcf=metrics.actual_dcf(*sides) if are_ratios else None,
            cllr=metrics.cllr(*sides) if are_ratios else None,
            false_accepts=false_accepts,
            far_percent=_percent(false_accepts, len(false)),
            far_interval=far_interval,
            false_rejects=false_rejects,
            undecided_targets=int(np.sum(scores.outcome[true] == UNDECIDED)),
            frr_percent=_percent(false_rejects, len(true)),
            frr_interval=frr_interval,
            median_seconds_to_accept=(
                float(np.median(accept_seconds)) if len(accept_seconds) else None
            ),
            identification_tests=len(wrong),
            identification_errors=sum(wrong),
            identification_error_percent=_percent(sum(wrong), len(wrong)),
        )

    def _intervals(
        self, true: Ints, false: Ints, ranking: metrics.Ranking | None
    ) -> list[Interval | None]:
        """Of EER, FAR and FRR, in percent."""
        eers, fars, frrs = [], [], []
        missed = np.flatnonzero(~self._accepted[true])
        let_in = np.flatnonzero(self._accepted[false])
        for targets, impostors in trial_weights(
            self._speaking[true], self._claimed[false], self._speaking[false]
        ):
            target_total, impostor_total = targets.sum(), impostors.sum()
            if target_total:
                frrs.append(float(100 * targets[missed].sum() / target_total))
            if impostor_total:
                fars.append(float(100 * impostors[let_in].sum() / impostor_total))
            if ranking and target_total and impostor_total:
                eers.append(100 * ranking.curve(targets, impostors).eer())
        return [interval(eers), interval(fars), interval(frrs)]


def _misidentified(scores: Scores) -> Mask | None:
    """Per trial, whether some impostor's model scored as high on its test. Needs every pair."""
    trials = scores.trials
    if scores.protocol.listed is not None or trials.target.all():
        return None
    score = np.where(scores.scored, scores.raw, -np.inf)
    best_other = np.full(len(scores.protocol.tests), -np.inf)
    np.maximum.at(best_other, trials.test[~trials.target], score[~trials.target])
    outscored: Mask = score <= best_other[trials.test]
    return outscored


def _percent(count: int, total: int) -> float | None:
    return 100 * count / total if total else None
