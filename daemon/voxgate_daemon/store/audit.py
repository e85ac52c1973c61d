"""The audit log: every decision and administrative action, numbered in the order of commit."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from msgspec.structs import replace

from voxgate.messages import Event
from voxgate_daemon.store.database import Database
from voxgate_daemon.store.schema import events

DECISIONS = ("verify", "identify")
SPEAKER_CHANGES = ("enroll", "import", "delete", "expire")
KINDS = (
    *DECISIONS,
    *SPEAKER_CHANGES,
    *("export", "unlock", "key_add", "key_revoke", "key_rotate", "backup", "restore"),
)
COLUMNS = tuple(column.name for column in events.columns)

_LATEST = sa.select(sa.func.coalesce(sa.func.max(events.c.number), 0))
_APPEND = events.insert().values(number=_LATEST.scalar_subquery() + 1).returning(events.c.number)
_AFTER = (
    events.select()
    .where(events.c.number > sa.bindparam("after"))
    .order_by(events.c.number)
    .limit(sa.bindparam("limit"))
)
_CHANGES = sa.select(events.c.name).where(
    events.c.kind.in_(SPEAKER_CHANGES), events.c.number > sa.bindparam("after")
)
PAGE_ROWS = 500
_RECENT_ROWS = 20_000


class Audit:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, event: Event) -> Event:
        """Within a transaction. The lock makes a lower number commit before a higher one."""
        self._database.lock("audit")
        values = {name: getattr(event, name) for name in COLUMNS[1:]}
        return replace(event, number=self._database.first(_APPEND, **values)[0])

    def latest(self) -> int:
        return int(self._database.first(_LATEST)[0])

    def after(self, number: int) -> list[Event]:
        return _events(self._database.run(_AFTER, after=number, limit=PAGE_ROWS))

    def speakers_changed_after(self, number: int) -> set[str]:
        return {row[0] for row in self._database.run(_CHANGES, after=number)}

    def recent_decisions(self, limit: int, sources: Collection[str] | None) -> list[Event]:
        """Looks only so far back, so that a quiet door's question cannot hold up the daemon."""
        query = events.select().where(events.c.number > self.latest() - _RECENT_ROWS)
        query = query.where((events.c.kind + "").in_(DECISIONS))  # + "": walk the numbers instead
        if sources is not None:
            query = query.where(events.c.source.in_(sources))
        return _events(self._database.run(query.order_by(events.c.number.desc()).limit(limit)))[
            ::-1
        ]

    def search(
        self,
        *,
        after: int = 0,
        since: float | None = None,
        until: float | None = None,
        **one_of: Collection[str],
    ) -> Iterator[Event]:
        """Events in order, read a page at a time. `one_of` gives allowed values by column."""
        query = _AFTER.where(*(events.c[name].in_(v) for name, v in one_of.items() if v))
        if since is not None:
            query = query.where(events.c.time >= since)
        if until is not None:
            query = query.where(events.c.time < until)
        while page := _events(self._database.run(query, after=after, limit=PAGE_ROWS)):
            yield from page
            after = page[-1].number


def _events(rows: Sequence[tuple[Any, ...]]) -> list[Event]:
    found = (Event(**dict(zip(COLUMNS, row, strict=True))) for row in rows)
    return [replace(each, prompt_checked=bool(each.prompt_checked)) for each in found]
