import click

from voxgate_tools.cli import options
from voxgate_tools.cli.output import print_json, print_table
from voxgate_tools.microphone import list_microphones


@click.command()
@options.as_json
def command(as_json: bool) -> None:
    """List the microphones. Choose one with --device or VOXGATE_DEVICE."""
    microphones = list_microphones()
    if as_json:
        print_json(microphones)
        return
    print_table(
        ("number", "name", "rate", ""),
        (
            (each.number, each.name, f"{each.rate_hz} Hz", "default" if each.default else "")
            for each in microphones
        ),
    )
