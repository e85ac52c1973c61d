"""voxgate prepare"""

from pathlib import Path
from typing import Any

import click

from voxgate_tools.cli import options
from voxgate_tools.cli.output import note, print_json, print_line, progress


@click.command()
@click.argument("source", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("folder", metavar="PROTOCOL", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--layout",
    type=click.Choice(["folders", "crema-d", "librispeech", "kaldi"]),
    help="How SOURCE is laid out; by default, told from its files.",
)
@click.option(
    "--enroll-seconds",
    type=click.FloatRange(min=0, min_open=True),
    default=20,
    show_default=True,
    help="Enroll each speaker with this much audio, from half of their recordings at most.",
)
@click.option(
    "--cohort",
    "cohort_speakers",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Set N speakers aside as the cohort of the paper-* presets.",
)
@click.option("--seed", type=int, default=0, help="Seeds the choice of the cohort.")
@click.option(
    "--emotion-ratios/--no-emotion-ratios",
    default=None,
    help="Compose the score-selection paper's tests; by default, if emotions are labelled.",
)
@click.option(
    "--enroll-sentences",
    type=click.IntRange(min=1),
    default=5,
    show_default=True,
    help="With emotion ratios: enroll with the neutral takes of this many sentences.",
)
@options.as_json
def command(source: Path, folder: Path, layout: str | None, as_json: bool, **design: Any) -> None:
    """Turn recordings into a protocol for `voxgate replay`.

    SOURCE is a folder per speaker, CREMA-D, LibriSpeech or a Kaldi data directory. PROTOCOL is a
    new folder for the tables; the audio stays where it is.
    """
    from voxgate_tools.evaluation.prepare import Design, prepare

    with progress("Preparing") as report:
        made = prepare(source, folder, Design(**design), layout, report)
    if as_json:
        print_json(made)
        return
    kind = "emotion-ratio tests" if made.emotion_ratios else "tests"
    print_line(f"{folder}: {made.models} models, {made.tests} {kind}, a cohort of {made.cohort}")
    if made.not_enrolled:
        note(f"Too few recordings to enroll: {', '.join(made.not_enrolled)}")
    if made.unused_utterances:
        note(f"This design leaves {made.unused_utterances} of {made.utterances} utterances unused.")
