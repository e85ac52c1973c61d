"""The projection-model paper's Tables 2 to 5 and its storage comparison, on one protocol."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from voxgate_daemon.digits import sections
from voxgate_daemon.scoring.preset import Preset
from voxgate_daemon.scoring.scorers import section
from voxgate_models.arrays import Floats, Mask
from voxgate_models.digits import projection, triphone_gmm
from voxgate_models.digits.acoustics import BANKS
from voxgate_models.digits.hmms import PhoneHmms
from voxgate_models.digits.lexicon import DIGITS
from voxgate_models.digits.library import Library
from voxgate_models.digits.spoken import Phone
from voxgate_models.pack import Pack
from voxgate_tools.digits import paper
from voxgate_tools.evaluation.exhibits import Table
from voxgate_tools.evaluation.metrics import eer
from voxgate_tools.evaluation.protocol import Model, Protocol
from voxgate_tools.evaluation.speech import Speech

TAKES = (1, 2, 5, None)  # None is all that there are
_TAKES_HEADER = ("1 take", "2 takes", "5 takes", "all takes")
_UNSCORED = -1e30
_BESIDE = "The paper's figure, on Gandalf, is in brackets; its handsets are favorite and other."


def _phones(hmms: PhoneHmms, protocol: Protocol, speech: Speech) -> Sequence[Phone]:
    words = speech.words
    readable = words and set(words) <= set(DIGITS)
    reading = hmms.read(protocol.audio(speech), words) if readable else None
    return reading.spoken.phones if reading else []


def _enrollments(hmms: PhoneHmms, protocol: Protocol, model: Model) -> Iterator[list[Phone]]:
    """For each of `TAKES`, the phones of the clips that bring a digit up to that many takes."""
    said: Counter[str] = Counter()
    clips = []
    for clip in model.clips:
        said.update(clip.words)
        rarest = min((said[word] for word in clip.words), default=0)
        clips.append((rarest, _phones(hmms, protocol, clip)))
    for takes in TAKES:
        yield [phone for take, phones in clips if take <= (takes or take) for phone in phones]


@dataclass(frozen=True, eq=False)
class _Scores:
    """Every test against every model, as [tests, models, takes, cohort sizes]."""

    sizes: Sequence[int]
    values: Floats


def _score(pack: Pack, protocol: Protocol, most_cohorts: int) -> tuple[_Scores, _Scores]:
    hmms = PhoneHmms.from_arrays(section(pack, sections.HMMS))
    library = Library.from_arrays(section(pack, sections.LIBRARY))
    floors = section(pack, sections.AVERAGES)["floors"]
    projections = projection.Projections(library, most_cohorts)
    gmms = triphone_gmm.TriphoneGmms(section(pack, sections.MIXTURES))
    sizes = sorted({min(size, projections.components) for size in paper.TABLE_3["same"]})
    means, mixtures = [], []
    for model in protocol.models:
        own_floors = floors[triphone_gmm.SEXES.index(model.clips[0].sex)]
        for phones in _enrollments(hmms, protocol, model):
            means.append(projection.enroll(phones, library.triphone_count))
            mixtures.append(triphone_gmm.enroll(phones, own_floors))
    shape = len(protocol.tests), len(protocol.models), len(TAKES), -1
    angles = np.full((len(protocol.tests), len(means), len(sizes) - 1), _UNSCORED)
    ratios = np.full((len(protocol.tests), len(means), len(sizes)), _UNSCORED)
    for index, test in enumerate(protocol.tests):
        if phones := list(_phones(hmms, protocol, test.speech)):
            sums = projections.component_angles(phones, means).cumsum(axis=1)
            angles[index] = -sums[:, np.array(sizes[1:]) - 1] / sizes[1:]
            ratios[index] = gmms.frame_ratios(phones, mixtures, sizes)
    return _Scores(sizes[1:], angles.reshape(shape)), _Scores(sizes, ratios.reshape(shape))


class _Judging:
    """A protocol's tests by handset, and the two error rates of scores [tests, models] on them."""

    def __init__(self, protocol: Protocol) -> None:
        self._trials = protocol.trials
        self._model_speakers, self._test_speakers = protocol.speaker_numbers
        tags = np.array([test.tags.get("handset", "any") for test in protocol.tests])
        order = sorted(set(tags.tolist()), key=lambda tag: (tag != "same", tag))
        self.handsets = {tag: tags == tag for tag in order}

    def eer(self, scores: Floats, tests: Mask) -> str:
        model, test, target = (column[tests[self._trials.test]] for column in self._trials)
        if target.all() or not target.any():
            return "-"
        chosen = scores[test, model]
        return f"{100 * eer(chosen[target], chosen[~target]):.1f}"

    def misidentified(self, scores: Floats, tests: Mask) -> str:
        tests = tests & np.isin(self._test_speakers, self._model_speakers)
        named = self._model_speakers[scores[tests].argmax(axis=1)]
        wrong = (named != self._test_speakers[tests]) | (scores[tests].max(axis=1) == _UNSCORED)
        return f"{100 * wrong.mean():.1f} = {wrong.sum()}/{len(wrong)}" if len(wrong) else "-"

    def rows(
        self, scores: _Scores, measure: Callable[[Floats, Mask], str], reported: paper.Results
    ) -> list[list[str]]:
        rows = []
        for handset, tests in self.handsets.items():
            for column, size in enumerate(scores.sizes):
                cells = [
                    measure(each, tests) for each in np.moveaxis(scores.values[..., column], 2, 0)
                ]
                if theirs := reported.get(handset, {}).get(size):
                    cells = [f"{ours} [{their}]" for ours, their in zip(cells, theirs, strict=True)]
                rows.append([handset, str(size), *cells])
        return rows


def _storage(pack: Pack, most_takes: int) -> Table:
    triphones = len(section(pack, sections.AVERAGES)["spectra"])
    mixtures = [triphone_gmm.mixtures_for(min(takes or most_takes, most_takes)) for takes in TAKES]
    gmm_values = [(count + 1) * BANKS.bands for count in mixtures]
    beside = zip(gmm_values, paper.GMM_VALUES, strict=True)
    return Table(
        "Values stored per triphone and speaker",
        f"A speaker has {triphones} triphones (30 in the paper). As the paper counts: means and one"
        f" tied variance, without the weights. The cohort is shared by all speakers. {_BESIDE}",
        ["model", *_TAKES_HEADER],
        [
            ["projection", *[f"{projection.DIMENSIONS} [{paper.PROJECTION_VALUES}]"] * len(TAKES)],
            [
                "triphone GMM",
                *(f"{ours} [{their}]" if their else str(ours) for ours, their in beside),
            ],
        ],
    )


def paper_tables(preset: Preset, pack: Pack, protocol: Protocol) -> list[Table]:
    """Both of the paper's systems on the HMMs and cohort of `pack`, for the voice alone."""
    angles, ratios = _score(pack, protocol, preset.cohort_speakers)
    judging = _Judging(protocol)
    # A cohort moves all of a test's scores alike, and so cannot change who is named.
    plain = _Scores([0], ratios.values[..., :1])
    said = Counter(word for clip in protocol.models[0].clips for word in clip.words)
    most_takes = max(said.values(), default=1)
    notes = f"All takes are {most_takes} a digit (12.1 in the paper). {_BESIDE}"

    def verification(title: str, sized_by: str, scores: _Scores, theirs: paper.Results) -> Table:
        note = "EER in percent, with one threshold for all speakers. Trials mix the sexes here."
        header = ["handset", sized_by, *_TAKES_HEADER]
        return Table(title, f"{note} {notes}", header, judging.rows(scores, judging.eer, theirs))

    def identification(title: str, sized_by: str, scores: _Scores, theirs: paper.Results) -> Table:
        note = f"Percent misidentified among {len(protocol.models)} speakers (58 in the paper)."
        rows = judging.rows(scores, judging.misidentified, theirs)
        return Table(title, f"{note} {notes}", ["handset", sized_by, *_TAKES_HEADER], rows)

    return [
        verification("Table 2: verification, projections", "components", angles, paper.TABLE_2),
        verification("Table 3: verification, triphone GMMs", "cohorts", ratios, paper.TABLE_3),
        identification("Table 4: identification, projections", "components", angles, paper.TABLE_4),
        identification("Table 5: identification, triphone GMMs", "cohorts", plain, paper.TABLE_5),
        _storage(pack, most_takes),
    ]
