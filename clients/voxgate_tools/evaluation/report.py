"""One self-contained HTML page about a replay."""

from importlib.resources import files

import jinja2

from voxgate_tools.evaluation import charts
from voxgate_tools.evaluation.exhibits import Chart, Section, Table, figure_tables
from voxgate_tools.evaluation.replay import Replay
from voxgate_tools.evaluation.score_selection import has_emotion_ratios, paper_section
from voxgate_tools.evaluation.scores import Scores
from voxgate_tools.evaluation.summary import Summary, trials_by_tag

_MOST_CURVES = 8
_MOST_PROBLEMS = 100


def render_report(replay: Replay, scores: Scores, summary: Summary) -> str:
    """The page. It regenerates the tables of whichever paper the protocol's design follows."""
    protocol, preset = replay.protocol, replay.system.preset
    sections = [Section("Results", [*figure_tables(list(summary.rows())), *_problems(scores)])]
    if scores.curve() and scores.scored.any():
        sections.append(Section("Detection error trade-off", _det_charts(scores, summary)))
        if preset.prompted:
            from voxgate_tools.digits.tables import paper_tables

            tables = paper_tables(preset, replay.system.verifier.pack, protocol)
            sections.append(Section("Projection models, beside the paper", tables))
        elif has_emotion_ratios(protocol):
            sections.append(paper_section(replay, scores))
    template: jinja2.Template = jinja2.Template(
        (files("voxgate_tools.evaluation") / "report.html").read_text("utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return template.render(
        protocol=protocol,
        verifier=replay.system.verifier,
        changed_settings=replay.system.changed_settings,
        trials=len(scores.raw),
        overall=summary.overall,
        sections=sections,
    )


def _det_charts(scores: Scores, summary: Summary) -> list[Chart]:
    far, frr = summary.overall.far_percent, summary.overall.frr_percent
    point = None if far is None or frr is None else (far / 100, frr / 100)
    overall = scores.curve()
    assert overall
    note = "The live policy decides early, on part of the audio, so it can lie off the curve."
    made = [Chart("All trials", note, charts.det_curves({"whole test": overall}, point))]
    for key, values in summary.by_tag.items():
        if 1 < len(values) <= _MOST_CURVES:
            curves = {
                f"{key}={value}": curve
                for value, chosen in trials_by_tag(scores, key)
                if (curve := scores.curve(chosen))
            }
            if curves:
                made.append(Chart(f"By {key}", "", charts.det_curves(curves)))
    return made


def _problems(scores: Scores) -> list[Table]:
    rows = scores.problems()
    if not rows:
        return []
    note = (
        f"{len(scores.refused_models)} enrollments were refused and {len(scores.unscored_tests)}"
        " tests could not be scored. Their trials have the lowest score and were not accepted."
    )
    if len(rows) > _MOST_PROBLEMS:
        note += f" These are the first {_MOST_PROBLEMS}; --json lists them all."
    return [Table("Without a score", note, ["", "why"], rows[:_MOST_PROBLEMS])]
