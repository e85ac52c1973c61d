from pathlib import Path

import click

from voxgate.address import find_address
from voxgate_tools.cli import options
from voxgate_tools.cli.output import note, print_json, print_line
from voxgate_tools.extras import needs_extra
from voxgate_tools.until_stopped import run_until_stopped


@click.command("console")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=7480,
    show_default=True,
    help="The port on 127.0.0.1; 0 takes any free one.",
)
@options.data
@options.endpoint
@options.key
@options.as_json
def command(
    port: int, data: Path | None, endpoint: str | None, key: Path | None, as_json: bool
) -> None:
    """Serve a local web page to enroll, try and manage speakers, and print its link."""
    with needs_extra("console"):
        from voxgate_tools.console.server import serve

    def announce(link: str) -> None:
        note("Open this link in a browser. It works as a password until you stop with Ctrl-C.")
        if as_json:
            print_json({"url": link})
        else:
            print_line(link)

    run_until_stopped(serve(find_address(endpoint, key, data), port, announce))
