import sys
from pathlib import Path
from typing import BinaryIO

import click

from voxgate import Client, Speaker, VoxgateError
from voxgate_tools.advice import explain
from voxgate_tools.cli import options
from voxgate_tools.cli.output import local_time, print_json, print_line, print_table

_LARGEST_EXPORT_BYTES = 64 << 20


@click.group()
def command() -> None:
    """List, show, export, import, delete or unlock speakers."""


@command.command("list")
@options.client
@options.as_json
def list_speakers(client: Client, as_json: bool) -> None:
    """List everyone who is enrolled."""
    speakers = client.speakers()
    if as_json:
        print_json(speakers)
    elif not speakers:
        print_line("nobody is enrolled; start with `voxgate enroll NAME --consent TEXT`")
    else:
        rows = (
            (each.name, _day(each.enrolled_at), _day(each.last_used_at), _state(each))
            for each in speakers
        )
        print_table(("name", "enrolled", "last used", "state"), rows)


@command.command()
@options.speaker
@options.client
@options.as_json
def show(client: Client, name: str, as_json: bool) -> None:
    """Show NAME's consent, expiry and lockout."""
    speaker = client.speaker(name)
    if as_json:
        print_json(speaker)
        return
    facts = {
        "name": speaker.name,
        "state": _state(speaker),
        "consent": speaker.consent,
        "enrolled": f"{local_time(speaker.enrolled_at)}, by {speaker.enrolled_by}",
        "last used": local_time(speaker.last_used_at) if speaker.last_used_at else "never",
        "expires": f"{local_time(speaker.expires_at)}, if unused until then",
        "failures": f"{speaker.failures} in a row",
    }
    for label, fact in facts.items():
        print_line(f"{label:<10} {fact}")


@command.command()
@options.speaker
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@options.client
@options.as_json
def export(client: Client, name: str, file: Path, as_json: bool) -> None:
    """Write NAME's voiceprint and consent to a new FILE that only you can read.

    The file is biometric data, and is not encrypted.
    """
    from voxgate_daemon.store.private_files import write_private

    write_private(file, client.export_speaker(name))
    _report(as_json, {"exported": name, "file": file}, f"exported {name} to {file}, unencrypted")


@command.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--name", help="Store it under another name.")
@click.option("--replace", is_flag=True, help="Replace a speaker of the same name.")
@options.client
@options.as_json
def import_speaker(
    client: Client, file: BinaryIO, name: str | None, replace: bool, as_json: bool
) -> None:
    """Store a voiceprint from `voxgate speakers export`."""
    exported = file.read(_LARGEST_EXPORT_BYTES + 1)
    if len(exported) > _LARGEST_EXPORT_BYTES:
        raise VoxgateError("too_large", f"{file.name} is too large to be an exported speaker")
    speaker = client.import_speaker(exported, name=name, replace=replace)
    _report(as_json, speaker, f"imported {speaker.name}")


@command.command()
@options.speaker
@click.option("--yes", is_flag=True, help="Do not ask first, even on a terminal.")
@options.client
@options.as_json
def delete(client: Client, name: str, yes: bool, as_json: bool) -> None:
    """Erase NAME's voiceprint. It cannot be undone."""
    if sys.stdin.isatty() and not yes:
        question = f"Erase the voiceprint of {client.speaker(name).name} for good?"
        if not click.confirm(question, err=True):
            raise VoxgateError("cancelled", "nothing was deleted")
    client.delete(name)
    _report(as_json, {"deleted": name}, f"deleted {name}")


@command.command()
@options.speaker
@options.client
@options.as_json
def unlock(client: Client, name: str, as_json: bool) -> None:
    """Clear NAME's failures and lockout."""
    client.unlock(name)
    _report(as_json, {"unlocked": name}, f"unlocked {name}")


def _report(as_json: bool, result: object, text: str) -> None:
    if as_json:
        print_json(result)
    else:
        print_line(text)


def _day(unix_seconds: float | None) -> str:
    return local_time(unix_seconds).split()[0] if unix_seconds else "never"


def _state(speaker: Speaker) -> str:
    if speaker.locked_until:
        return f"locked until {local_time(speaker.locked_until)}"
    return explain(speaker.standing)
