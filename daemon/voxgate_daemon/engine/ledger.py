"""The two transactions of an attempt: it is charged as a failure, and later settled."""

import math

from msgspec.structs import replace

from voxgate.errors import VoxgateError
from voxgate.messages import Event
from voxgate_daemon.engine.context import Context
from voxgate_daemon.store.lockouts import Streak


class Ledger:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._store = context.store
        self._seconds_per_failure = 60 / context.settings.key_failures_per_minute

    def charge(self, public_key: str | None, name: str | None, *, may_wait: bool) -> Streak | None:
        """Count a failure against both. A locked name is refused, or if it `may_wait`, skipped."""
        if not (public_key or name):
            return None
        now = self._context.clock.wall()
        with self._store.database.writing(*_subjects(name, public_key), durable=False):
            if public_key:
                self._charge_key(public_key, now)
            if not name:
                return None
            streak = self._store.lockouts.streak(name)
            if streak.locked_until <= now:
                return self._store.lockouts.count(name, streak, now)
            if may_wait:
                return None
            seconds = math.ceil(streak.locked_until - now)
            raise VoxgateError(
                "locked",
                f"{name} is locked after too many failures; try again in {seconds} s,"
                " or have the owner run `voxgate speakers unlock`",
            )

    def _charge_key(self, public_key: str, now: float) -> None:
        key = self._store.keys.require(public_key)
        clear_at = max(key.clear_at, now) + self._seconds_per_failure
        allowance = self._context.settings.key_failure_burst * self._seconds_per_failure
        if (wait := clear_at - now - allowance) > 1e-3:
            message = f"the key {key.name} has failed too often; try again in {math.ceil(wait)} s"
            raise VoxgateError("rate_limited", message)
        self._store.keys.set_clear_at(key, clear_at)

    def settle(
        self,
        event: Event,
        *,
        public_key: str | None,
        speaker: str | None,
        as_of: int,
        counted: Streak | None,
        scored: bool,
        durable: bool,
    ) -> Event:
        """Record the decision. An accept stands only if its grounds still do.

        `speaker` is whose voiceprint was scored, as it stood at event `as_of`; `counted` is what
        `charge` returned; `scored` is whether the attempt was a real try.
        """
        store, now = self._store, event.time
        with store.database.writing(*_subjects(event.name, public_key), durable=durable):
            key = store.keys.find(public_key) if public_key else None
            if event.accepted:
                if public_key and not key:
                    event = _withheld(event, "unauthorized")
                elif event.kind == "identify" and self._is_locked(speaker, now):
                    event = _withheld(event, "locked")
                elif not (speaker and store.speakers.touch(speaker, now, as_of)):
                    event = _withheld(event, "speaker_changed")
            failed = scored and not event.accepted
            if key and not failed:
                store.keys.set_clear_at(key, key.clear_at - self._seconds_per_failure)
            if counted and event.name:
                if event.accepted:
                    store.lockouts.clear(event.name)
                elif not failed:
                    store.lockouts.take_back(event.name, counted)
                elif (until := store.lockouts.confirm(event.name, counted, now).locked_until) > now:
                    detail = f"{event.detail} locked for {until - now:.0f} s"
                    event = replace(event, detail=detail.strip())
            return store.audit.append(event)

    def _is_locked(self, name: str | None, now: float) -> bool:
        return name is not None and self._store.lockouts.streak(name).locked_until > now


def _withheld(event: Event, reason: str) -> Event:
    name = event.name if event.kind == "verify" else None
    return replace(event, outcome="undecided", reason=reason, name=name)


def _subjects(name: str | None, public_key: str | None) -> list[str]:
    return [f"speaker {name}"] * bool(name) + [f"key {public_key}"] * bool(public_key)
