import click

from voxgate import Client
from voxgate_tools.cli import options
from voxgate_tools.cli.deciding import EPILOG, decide_and_exit, failing_help


@click.command(epilog=EPILOG)
@options.speaker
@click.argument("file", type=options.AUDIO_FILE, required=False)
@options.device
@options.client
@options.as_json
@failing_help
def command(client: Client, name: str, file: str | None, device: str | None, as_json: bool) -> None:
    """Check that a voice is NAME's.

    With no FILE it listens to the microphone. With - it reads standard input, and decides while
    the audio is still arriving.
    """
    decide_and_exit(client, name, file, device, as_json)
