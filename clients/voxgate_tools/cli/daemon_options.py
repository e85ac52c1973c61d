"""The options of the commands that work on a data folder itself, not through a daemon."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from voxgate_tools.cli import options

config = click.option(
    "--config",
    type=options.EXISTING_FILE,
    envvar="VOXGATE_CONFIG",
    show_envvar=True,
    help="The settings file; by default, voxgate.toml in the data folder.",
)


def settings(command: Callable[..., None]) -> Callable[..., None]:
    """Add --data, --config and --set, and pass the command the `settings` that they describe."""

    @options.data
    @config
    @options.overrides
    @functools.wraps(command)
    def loaded(
        data: Path | None, config: Path | None, overrides: dict[str, object], **rest: Any
    ) -> None:
        from voxgate_daemon.settings import load_settings

        command(settings=load_settings(data, config, overrides), **rest)

    return loaded
