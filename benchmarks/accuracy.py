"""Run sherpa-onnx and voxgate on the same trials, and print the accuracy tables as Markdown.

python benchmarks/accuracy.py --jobs 2
python benchmarks/accuracy.py --protocol emotion --system default --pack no-crema.pack
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import click
import numpy as np

from sherpa import EXAMPLE_THRESHOLD, Sherpa
from voxgate_models.arrays import RATE_HZ, Floats
from voxgate_tools.cli import options
from voxgate_tools.cli.output import note, progress
from voxgate_tools.evaluation.exhibits import Table, far, frr, number
from voxgate_tools.evaluation.protocol import Protocol, read_protocol
from voxgate_tools.evaluation.recordings import Recordings
from voxgate_tools.evaluation.replay import Replay
from voxgate_tools.evaluation.scores import ACCEPT, REJECT, Scores
from voxgate_tools.evaluation.speech import Speech
from voxgate_tools.evaluation.summary import Summary, summarize
from voxgate_tools.evaluation.system import choose_system
from voxgate_tools.evaluation.workers import Workers, open_workers

SHARED = Path(__file__).resolve().parents[2] / "shared"
PROTOCOLS = ("emotion", "emotion-short", "cross-chapter", "doorway", "same-door", "telephone")
PEER = "sherpa-onnx"


def protocol_named(name: str) -> Protocol:
    return read_protocol(name if Path(name).is_dir() else SHARED / "protocols" / name)


def embed_batch(
    model: Path, groups: Sequence[Sequence[Speech]], advance: Callable[[], None]
) -> list[tuple[Floats, float]]:
    """Each group's mean embedding, and its seconds of audio."""
    sherpa, recordings = Sherpa(model), Recordings()
    results = []
    for group in groups:
        clips = [speech.render(recordings) for speech in group]
        results.append((sherpa.enroll(clips), sum(map(len, clips)) / RATE_HZ))
        advance()
    return results


def sherpa_scores(protocol: Protocol, model: Path, workers: Workers) -> Scores:
    """It hears the whole test, and then decides at the threshold of its own example."""
    groups = [each.clips for each in protocol.models] + [[test.speech] for test in protocol.tests]
    with progress(PEER) as report:
        results = workers.map(groups, lambda part: partial(embed_batch, model, part), report)
        vectors, seconds = map(np.array, zip(*results, strict=True))
    trials = protocol.trials
    tests = len(protocol.models) + trials.test
    cosines = (vectors[: len(protocol.models)] @ vectors.T)[trials.model, tests]
    outcomes = np.where(cosines >= EXAMPLE_THRESHOLD, ACCEPT, REJECT)
    return Scores(protocol, trials, cosines, outcomes, seconds[tests], {}, {})


def tables(results: Sequence[tuple[str, str, Summary]]) -> list[Table]:
    overall, by_sex = [], []
    for protocol, system, summary in results:
        names = [f"`{protocol}`", system if system == PEER else f"`{system}`"]
        figures = summary.overall
        interval = " to ".join(map(number, figures.eer_interval or ()))
        overall.append(
            [
                *names,
                f"{number(figures.eer_percent)} ({interval})",
                far(figures),
                frr(figures),
                number(figures.cllr, 3),
                number(figures.median_seconds_to_accept),
            ]
        )
        if {"f", "m"} <= summary.by_sex.keys():
            women, men, same = (summary.by_sex[sex] for sex in ("f", "m", "same"))
            by_sex.append([*names, far(women), far(men), far(same), frr(women), frr(men)])
    first = ["Protocol", "System"]
    return [
        Table(
            "Accuracy",
            f"Rates are in percent. {PEER} decides at {EXAMPLE_THRESHOLD}, after the whole test.",
            [*first, "EER (95% interval)", "FAR", "FRR", "Cllr", "Median seconds to accept"],
            overall,
        ),
        Table(
            "By sex",
            "By the sex of the claimed speaker.",
            [*first, "FAR, women", "FAR, men", "FAR, same-sex impostors", "FRR, women", "FRR, men"],
            by_sex,
        ),
    ]


@click.command(help=__doc__.splitlines()[0])
@click.option(
    "--protocol",
    "protocols",
    multiple=True,
    default=PROTOCOLS,
    help="A folder, or a name in ../shared/protocols. May be repeated.",
)
@click.option(
    "--system",
    "systems",
    multiple=True,
    default=(PEER, "default", "lite"),
    help=f"{PEER} or a preset. May be repeated.",
)
@click.option("--model", type=options.EXISTING_FILE, default=SHARED / "models" / "campplus.onnx")
@options.pack
@options.overrides
@click.option("--jobs", type=click.IntRange(min=1), default=1, help="Processes to use.")
def main(
    protocols: Sequence[str],
    systems: Sequence[str],
    model: Path,
    pack: Path | None,
    overrides: dict[str, object],
    jobs: int,
) -> None:
    results = []
    with open_workers(jobs) as workers:
        for name in protocols:
            protocol = protocol_named(name)
            for system_name in systems:
                if system_name == PEER:
                    summary = summarize(sherpa_scores(protocol, model, workers), calibrated=False)
                else:
                    system = choose_system(system_name, overrides, pack, model)
                    replay = Replay(protocol, system, workers, progress)
                    calibrated = replay.system.verifier.calibrated
                    summary = summarize(replay.scores(), calibrated=calibrated)
                results.append((protocol.name, system_name, summary))
                # The whole run is long, so each row is also shown when it is known.
                note("  ".join(tables(results[-1:])[0].rows[0]))
    for table in tables(results):
        click.echo(f"\n### {table.title}\n\n{table.note}\n\n{table.markdown()}")


if __name__ == "__main__":
    main()
