import click

from voxgate import Client
from voxgate_tools.cli import options
from voxgate_tools.cli.live import READ_ALOUD, StatusLine
from voxgate_tools.cli.output import print_json, print_line
from voxgate_tools.enrolling import enroll_files, enroll_live
from voxgate_tools.microphone import find_microphone


@click.command()
@options.speaker
@click.argument("files", metavar="[FILE]...", type=options.AUDIO_FILE, nargs=-1)
@click.option(
    "--consent",
    required=True,
    help='How this person agreed to have a voiceprint kept, such as "form 17, signed 3 May".',
)
@click.option("--add", is_flag=True, help="Add to NAME's voiceprint, say from another microphone.")
@click.option("--replace", is_flag=True, help="Replace NAME's voiceprint.")
@click.option(
    "--words",
    "transcripts",
    multiple=True,
    metavar="DIGITS",
    help="For a prompted preset: the digits said in a FILE. Give it once for each.",
)
@click.option(
    "--unused-days",
    type=click.FloatRange(0, 36_500, min_open=True),
    metavar="DAYS",
    help="Delete the voiceprint after this long unused; by default, three years.",
)
@options.device
@options.client
@options.as_json
def command(
    client: Client,
    name: str,
    files: tuple[str, ...],
    consent: str,
    add: bool,
    replace: bool,
    transcripts: tuple[str, ...],
    unused_days: float | None,
    device: str | None,
    as_json: bool,
) -> None:
    """Enroll NAME from recordings, or with no FILE from the microphone.

    Four seconds of speech are enough, and twenty are better. Under a prompted preset the
    microphone asks for strings of digits until it has them all.
    """
    if add and replace:
        raise click.UsageError("choose either --add or --replace")
    if transcripts and not files:
        raise click.UsageError("--words describes a FILE; the microphone gives its own prompts")
    microphone = None if files else find_microphone(device)
    with (
        client.enrollment(
            name, consent=consent, replace=replace, add=add, unused_days=unused_days
        ) as enrollment,
        StatusLine(READ_ALOUD) as view,
    ):
        if microphone:
            speaker = enroll_live(enrollment, microphone, view)
        else:
            speaker = enroll_files(enrollment, files, transcripts, view)
    if as_json:
        print_json(speaker)
    else:
        speech = f"{enrollment.progress.speech_seconds:.1f} s of speech"
        print_line(f"{'added to' if add else 'enrolled'} {speaker.name} ({speech})")
