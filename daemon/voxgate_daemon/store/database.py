"""One connection, and all that differs between SQLite and PostgreSQL."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from voxgate.errors import VoxgateError
from voxgate_daemon.store.schema import REVISION

_WAIT_MS = 5000
_TAKE_LOCK = sa.text("SELECT pg_advisory_xact_lock(:lock)")
_SET_NAME = sa.text("SELECT set_config('application_name', :name, false)")
_NAMES_OF_PEERS = sa.text(
    "SELECT DISTINCT application_name FROM pg_stat_activity"
    " WHERE datname = current_database() AND application_name LIKE 'voxgate %'"
)


class Database:
    """Statements commit by themselves, except within `writing`. Every failure is `store_failed`."""

    def __init__(self, place: Path | str, *, durable: bool = True) -> None:
        self.shared = not isinstance(place, Path)
        self._durable = durable
        self._writing = False
        if isinstance(place, Path):
            self.name = str(place)
            url = sa.URL.create("sqlite", database=self.name)
            options: dict[str, Any] = {"timeout": _WAIT_MS / 1000, "check_same_thread": False}
        else:
            url = _postgres_url(place)
            self.name = url.set(drivername="postgresql", query={}).render_as_string()
            options = {"connect_timeout": 3, "tcp_user_timeout": _WAIT_MS}
            options["client_encoding"] = "utf8"
            # A daemon that stalls must not keep the others waiting on its locks.
            options["options"] = f"-c lock_timeout={_WAIT_MS}"
            options["options"] += f" -c idle_in_transaction_session_timeout={_WAIT_MS}"
        self._options = options
        try:
            engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
            # Applied at each connect, so that a label outlasts a restart of PostgreSQL.
            sa.event.listen(engine, "do_connect", lambda *call: call[-1].update(options))
            self.connection = engine.connect()
        except ImportError:
            message = "PostgreSQL needs an extra: pip install 'voxgate[postgres]'"
            raise VoxgateError("missing_extra", message) from None
        except SQLAlchemyError as error:
            raise self._failure(error) from None
        if not self.shared:
            for pragma in ("journal_mode=WAL", "secure_delete=ON", "fullfsync=ON"):
                self.sql(f"PRAGMA {pragma}")

    def run(self, statement: sa.Executable, /, **values: object) -> Sequence[Any]:
        try:
            result = self.connection.execute(statement, values)
            return result.all() if result.returns_rows else ()
        except SQLAlchemyError as error:
            raise self._failure(error) from None

    def first(self, statement: sa.Executable, /, **values: object) -> Any:
        rows = self.run(statement, **values)
        return rows[0] if rows else None

    def sql(self, text: str) -> Sequence[Any]:
        return self.run(sa.text(text))

    def _failure(self, error: SQLAlchemyError) -> VoxgateError:
        if hasattr(self, "connection") and not self._writing:
            self._roll_back()
        # The driver's own words only: SQLAlchemy's would quote the values of the statement.
        cause = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
        return VoxgateError("store_failed", f"the store {self.name} failed: {cause}")

    def _roll_back(self) -> None:
        with suppress(SQLAlchemyError):
            self.connection.rollback()  # which also lets a lost connection be made again

    @contextmanager
    def writing(self, *subjects: str, durable: bool = True) -> Iterator[None]:
        """A transaction that no other writer about the same subjects can interleave with.

        Unless `durable`, it survives the death of the process but perhaps not a power cut.
        """
        if self.shared:
            self.run(_BEGIN)
        else:
            self.run(_SYNCHRONOUS[durable and self._durable])
            self.run(_BEGIN_IMMEDIATE)
        self._writing = True
        try:
            for subject in subjects:
                self.lock(subject)
            yield
            self.run(_COMMIT)
        except BaseException:
            self._roll_back()
            raise
        finally:
            self._writing = False

    def lock(self, subject: str) -> None:
        """Hold `subject` to the end of the transaction. SQLite has one writer anyway."""
        if self.shared:
            self.run(_TAKE_LOCK, lock=zlib.crc32(subject.encode()))

    def revision(self) -> str | None:
        try:
            if not sa.inspect(self.connection).has_table("alembic_version"):
                return None
        except SQLAlchemyError as error:
            raise self._failure(error) from None
        rows = self.sql("SELECT version_num FROM alembic_version")
        return rows[0][0] if rows else None

    def migrate(self) -> None:
        """Bring the tables up to date. Call it within `writing`, to make that atomic."""
        found = self.revision()
        if found == REVISION:
            return
        if found and found > REVISION:
            message = f"{self.name} was written by a later voxgate; upgrade this one"
            raise VoxgateError("store_too_new", message)
        from alembic import command, config  # slow to import, and seldom needed

        setup = config.Config(attributes={"connection": self.connection})
        scripts = str(Path(__file__).with_name("migrations"))
        setup.set_main_option("script_location", scripts.replace("%", "%%"))
        try:
            command.upgrade(setup, "head")
        except SQLAlchemyError as error:
            raise self._failure(error) from None

    def check(self) -> None:
        """Refuse a SQLite file whose structure is damaged."""
        if not self.shared and (verdict := self.sql("PRAGMA quick_check(1)")[0][0]) != "ok":
            message = f"the store {self.name} is damaged ({' '.join(verdict.split())})"
            raise VoxgateError("store_failed", f"{message}; restore a backup")

    def scrub(self) -> bool:
        """Empty SQLite's journal, where deleted values linger. False while a reader holds it."""
        if self.shared:
            return True
        self.sql("PRAGMA busy_timeout=100")
        try:
            return not self.sql("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]
        finally:
            self.sql(f"PRAGMA busy_timeout={_WAIT_MS}")

    def announce(self, label: str) -> list[str]:
        """Label this connection, and return the labels of all now on the same PostgreSQL."""
        if not self.shared:
            return []
        self._options["application_name"] = f"voxgate {label}"
        self.run(_SET_NAME, name=self._options["application_name"])
        return [row[0].removeprefix("voxgate ") for row in self.run(_NAMES_OF_PEERS)]

    def close(self) -> None:
        with suppress(SQLAlchemyError):
            self.connection.close()


_BEGIN, _BEGIN_IMMEDIATE, _COMMIT = map(sa.text, ("BEGIN", "BEGIN IMMEDIATE", "COMMIT"))
_SYNCHRONOUS = {
    True: sa.text("PRAGMA synchronous=FULL"),
    False: sa.text("PRAGMA synchronous=NORMAL"),
}


def _postgres_url(text: str) -> sa.URL:
    with suppress(SQLAlchemyError, ValueError):
        url = sa.make_url(text)
        if url.get_backend_name() in ("postgresql", "postgres"):
            return url.set(drivername="postgresql+psycopg")
    raise VoxgateError("bad_setting", "`database` must look like postgresql://USER@HOST/NAME")
