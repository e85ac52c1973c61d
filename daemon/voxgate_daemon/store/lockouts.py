"""Failures in a row, by claimed name.

An attempt is counted as a failure before it is scored, and taken off again if it proves not to
be one. So neither parallel attempts nor a crash get around the count.
"""

import secrets
from typing import NamedTuple

import sqlalchemy as sa

from voxgate_daemon.store.database import Database
from voxgate_daemon.store.schema import lockouts

LONGEST_LOCK_SECONDS = 86_400.0
_FORGET_SECONDS = 90 * 86_400.0

_NAMED = lockouts.c.name == sa.bindparam("who")
_FIND = sa.select(lockouts.c.failures, lockouts.c.streak_id, lockouts.c.locked_until).where(_NAMED)
_INSERT, _UPDATE = lockouts.insert(), lockouts.update().where(_NAMED)
_CLEAR = lockouts.delete().where(_NAMED)
_FORGET = lockouts.delete().where(lockouts.c.failed_at < sa.bindparam("before"))


class Streak(NamedTuple):
    failures: int = 0
    streak_id: int = 0
    locked_until: float = 0.0


class Lockouts:
    """Every change is made within a transaction on that name."""

    def __init__(
        self, database: Database, allowed_failures: int, first_lock_seconds: float
    ) -> None:
        self._database = database
        self._allowed_failures = allowed_failures
        self._first_lock_seconds = first_lock_seconds

    def streak(self, name: str) -> Streak:
        return Streak(*self._database.first(_FIND, who=name) or ())

    def lock_seconds(self, failures: int) -> float:
        doublings = failures - self._allowed_failures
        if doublings < 0:
            return 0.0
        return min(self._first_lock_seconds * 2.0 ** min(doublings, 64), LONGEST_LOCK_SECONDS)

    def count(self, name: str, streak: Streak, now: float) -> Streak:
        """Add a failure to the name's present `streak`."""
        return self._write(name, streak, streak.failures + 1, now)

    def confirm(self, name: str, counted: Streak, now: float) -> Streak:
        """The attempt did fail. Any lock runs from its end."""
        streak = self.streak(name)
        if streak.streak_id != counted.streak_id:  # an accept or an unlock came between
            return self.count(name, streak, now)
        if self.lock_seconds(streak.failures):
            return self._write(name, streak, streak.failures, now)
        return streak

    def take_back(self, name: str, counted: Streak) -> None:
        """The attempt heard no speech."""
        streak = self.streak(name)
        if streak.streak_id != counted.streak_id:
            return
        if streak.failures <= 1:
            self.clear(name)
            return
        # A lock stays if it is owed to a later attempt.
        owed = streak.failures > max(counted.failures, self._allowed_failures)
        until = streak.locked_until if owed else 0.0
        self._database.run(_UPDATE, who=name, failures=streak.failures - 1, locked_until=until)

    def clear(self, name: str) -> None:
        self._database.run(_CLEAR, who=name)

    def forget_old(self, now: float) -> None:
        self._database.run(_FORGET, before=now - _FORGET_SECONDS)

    def _write(self, name: str, old: Streak, failures: int, now: float) -> Streak:
        seconds = self.lock_seconds(failures)
        new = Streak(
            failures, old.streak_id or secrets.randbits(62) + 1, now + seconds if seconds else 0.0
        )
        if old.failures:
            self._database.run(_UPDATE, who=name, failed_at=now, **new._asdict())
        else:
            self._database.run(_INSERT, name=name, failed_at=now, **new._asdict())
        return new
