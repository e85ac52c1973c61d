import click

from voxgate import Client
from voxgate_tools.cli import options
from voxgate_tools.cli.deciding import EPILOG, decide_and_exit, failing_help


@click.command(epilog=EPILOG)
@click.argument("file", type=options.AUDIO_FILE, required=False)
@options.device
@options.client
@options.as_json
@failing_help
def command(client: Client, file: str | None, device: str | None, as_json: bool) -> None:
    """Find which enrolled speaker is talking. The answer may be nobody, which is a reject.

    With no FILE it listens to the microphone. With - it reads standard input.
    """
    decide_and_exit(client, None, file, device, as_json)
