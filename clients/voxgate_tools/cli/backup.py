"""`voxgate backup`."""

from pathlib import Path

import click

from voxgate_daemon import backup
from voxgate_daemon.settings import Settings
from voxgate_tools.cli import daemon_options, options, output


@click.group("backup")
def command() -> None:
    """Back up and restore the store: speakers, keys, lockouts and the audit log."""


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@options.as_json
@daemon_options.settings
def create(settings: Settings, file: Path, as_json: bool) -> None:
    """Copy the store to FILE. The daemon may be running."""
    _report("wrote", file, backup.back_up(settings, file), as_json)
    output.note(f"It opens only with {settings.store_key_file}; keep a copy of that elsewhere.")


@command.command()
@click.argument("file", type=options.EXISTING_FILE)
@click.option("--replace", is_flag=True, help="Overwrite the store that is there.")
@options.as_json
@daemon_options.settings
def restore(settings: Settings, file: Path, replace: bool, as_json: bool) -> None:
    """Make FILE the store. Stop the daemon, and put the store key in place, first."""
    _report("restored", file, backup.restore(settings, file, replace=replace), as_json)
    output.note("Speakers deleted and keys revoked since that backup are back; remove them again.")


def _report(verb: str, file: Path, speakers: int, as_json: bool) -> None:
    if as_json:
        output.print_json({"file": file, "speakers": speakers})
    else:
        output.print_line(f"{verb} {file} (speakers: {speakers})")
