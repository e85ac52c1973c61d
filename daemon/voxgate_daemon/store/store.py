"""Opening a store, and making a new one."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

import sqlalchemy as sa
import zmq
from filelock import FileLock, Timeout

from voxgate.errors import VoxgateError
from voxgate_daemon.settings import Settings
from voxgate_daemon.store.audit import Audit
from voxgate_daemon.store.client_keys import ClientKeys
from voxgate_daemon.store.database import Database
from voxgate_daemon.store.keyring import Keyring, key_id, new_key, read_keys, write_keys
from voxgate_daemon.store.lockouts import Lockouts
from voxgate_daemon.store.private_files import private_file
from voxgate_daemon.store.schema import REVISION, site
from voxgate_daemon.store.speakers import Speakers

SERVER_KEY = "server key"


def database_file(settings: Settings) -> Path:
    return settings.folder / "voxgate.db"


@contextmanager
def sole_use_of_folder(settings: Settings) -> Iterator[None]:
    """A second bind to the socket would silently displace the first."""
    settings.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(settings.folder / "daemon.lock", mode=0o600)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        message = f"a daemon is already running on {settings.folder}"
        raise VoxgateError("already_running", message) from None
    try:
        yield
    finally:
        lock.release()


class Store:
    """The tables on one connection. Opening it proves that the store key is the right one."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self.keyring = Keyring(settings.store_key_file)
        self.audit = Audit(database)
        self.speakers = Speakers(database, self.keyring, self.audit)
        self.keys = ClientKeys(database, self.audit)
        self.lockouts = Lockouts(database, settings.lockout_failures, settings.lockout_seconds)
        try:
            revision = database.revision()
            if revision and revision != REVISION:
                with database.writing("schema"):
                    database.migrate()
            if not (row := revision and database.first(sa.select(site.c.sealed_server_key))):
                message = f"{database.name} is damaged, or is not a voxgate store"
                raise VoxgateError("store_failed", message)
            self.server_secret_key = self.keyring.open(row[0], SERVER_KEY)
        except BaseException:
            database.close()
            raise

    @classmethod
    def open(cls, settings: Settings, *, create: bool = False, durable: bool = True) -> Store:
        file = database_file(settings)
        if create:
            settings.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(settings.folder / "setup.lock", mode=0o600):
                if settings.database:
                    _set_up(settings.database, settings)
                elif not file.exists():
                    if Path(f"{file}-wal").exists():
                        message = f"{file} is gone, though its journal is there; restore a backup"
                        raise VoxgateError("store_failed", message)
                    with private_file(file) as draft:
                        _set_up(draft, settings)
        elif not (settings.database or file.exists()):
            message = f"there is no store in {settings.folder}; `voxgate serve` makes one"
            raise VoxgateError("no_store", message)
        return cls(Database(settings.database or file, durable=durable), settings)

    def is_news(self, notice: str) -> bool:
        """Remember what the operator was last told, and say whether this differs."""
        differs = site.update().where(site.c.notice != notice).returning(site.c.key_id)
        return bool(self.database.run(differs, notice=notice))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.database.close()


def _set_up(place: Path | str, settings: Settings) -> None:
    """Fill an empty database. Only here is a store key ever made unasked."""
    with closing(Database(place)) as database:
        with database.writing("schema"):
            if database.revision() is not None:
                return
            key_file = settings.store_key_file
            if not key_file.exists() and settings.store_key is None:
                write_keys(key_file, [new_key()])
            id = key_id(read_keys(key_file)[0])
            database.migrate()
            sealed = Keyring(key_file).seal(id, zmq.curve_keypair()[1], SERVER_KEY)
            database.run(site.insert(), key_id=id, sealed_server_key=sealed, notice="")
        database.scrub()
