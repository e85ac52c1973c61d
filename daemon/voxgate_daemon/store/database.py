"""One connection, and all that differs between SQLite and PostgreSQL."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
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
    """Statements commit by themselves, except within `writing`. Every failure is `store_failed`.

    SQLAlchemy writes the SQL, once for each statement, and the driver's own cursor runs it:
    `Connection.execute` would add a tenth to the cost of a decision.
    """

    def __init__(self, place: Path | str, *, durable: bool = True) -> None:
        self.shared = not isinstance(place, Path)
        self._durable = durable
        self._writing = False
        self._compile = lru_cache(maxsize=128)(self._compile_afresh)
        self._options: dict[str, Any]
        if isinstance(place, Path):
            self.name = str(place)
            url = sa.URL.create("sqlite", database=self.name)
            self._options = {"timeout": _WAIT_MS / 1000, "check_same_thread": False}
        else:
            url = _postgres_url(place)
            self.name = url.set(drivername="postgresql", query={}).render_as_string()
            # A daemon that stalls must not keep the others waiting on its locks.
            limits = ("lock_timeout", "idle_in_transaction_session_timeout")
            self._options = {
                "connect_timeout": 3,
                "tcp_user_timeout": _WAIT_MS,
                "client_encoding": "utf8",
                "options": " ".join(f"-c {limit}={_WAIT_MS}" for limit in limits),
            }
        try:
            self._engine = sa.create_engine(
                url,
                isolation_level="AUTOCOMMIT",
                poolclass=sa.NullPool,
                paramstyle="pyformat" if self.shared else "named",
            )
        except ImportError:
            message = "PostgreSQL needs an extra: pip install 'voxgate[postgres]'"
            raise VoxgateError("missing_extra", message) from None
        # Applied at each connect, so that a label outlasts a restart of PostgreSQL.
        sa.event.listen(self._engine, "do_connect", lambda *call: call[-1].update(self._options))
        self._errors = (SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error, UnicodeError)
        self._connect()
        if not self.shared:
            for pragma in ("journal_mode=WAL", "secure_delete=ON", "fullfsync=ON"):
                self.sql(f"PRAGMA {pragma}")

    def _connect(self) -> None:
        try:
            self.connection = self._engine.connect()
        except self._errors as error:
            raise self._failure(error) from None
        self._cursor: Any = self.connection.connection.cursor()

    def _compile_afresh(self, statement: sa.ClauseElement, *names: str) -> tuple[str, Any]:
        compiled: Any = statement.compile(self._engine, column_keys=names)
        expanded = compiled.construct_expanded_state(dict.fromkeys(names))
        return expanded.statement, expanded.parameters

    def run(self, statement: sa.ClauseElement, /, **values: object) -> list[Any]:
        text, constants = self._compile(statement, *values)
        return self.sql(text, constants | values)

    def first(self, statement: sa.ClauseElement, /, **values: object) -> Any:
        rows = self.run(statement, **values)
        return rows[0] if rows else None

    def sql(self, text: str, values: Any = ()) -> list[Any]:
        try:
            return self._execute(text, values)
        except VoxgateError:
            if not (self.shared and self._cursor.connection.closed) or self._writing:
                raise
        # PostgreSQL may be back. What runs outside a transaction is safe to repeat.
        self.connection.invalidate()
        self._connect()
        return self._execute(text, values)

    def _execute(self, text: str, values: Any) -> list[Any]:
        try:
            self._cursor.execute(text, values)
            return self._cursor.fetchall() if self._cursor.description else []
        except self._errors as error:
            raise self._failure(error) from None

    def _failure(self, error: BaseException) -> VoxgateError:
        # The driver's own words only: SQLAlchemy's would quote the values of the statement.
        cause = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
        return VoxgateError("store_failed", f"the store {self.name} failed: {cause}")

    @contextmanager
    def writing(self, *subjects: str, durable: bool = True) -> Iterator[None]:
        """A transaction that no other writer about the same subjects can interleave with.

        Unless `durable`, it survives the death of the process but perhaps not a power cut.
        """
        if not self.shared:
            self.sql(f"PRAGMA synchronous={'FULL' if durable and self._durable else 'NORMAL'}")
        self.sql("BEGIN" if self.shared else "BEGIN IMMEDIATE")
        self._writing = True
        try:
            for subject in subjects:
                self.lock(subject)
            yield
            self.sql("COMMIT")
        except BaseException:
            with suppress(VoxgateError):  # the failure may have rolled it back already
                self.sql("ROLLBACK")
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
        except self._errors as error:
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
        except self._errors as error:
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
        self._options["application_name"] = name = f"voxgate {label}"
        self.run(_SET_NAME, name=name)
        return [row[0].removeprefix("voxgate ") for row in self.run(_NAMES_OF_PEERS)]

    def close(self) -> None:
        with suppress(*self._errors):
            self._cursor.close()
        with suppress(*self._errors):
            self.connection.close()


def _postgres_url(text: str) -> sa.URL:
    with suppress(SQLAlchemyError, ValueError):
        url = sa.make_url(text)
        if url.get_backend_name() in ("postgresql", "postgres"):
            return url.set(drivername="postgresql+psycopg")
    raise VoxgateError("bad_setting", "`database` must look like postgresql://USER@HOST/NAME")
