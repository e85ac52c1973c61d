"""`voxgate serve`."""

from pathlib import Path

import click

from voxgate_tools.cli import daemon_options, options


@click.command("serve")
@options.data
@options.preset
@options.pack
@daemon_options.config
@options.model
@click.option("--listen", metavar="URL", help="Also serve keyed clients, on tcp://ADDRESS:PORT.")
@click.option("--workers", type=int, help="Scoring processes; by default, one a core.")
@options.overrides
def command(
    data: Path | None, config: Path | None, overrides: dict[str, object], **named: object
) -> None:
    """Run the daemon, until SIGTERM or Ctrl-C."""
    from voxgate_daemon.server.logs import configure_logs
    from voxgate_daemon.server.serve import serve
    from voxgate_daemon.settings import load_settings

    configure_logs()
    given = {name: value for name, value in named.items() if value is not None}
    serve(load_settings(data, config, given | overrides))
