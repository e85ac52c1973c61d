"""A copy of the SQLite store, taken while the daemon runs, and putting one back."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from voxgate.errors import VoxgateError
from voxgate.messages import OWNER, Event
from voxgate_daemon.settings import Settings
from voxgate_daemon.store.database import Database
from voxgate_daemon.store.keyring import read_keys
from voxgate_daemon.store.private_files import private_file
from voxgate_daemon.store.store import Store, database_file, sole_use_of_folder


def back_up(settings: Settings, file: Path) -> int:
    """Returns the number of speakers. The voiceprints stay sealed, and the key is not copied."""
    _refuse_postgres(settings)
    with Store.open(settings) as store, private_file(file) as draft:
        try:
            with (
                closing(sqlite3.connect(database_file(settings))) as source,
                closing(sqlite3.connect(draft)) as copy,
            ):
                source.backup(copy)
        except sqlite3.Error as error:
            raise VoxgateError("store_failed", f"cannot write {file}: {error}") from None
        with Store(Database(draft), settings) as saved:
            saved.database.check()
            count = saved.speakers.count()
        _record(store, "backup", file)
    return count


def restore(settings: Settings, file: Path, *, replace: bool = False) -> int:
    """Check the backup against the store key, then make it the store. The daemon must be down."""
    _refuse_postgres(settings)
    target = database_file(settings)
    with sole_use_of_folder(settings):
        if target.exists() and not replace:
            message = f"{target} exists; give --replace to lose what changed since the backup"
            raise VoxgateError("file_exists", message)
        read_keys(settings.store_key_file)
        with private_file(target, replace=True) as draft:
            shutil.copyfile(file, draft)
            try:
                with Store(Database(draft), settings) as store:
                    store.database.check()
                    count = store.speakers.count()
                    _record(store, "restore", file)
            except VoxgateError as error:
                raise VoxgateError(
                    error.code, error.message.replace(str(draft), str(file))
                ) from None
            for journal in ("-wal", "-shm"):  # they belong to the file that is going
                Path(f"{target}{journal}").unlink(missing_ok=True)
    return count


def _record(store: Store, kind: str, file: Path) -> None:
    with store.database.writing():
        store.audit.append(Event(time=time.time(), kind=kind, source=OWNER, detail=file.name))


def _refuse_postgres(settings: Settings) -> None:
    if settings.database:
        raise VoxgateError("bad_setting", "back PostgreSQL up with its own tools, such as pg_dump")
