"""The allow-list of client keys, with each key's roles and its allowance of failures."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from voxgate.errors import VoxgateError
from voxgate.messages import OWNER, Event
from voxgate_daemon.store.audit import Audit
from voxgate_daemon.store.database import Database
from voxgate_daemon.store.schema import client_keys as keys

ROLES = ("verify", "enroll", "watch", "admin")

_BY_PUBLIC_KEY = keys.c.public_key == sa.bindparam("key")
_FIND = keys.select().where(_BY_PUBLIC_KEY)
_UPDATE = keys.update().where(_BY_PUBLIC_KEY)


@dataclass(frozen=True)
class ClientKey:
    name: str
    public_key: str
    roles: tuple[str, ...]
    doors: tuple[str, ...] = ()
    created_at: float = 0.0
    clear_at: float = 0.0


class ClientKeys:
    def __init__(self, database: Database, audit: Audit) -> None:
        self._database = database
        self._audit = audit

    def find(self, public_key: str) -> ClientKey | None:
        row = self._database.first(_FIND, key=public_key)
        return _key(row) if row else None

    def require(self, public_key: str) -> ClientKey:
        if key := self.find(public_key):
            return key
        raise VoxgateError("unauthorized", "this key has been revoked")

    def all(self) -> list[ClientKey]:
        return [_key(row) for row in self._database.run(keys.select().order_by(keys.c.name))]

    def add(self, key: ClientKey) -> None:
        with self._database.writing("keys"):
            if self._database.first(keys.select().where(keys.c.name == key.name)):
                message = f"a key named {key.name} exists; revoke it first, or choose another name"
                raise VoxgateError("key_exists", message)
            lists = {"roles": "\n".join(key.roles), "doors": "\n".join(key.doors)}
            self._database.run(keys.insert(), **vars(key) | lists)
            self._record("key_add", key.name, key.created_at, " ".join(key.roles))

    def revoke(self, name: str, now: float) -> None:
        with self._database.writing("keys"):
            delete = keys.delete().where(keys.c.name == name).returning(keys.c.name)
            if not self._database.run(delete):
                raise VoxgateError(
                    "unknown_key", f"no key is named {name}; see `voxgate keys list`"
                )
            self._record("key_revoke", name, now)

    def set_clear_at(self, key: ClientKey, clear_at: float) -> None:
        self._database.run(_UPDATE, key=key.public_key, clear_at=clear_at)

    def _record(self, kind: str, name: str, now: float, detail: str = "") -> None:
        self._audit.append(Event(time=now, kind=kind, source=OWNER, name=name, detail=detail))


def _key(row: tuple[Any, ...]) -> ClientKey:
    name, public_key, roles, doors, *times = row
    return ClientKey(name, public_key, tuple(roles.splitlines()), tuple(doors.splitlines()), *times)
