"""Issuing client keys, and rotating the store key. Both work while a daemon is running."""

import socket
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
import zmq

from voxgate.address import KeyFile
from voxgate.errors import VoxgateError
from voxgate.messages import OWNER, Event
from voxgate.names import clean_name
from voxgate_daemon.settings import Settings
from voxgate_daemon.store import keyring
from voxgate_daemon.store.client_keys import ROLES, ClientKey
from voxgate_daemon.store.private_files import write_private
from voxgate_daemon.store.schema import site
from voxgate_daemon.store.store import SERVER_KEY, Store

USUAL_LISTEN = "tcp://0.0.0.0:7420"


def listening_on(settings: Settings) -> str | None:
    """Where the daemon on this folder listens, or is set to."""
    running = settings.folder / "run" / "listen"
    return running.read_text() if running.exists() else settings.listen


def add_key(
    settings: Settings,
    name: str,
    roles: Sequence[str],
    file: Path,
    *,
    doors: Sequence[str] = (),
    endpoint: str | None = None,
) -> KeyFile:
    """Write `file`, which alone holds the secret, and put its public half on the allow-list."""
    name, doors = clean_name(name), tuple(map(clean_name, doors))
    if name.casefold() == OWNER:
        raise VoxgateError("bad_name", f"{name} stands for the local socket; choose another name")
    if not roles or not set(roles) <= set(ROLES):
        raise VoxgateError("bad_role", f"a key has one or more of the roles {', '.join(ROLES)}")
    if doors and ("watch" not in roles or "admin" in roles):
        raise VoxgateError("bad_role", "only a key with the role watch, less admin, has doors")
    if endpoint is None:
        endpoint = listening_on(settings) or USUAL_LISTEN
        for anywhere in ("//0.0.0.0:", "//*:", "//[::]:"):
            endpoint = endpoint.replace(anywhere, f"//{socket.gethostname()}:")
    if not endpoint.startswith("tcp://"):
        raise VoxgateError("bad_endpoint", f"{endpoint}: a key's endpoint is tcp://HOST:PORT")
    public, secret = (half.decode() for half in zmq.curve_keypair())
    with Store.open(settings, create=True) as store:
        server_key = zmq.curve_public(store.server_secret_key).decode()
        key = KeyFile(
            name=name,
            endpoint=endpoint,
            server_key=server_key,
            public_key=public,
            secret_key=secret,
        )
        write_private(file, msgspec.json.format(msgspec.json.encode(key)) + b"\n")
        try:
            ordered = tuple(role for role in ROLES if role in roles)
            store.keys.add(ClientKey(name, public, ordered, doors, time.time()))
        except BaseException:
            file.unlink()
            raise
    return key


def rotate_store_key(settings: Settings) -> tuple[int, list[str]]:
    """Seal everything under a new key. Returns how many voiceprints, and whose were damaged.

    The new key is on disk beside the old ones before anything uses it, so a crash loses nothing.
    """
    with Store.open(settings) as store:
        database, path, key = store.database, store.keyring.path.resolve(), keyring.new_key()
        id = keyring.key_id(key)
        with database.writing("speakers"):
            keyring.write_keys(path, [key, *keyring.read_keys(path)], replace=True)
            sealed = store.keyring.seal(id, store.server_secret_key, SERVER_KEY)
            database.run(site.update(), key_id=id, sealed_server_key=sealed)
            store.audit.append(Event(time=time.time(), kind="key_rotate", source=OWNER, detail=id))
        count, damaged, after = 0, [], ""
        while page := store.speakers.page(after, 20, now=0):
            began = time.monotonic()
            with database.writing("speakers"):
                for record in page:
                    try:
                        store.speakers.reseal(record.name, id)
                        count += 1
                    except VoxgateError as error:
                        if error.code == "store_failed":
                            raise
                        damaged.append(record.name)
            after = page[-1].name
            time.sleep(time.monotonic() - began)  # SQLite has no queue: leave the daemon its turn
        database.scrub()
    return count, damaged
