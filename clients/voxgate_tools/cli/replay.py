"""voxgate replay"""

import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING

import click

from voxgate_tools.cli import options
from voxgate_tools.cli.output import note, print_json, print_line, print_table, progress
from voxgate_tools.evaluation.workers import open_workers

if TYPE_CHECKING:
    from voxgate_tools.evaluation.scores import Scores
    from voxgate_tools.evaluation.summary import Summary
    from voxgate_tools.evaluation.system import System

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_OUTPUT = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)
_MOST_TAG_VALUES = 12
_MOST_PROBLEMS = 5


def _in_a_folder(
    _context: click.Context, _option: click.Parameter, path: Path | None
) -> Path | None:
    """Found out now, not after an hour of scoring."""
    if path and not path.exists() and not os.access(path.parent, os.W_OK):
        raise click.BadParameter(f"{path.parent} is no folder that you can write to")
    return path


@click.command()
@click.argument("source", metavar="PROTOCOL", type=click.Path(exists=True, path_type=Path))
@options.preset
@options.pack
@options.model
@options.overrides
@click.option(
    "--scores",
    "scores_file",
    type=_OUTPUT,
    callback=_in_a_folder,
    help="Write `model test score outcome seconds` for every trial.",
)
@click.option(
    "--report",
    "report_file",
    type=_OUTPUT,
    callback=_in_a_folder,
    help="Write an HTML page, with DET curves and the papers' analyses.",
)
@click.option("--live", is_flag=True, help="Each test claims its speaker, and stops when decided.")
@click.option("--via-daemon", is_flag=True, help="Go through a throwaway daemon's socket.")
@click.option(
    "--jobs", type=click.IntRange(1, 256), default=1, metavar="N", help="Use N processes."
)
@click.option("--scheduler", metavar="ADDRESS", help="Use the workers of this Dask scheduler.")
@click.option(
    "--corpus",
    type=_FOLDER,
    help="A trial list's audio folder or Kaldi directory; by default, the list's own folder.",
)
@click.option("--enroll-corpus", type=_FOLDER, help="The same for its models, if they lie apart.")
@options.as_json
def command(
    source: Path,
    preset: str | None,
    pack: Path | None,
    model: Path | None,
    overrides: dict[str, object],
    scores_file: Path | None,
    report_file: Path | None,
    live: bool,
    via_daemon: bool,
    jobs: int,
    scheduler: str | None,
    corpus: Path | None,
    enroll_corpus: Path | None,
    as_json: bool,
) -> None:
    """Stream recorded trials through the daemon's engine, and measure the errors.

    PROTOCOL is a protocol folder (see `voxgate prepare`), a Kaldi `trials` file or a VoxCeleb
    list. Your own daemon and its speakers are not touched.
    """
    if scheduler and jobs > 1:
        raise click.UsageError("--scheduler uses all of its workers; leave out --jobs")
    # Terminated, it still removes its throwaway stores, which hold voiceprints.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_workers(jobs, scheduler) as workers:
        # Imported only now, so that the workers start up meanwhile.
        from voxgate_tools.evaluation.replay import Replay
        from voxgate_tools.evaluation.summary import summarize
        from voxgate_tools.evaluation.system import choose_system
        from voxgate_tools.evaluation.trial_lists import read_evaluation

        protocol = read_evaluation(source, corpus, enroll_corpus)
        if protocol.listed is None and (untested := protocol.models_without_tests()):
            note(f"No test names these models as its speaker: {', '.join(untested[:10])}")
        system = choose_system(preset or "default", overrides, pack, model, via_daemon)
        replay = Replay(protocol, system, workers, progress)
        _warn_of_system(replay.system)
        scores = replay.scores(live=live)
        if scores_file:
            scores.write(scores_file)
        summary = summarize(scores, calibrated=replay.system.verifier.calibrated)
        _warn_of_problems(scores)
        if "too_short" in replay.refusal_codes():
            note("To score short enrollments too, as for VoxCeleb: --set min_enroll_seconds=1")
        (_print_json if as_json else _print_text)(replay.system, scores, summary, live)
        if report_file:
            from voxgate_tools.evaluation.report import render_report

            report_file.write_text(render_report(replay, scores, summary), "utf-8")


def _warn_of_system(system: System) -> None:
    if system.preset.uses_network and not system.model:
        note(
            f"No neural model, so this measures {system.verifier.preset_name} without it."
            " Run `voxgate models pull`, or give --model."
        )
    if not system.verifier.calibrated:
        note("These settings have no calibration: the scores count, but nothing can be accepted.")


def _warn_of_problems(scores: Scores) -> None:
    problems = scores.problems()
    if problems:
        note(
            f"{len(scores.refused_models)} enrollments were refused and"
            f" {len(scores.unscored_tests)} tests had no score. They count as errors:"
        )
    for what, why in problems[:_MOST_PROBLEMS]:
        note(f"  {what}: {why}")
    if len(problems) > _MOST_PROBLEMS:
        note("  ... (--json lists them all)")


def _print_json(system: System, scores: Scores, summary: Summary, live: bool) -> None:
    print_json(
        {
            "protocol": scores.protocol.name,
            "preset": system.verifier.preset_name,
            "pack": system.verifier.pack.id,
            "neural_model": system.model,
            "calibrated": system.verifier.calibrated,
            "target_far": system.preset.target_far,
            "live": live,
            "models": len(scores.protocol.models),
            "tests": len(scores.protocol.tests),
            "trials": len(scores.raw),
            "engine_seconds_per_test": scores.engine_seconds_per_test,
            **vars(summary),
            "refused_models": scores.refused_models,
            "unscored_tests": scores.unscored_tests,
        }
    )


def _print_text(system: System, scores: Scores, summary: Summary, live: bool) -> None:
    from voxgate_tools.evaluation.exhibits import figure_tables

    protocol = scores.protocol
    print_line(
        f"{system.verifier.preset_name} on {protocol.name}{', live' if live else ''}:"
        f" {len(protocol.models)} models, {len(protocol.tests)} tests, {len(scores.raw)} trials,"
        f" {1000 * scores.engine_seconds_per_test:.1f} ms a test"
    )
    for table in figure_tables(list(summary.rows(_MOST_TAG_VALUES))):
        print_line("")
        print_line(table.title)
        print_table(table.header, table.rows)
