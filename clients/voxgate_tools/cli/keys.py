"""`voxgate keys`."""

import time
from pathlib import Path

import click

from voxgate.names import clean_name
from voxgate_daemon import keys
from voxgate_daemon.settings import Settings
from voxgate_daemon.store import keyring
from voxgate_daemon.store.client_keys import ROLES
from voxgate_daemon.store.store import Store
from voxgate_tools.cli import daemon_options, options, output

_NEW_FILE = click.Path(dir_okay=False, path_type=Path)


@click.group("keys")
def command() -> None:
    """Add, list and revoke client keys, and rotate the store key.

    These work on the data folder, and a running daemon follows at once.
    """


@command.command()
@click.argument("name")
@click.option(
    "--role",
    "roles",
    type=click.Choice(ROLES),
    multiple=True,
    default=["verify"],
    show_default=True,
    help="What the key may do. May be repeated.",
)
@click.option("--door", "doors", multiple=True, help="A key whose decisions it may watch.")
@click.option("--out", "-o", type=_NEW_FILE, help="The file to write; by default, NAME.key.")
@click.option("--endpoint", metavar="URL", help="The daemon as the client reaches it.")
@options.as_json
@daemon_options.settings
def add(
    settings: Settings,
    name: str,
    roles: tuple[str, ...],
    doors: tuple[str, ...],
    out: Path | None,
    endpoint: str | None,
    as_json: bool,
) -> None:
    """Allow a client, and write the one file that it needs. A door is a key named for it."""
    file = out or Path(clean_name(name).replace("/", "_") + ".key")
    key = keys.add_key(settings, name, roles, file, doors=doors, endpoint=endpoint)
    if as_json:
        output.print_json(
            {"name": key.name, "roles": roles, "endpoint": key.endpoint, "file": file}
        )
    else:
        output.print_line(f"wrote {file}: {key.name} ({', '.join(roles)}) at {key.endpoint}")
    if not keys.listening_on(settings):
        output.note(f"Keys need the daemon on TCP: voxgate serve --listen {keys.USUAL_LISTEN}")


@command.command("list")
@options.as_json
@daemon_options.settings
def list_keys(settings: Settings, as_json: bool) -> None:
    """Show the keys that are allowed."""
    with Store.open(settings) as store:
        allowed = store.keys.all()
    if as_json:
        fields = ("name", "roles", "doors", "public_key", "created_at")
        output.print_json([{field: getattr(key, field) for field in fields} for key in allowed])
        return
    rows = [
        (
            key.name,
            ",".join(key.roles),
            ",".join(key.doors) or None,
            output.local_time(key.created_at),
        )
        for key in allowed
    ]
    output.print_table(("name", "roles", "doors", "created"), rows)


@command.command()
@click.argument("name")
@options.as_json
@daemon_options.settings
def revoke(settings: Settings, name: str, as_json: bool) -> None:
    """Shut a key out, its open connections and attempts included."""
    with Store.open(settings) as store:
        store.keys.revoke(clean_name(name), time.time())
    if as_json:
        output.print_json({"revoked": name})
    else:
        output.print_line(f"revoked {name}")


@command.command()
@options.as_json
@daemon_options.settings
def rotate(settings: Settings, as_json: bool) -> None:
    """Encrypt every voiceprint again, under a new store key."""
    count, damaged = keys.rotate_store_key(settings)
    if as_json:
        output.print_json({"voiceprints": count, "damaged": damaged})
    else:
        output.print_line(f"voiceprints now under a new key: {count}")
    for name in damaged:
        output.note(f"The voiceprint of {name} is damaged, and was left as it is.")
    output.note(
        f"Keep a new copy of {settings.store_key_file}. Its lines after the first key"
        " open older backups only; delete them when those backups are gone."
    )


@command.command("new-store-key")
@click.argument("file", type=_NEW_FILE)
def new_store_key(file: Path) -> None:
    """Write a store key for a new store, to serve as a systemd credential, say."""
    keyring.write_keys(file, [keyring.new_key()])
    output.print_line(f"wrote {file}")
