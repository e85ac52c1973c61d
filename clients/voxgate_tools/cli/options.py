"""Options that several commands share."""

import functools
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from voxgate_tools.cli.output import JSON_WANTED

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
# Left as a string and unchecked: "-" is standard input, and the decoder names what is wrong.
AUDIO_FILE = click.Path(readable=False, allow_dash=True)


def _remember_json(context: click.Context, _option: click.Parameter, wanted: bool) -> bool:
    context.meta[JSON_WANTED] = wanted
    return wanted


def _parse_overrides(
    _context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, object]:
    overrides: dict[str, object] = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not key or not equals:
            raise click.BadParameter(f"{pair!r} is not of the form key=value")
        try:
            overrides[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError, RecursionError:
            overrides[key] = text  # a string needs no quotes here
    return overrides


def _complete_speaker(context: click.Context, _name: click.Parameter, typed: str) -> list[str]:
    from voxgate import Client, VoxgateError

    given = context.params.get
    try:
        with Client(given("endpoint"), key=given("key"), data=given("data"), timeout=1) as daemon:
            return [each.name for each in daemon.speakers() if each.name.startswith(typed)]
    except VoxgateError:
        return []


speaker = click.argument("name", shell_complete=_complete_speaker)
data = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="VOXGATE_DATA",
    show_envvar=True,
    metavar="DIR",
    help="The daemon's data folder; by default, the platform's.",
)
endpoint = click.option(
    "--endpoint", metavar="URL", help="The daemon's address, as ipc://PATH or tcp://HOST:PORT."
)
key = click.option(
    "--key",
    type=EXISTING_FILE,
    envvar="VOXGATE_KEY",
    show_envvar=True,
    help="A client key file from `voxgate keys add`.",
)
as_json = click.option(
    "--json", "as_json", is_flag=True, callback=_remember_json, help="Print results as JSON."
)
preset = click.option(
    "--preset", metavar="NAME", help="default, lite, digits, door, or one of the paper-* systems."
)
pack = click.option("--pack", type=EXISTING_FILE, help="A pack to use in place of the preset's.")
model = click.option(
    "--model",
    type=click.Path(path_type=Path),
    envvar="VOXGATE_MODEL",
    show_envvar=True,
    help="The neural model's ONNX file, or a folder that holds it.",
)
overrides = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_parse_overrides,
    help="Override one setting. May be repeated.",
)
device = click.option(
    "--device",
    envvar="VOXGATE_DEVICE",
    show_envvar=True,
    metavar="NAME",
    help="The microphone: a number or part of a name from `voxgate devices`.",
)


def client(command: Callable[..., None]) -> Callable[..., None]:
    """Add --data, --endpoint and --key, and pass the command the `client` that they describe."""

    @data
    @endpoint
    @key
    @functools.wraps(command)
    def connected(data: Path | None, endpoint: str | None, key: Path | None, **rest: Any) -> None:
        from voxgate import Client

        with Client(endpoint, key=key, data=data) as opened:
            command(client=opened, **rest)

    return connected
