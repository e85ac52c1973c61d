"""The score-selection paper's analyses, regenerated on a protocol of emotion-ratio tests."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from voxgate_daemon.scoring import load_preset
from voxgate_tools.evaluation import charts
from voxgate_tools.evaluation.emotion_ratios import NEUTRAL
from voxgate_tools.evaluation.exhibits import Chart, Section, Table, number
from voxgate_tools.evaluation.frame_scores import (
    BIN_EDGES,
    CALM,
    EMOTIONAL,
    OTHERS,
    OWN,
    FrameTally,
    tally_batch,
)
from voxgate_tools.evaluation.protocol import Protocol, Test
from voxgate_tools.evaluation.replay import Replay
from voxgate_tools.evaluation.scores import Scores
from voxgate_tools.evaluation.summary import trials_by_tag
from voxgate_tools.evaluation.system import System, choose_system
from voxgate_tools.evaluation.workers import Batch

PRESETS = ("paper-mean", "paper-selection")
PAPER_EER_PERCENT = (13.52, 10.17)
# Table 2, own model and others: percent of emotional frames kept, of neutral ones, and the ratio.
_PAPER_TABLE_2 = {
    "anger": ("38.41 / 42.69", "53.27 / 43.66", "41.90 / 49.44"),
    "sadness": ("40.81 / 44.55", "47.16 / 44.66", "46.40 / 49.94"),
    "elation": ("40.11 / 43.81", "51.45 / 47.13", "43.81 / 48.17"),
    "panic": ("40.71 / 45.43", "51.32 / 46.48", "44.24 / 49.43"),
}
_KINDS = {
    "SN: neutral, own model": (OWN, CALM),
    "SE: emotional, own model": (OWN, EMOTIONAL),
    "SN': neutral, other models": (OTHERS, CALM),
    "SE': emotional, other models": (OTHERS, EMOTIONAL),
}

_Tallies = Sequence[tuple[Test, FrameTally]]


def has_emotion_ratios(protocol: Protocol) -> bool:
    return all(
        "emotion" in test.tags and test.tags.get("ratio", "").isdecimal() for test in protocol.tests
    )


def paper_section(replay: Replay, scores: Scores) -> Section:
    """Runs whichever of the paper's two systems `replay`, which gave `scores`, is not."""
    done = {replay.system.preset.name: (replay.system, scores)}
    if replay.system.preset.name not in PRESETS:
        replay = Replay(replay.protocol, choose_system(PRESETS[1]), replay.workers, replay.progress)
    for name in PRESETS:
        if name not in done:
            system = _counterpart(replay.system, name)
            done[name] = system, replay.scores(system=system)
    runs = {name: done[name][1] for name in PRESETS}
    exhibits = [*_overall(runs), *_by_ratio(runs)]
    if tallies := _frame_tallies(replay, *done[PRESETS[1]]):
        exhibits += [*_distributions(tallies), _table_2(tallies)]
    return Section("Score selection, beside the paper", exhibits)


def _counterpart(system: System, name: str) -> System:
    settings = {k: v for k, v in system.changed_settings.items() if not k.startswith("selection")}
    return replace(system, preset=load_preset(name, settings))


def _overall(runs: Mapping[str, Scores]) -> list[Table | Chart]:
    curves = {name: curve for name, scores in runs.items() if (curve := scores.curve())}
    eers = {
        "this protocol": [100 * curve.eer() for curve in curves.values()],
        "the paper, on MASC": PAPER_EER_PERCENT,
    }
    rows = [
        [
            label,
            number(mean),
            number(chosen),
            number(100 - 100 * chosen / mean if mean else None, 1),
        ]
        for label, (mean, chosen) in eers.items()
    ]
    note = "All emotions and ratios pooled. The two systems differ only in selection."
    return [
        Table("EER %", note, ["", "mean", "selection", "% lower"], rows),
        Chart("With and without selection (Fig. 4)", "", charts.det_curves(curves)),
    ]


def _by_ratio(runs: Mapping[str, Scores]) -> list[Table | Chart]:
    eers: dict[str, dict[str, dict[int, float]]] = {name: {} for name in runs}
    for name, scores in runs.items():
        ratios = list(trials_by_tag(scores, "ratio"))
        for emotion, of_emotion in trials_by_tag(scores, "emotion"):
            curves = {int(ratio): scores.curve(of_emotion & chosen) for ratio, chosen in ratios}
            eers[name][emotion] = {r: 100 * curve.eer() for r, curve in curves.items() if curve}
    points = [point for run in eers.values() for line in run.values() for point in line.items()]
    all_ratios = sorted({ratio for ratio, _ in points})
    top = 1.1 * max((eer for _, eer in points), default=0) + 0.1
    exhibits: list[Table | Chart] = []
    for name, run in eers.items():
        lines = {emotion: (list(line), list(line.values())) for emotion, line in run.items()}
        svg = charts.lines(lines, "emotion ratio %", "EER %", top)
        exhibits.append(Chart(f"EER against emotion ratio, {name} (Fig. 3)", "", svg))
    rows = [
        [emotion]
        + [" / ".join(number(run[emotion].get(r), 1) for run in eers.values()) for r in all_ratios]
        for emotion in eers[PRESETS[0]]
    ]
    note = (
        "Mean / selection. The paper gives these only as curves. There the EER rises with the"
        " ratio, and sadness costs least and gains least from selection."
    )
    header = ["emotion", *(f"{ratio}%" for ratio in all_ratios)]
    return [*exhibits, Table("EER % by emotion ratio", note, header, rows)]


def _frame_tallies(replay: Replay, system: System, scores: Scores) -> _Tallies:
    """Of the pure tests and the half-emotional ones, if the corpus says which frames are which."""
    enrolled = {
        model.speaker: export
        for model, export in zip(replay.protocol.models, replay.voiceprints, strict=True)
        if isinstance(export, bytes)
    }
    tests = [
        test
        for test in replay.protocol.tests
        if test.tags["ratio"] in ("0", "50", "100")
        and test.speaker in enrolled
        and test.name not in scores.unscored_tests
    ]
    emotions = {piece.utterance.emotion for test in tests for piece in test.speech.pieces}
    if None in emotions or NEUTRAL not in emotions or len(emotions) < 2 or len(enrolled) < 2:
        return []
    speakers = np.array(list(enrolled))

    def batch(part: Sequence[Test]) -> Batch[FrameTally]:
        marked = [(test, speakers == test.speaker) for test in part]
        return partial(tally_batch, system, list(enrolled.values()), marked)

    return list(replay.run("Scoring frames", tests, batch))


def _distributions(tallies: _Tallies) -> list[Table | Chart]:
    histogram = np.sum([each.histogram for _, each in tallies], axis=0)
    shares = 100 * histogram / np.sum([each.frames for _, each in tallies], axis=0)[..., None]
    shown = shares.max(axis=(0, 1)) > 0.01 * shares.max()
    centres = (BIN_EDGES[:-1] + BIN_EDGES[1:]) / 2
    lines = {label: (centres[shown], shares[kind][shown]) for label, kind in _KINDS.items()}
    svg = charts.lines(lines, "frame log-likelihood", "% of frames", 1.1 * shares.max(), dots=False)

    totals = {test.speaker: np.zeros((2, 2, 2)) for test, _ in tallies}
    for test, each in tallies:
        totals[test.speaker] += np.array([each.score_sum, each.frames])
    means = [sums / frames for sums, frames in totals.values() if frames.all()]
    sn, se, sn_other, se_other = np.reshape(means, (-1, 4)).T
    of_all = f" of {len(means)}"
    rows = [
        ["mean of avg(SN) - avg(SE)", number((sn - se).mean()), "2.55"],
        ["mean of avg(SE) - avg(SN')", number((se - sn_other).mean()), "1.47"],
        ["speakers with avg(SE) > avg(SN')", f"{np.sum(se > sn_other)}{of_all}", "66 of 68"],
        ["speakers with avg(SN') > avg(SE')", f"{np.sum(sn_other > se_other)}{of_all}", "47 of 68"],
    ]
    return [
        Chart("The four score distributions (Fig. 2)", "All speakers, in bins of 0.5.", svg),
        Table(
            "The order of the four scores",
            "The paper finds avg(SN) > avg(SE) > avg(SN') ≈ avg(SE').",
            ["", "this protocol", "the paper"],
            rows,
        ),
    ]


def _table_2(tallies: _Tallies) -> Table:
    halves = [(test.tags["emotion"], each) for test, each in tallies if test.tags["ratio"] == "50"]
    rows = []
    for emotion in sorted({emotion for emotion, _ in halves}):
        chosen = [(each.frames, each.kept) for of, each in halves if of == emotion]
        frames, kept = np.sum(chosen, axis=0)
        shares = (
            kept[:, EMOTIONAL] / frames[:, EMOTIONAL],
            kept[:, CALM] / frames[:, CALM],
            frames[:, EMOTIONAL] / frames.sum(axis=1),
            kept[:, EMOTIONAL] / kept.sum(axis=1),
        )
        rows.append(
            [emotion, "this protocol"] + [f"{a:.2f} / {b:.2f}" for a, b in 100 * np.array(shares)]
        )
        if paper := _PAPER_TABLE_2.get(emotion):
            rows.append(["", "the paper", *paper[:2], "50.00 / 50.00", paper[2]])
    return Table(
        "The emotion ratio after selection (Table 2)",
        "In percent, against the own model / other models, on the tests with one and a half"
        " emotional sentences of three. Our ratios count frames of speech.",
        ["emotion", "", "emotional kept", "neutral kept", "ratio before", "ratio after"],
        rows,
    )
