"""Speakers, their sealed voiceprints, and the packs that those still need."""

import hashlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import sqlalchemy as sa

from voxgate.errors import VoxgateError
from voxgate.messages import Event
from voxgate_daemon.store.audit import Audit
from voxgate_daemon.store.database import Database
from voxgate_daemon.store.keyring import Keyring
from voxgate_daemon.store.schema import packs, site, speakers, voiceprints
from voxgate_models.voiceprint import Voiceprint

DAY_SECONDS = 86_400.0


class Record(NamedTuple):
    name: str
    consent: str
    enrolled_by: str
    enrolled_at: float
    last_used_at: float | None
    unused_days: float
    expires_at: float
    pack_id: str
    revision: int = 0


_WHO = sa.bindparam("who", type_=sa.Text)
_NOW = sa.bindparam("now", type_=sa.Double)
_RECORDS = sa.select(*(speakers.c[field] for field in Record._fields))
_FIND = _RECORDS.where(speakers.c.name == _WHO, speakers.c.expires_at > _NOW)
_PAGE = (
    _RECORDS.where(speakers.c.name > _WHO, speakers.c.expires_at > _NOW)
    .order_by(speakers.c.name)
    .limit(sa.bindparam("size"))
)
_EXPIRED = sa.select(speakers.c.name).where(speakers.c.expires_at <= _NOW).limit(20)
_NEXT_PLACE = (
    sa.select(speakers.c.name)
    .where(speakers.c.place >= sa.bindparam("start"))
    .order_by(speakers.c.place)
    .limit(1)
)
_SEALED = sa.select(voiceprints.c.sealed).where(voiceprints.c.name == _WHO)
_VECTORS = sa.select(speakers.c.name, speakers.c.sealed_vector)
_VECTOR = _VECTORS.where(speakers.c.name == _WHO)
_VECTOR_PAGE = _VECTORS.where(speakers.c.name > _WHO).order_by(speakers.c.name).limit(2000)
_TOUCH = (
    speakers.update()
    .where(speakers.c.name == _WHO, speakers.c.expires_at > _NOW)
    .where(speakers.c.revision <= sa.bindparam("as_of"))
    .values(last_used_at=_NOW, expires_at=_NOW + speakers.c.unused_days * DAY_SECONDS)
    .returning(speakers.c.revision)
)
_PACK_ID = sa.bindparam("pack", type_=sa.Text)
_PACK = sa.select(packs.c.data).where(packs.c.id == _PACK_ID)
_HAS_PACK = sa.select(packs.c.id).where(packs.c.id == _PACK_ID)
_DROP_UNUSED_PACK = packs.delete().where(
    packs.c.id == _PACK_ID, ~sa.exists().where(speakers.c.pack_id == _PACK_ID)
)
_KEY_ID = sa.select(site.c.key_id)
_INSERTS = {table: table.insert() for table in (speakers, voiceprints, packs)}
_DELETES = [table.delete().where(table.c.name == _WHO) for table in (speakers, voiceprints)]


def _place(value: bytes) -> int:
    return int.from_bytes(hashlib.sha256(value).digest()[:7])


class Speakers:
    """`keep_pack`, `put` and `remove` belong within a transaction on the subject "speakers"."""

    def __init__(self, database: Database, keyring: Keyring, audit: Audit) -> None:
        self._database = database
        self._keyring = keyring
        self._audit = audit

    def find(self, name: str, now: float = 0.0) -> Record | None:
        """None too if it had expired by `now`."""
        row = self._database.first(_FIND, who=name, now=now)
        return Record(*row) if row else None

    def require(self, name: str, now: float) -> Record:
        if record := self.find(name, now):
            return record
        raise VoxgateError("unknown_speaker", f"nobody is enrolled as {name}")

    def page(self, after: str, size: int, now: float) -> list[Record]:
        return [Record(*row) for row in self._database.run(_PAGE, who=after, size=size, now=now)]

    def expired(self, now: float) -> list[str]:
        return [row[0] for row in self._database.run(_EXPIRED, now=now)]

    def pick(self, seed: bytes) -> str | None:
        """Someone enrolled. A seed keeps its speaker while most others come and go."""
        first = self._database.first
        row = first(_NEXT_PLACE, start=_place(seed)) or first(_NEXT_PLACE, start=0)
        return row[0] if row else None

    def count(self) -> int:
        return int(self._database.first(sa.select(sa.func.count()).select_from(speakers))[0])

    def voiceprint_bytes(self, name: str) -> bytes:
        row = self._database.first(_SEALED, who=name)
        if row is None:
            raise VoxgateError("unknown_speaker", f"nobody is enrolled as {name}")
        return self._keyring.open(row[0], f"voiceprint of {name}")

    def voiceprint(self, name: str) -> Voiceprint:
        return Voiceprint.from_bytes(self.voiceprint_bytes(name))

    def vectors(self, name: str | None = None) -> Iterator[tuple[str, bytes | None]]:
        """The index vector of one speaker, if enrolled, or of everyone."""
        rows = self._database.run(_VECTOR_PAGE if name is None else _VECTOR, who=name or "")
        while rows:
            for who, sealed in rows:
                try:
                    yield who, sealed and self._keyring.open(sealed, f"vector of {who}")
                except VoxgateError:
                    yield who, None  # the voiceprint itself may still be whole
            rows = self._database.run(_VECTOR_PAGE, who=rows[-1][0]) if name is None else []

    def pack(self, id: str) -> bytes | None:
        row = self._database.first(_PACK, pack=id)
        return row[0] if row else None

    def keep_pack(self, id: str, data: Callable[[], bytes]) -> None:
        if not self._database.first(_HAS_PACK, pack=id):
            self._database.run(_INSERTS[packs], id=id, data=data())

    def touch(self, name: str, now: float, as_of: int) -> bool:
        """Put off the expiry. False if the speaker went or changed after event `as_of`."""
        return bool(self._database.run(_TOUCH, who=name, now=now, as_of=as_of))

    def put(self, record: Record, voiceprint: bytes, vector: bytes | None, event: Event) -> None:
        name, run = record.name, self._database.run
        earlier = self.find(name)
        key_id = self._database.first(_KEY_ID)[0]
        sealed_vector = vector and self._keyring.seal(key_id, vector, f"vector of {name}")
        sealed = self._keyring.seal(key_id, voiceprint, f"voiceprint of {name}")
        for delete in _DELETES if earlier else ():
            run(delete, who=name)
        run(_INSERTS[voiceprints], name=name, sealed=sealed)
        record = record._replace(revision=self._audit.append(event).number)
        run(
            _INSERTS[speakers],
            **record._asdict(),
            place=_place(name.encode()),
            sealed_vector=sealed_vector,
        )
        if earlier:
            run(_DROP_UNUSED_PACK, pack=earlier.pack_id)

    def remove(self, record: Record, event: Event) -> None:
        for delete in _DELETES:
            self._database.run(delete, who=record.name)
        self._database.run(_DROP_UNUSED_PACK, pack=record.pack_id)
        self._audit.append(event)

    def reseal(self, name: str, key_id: str) -> None:
        for table, column, purpose in (
            (voiceprints, "sealed", f"voiceprint of {name}"),
            (speakers, "sealed_vector", f"vector of {name}"),
        ):
            named = table.c.name == name
            row = self._database.first(sa.select(table.c[column]).where(named))
            if row and row[0]:
                sealed = self._keyring.seal(key_id, self._keyring.open(row[0], purpose), purpose)
                self._database.run(table.update().where(named), **{column: sealed})
