"""Watchers ask for what follows their cursor, and are answered as soon as there is something.

Nothing is pushed unasked, so a watcher that never reads costs one reply and loses no event.
"""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from voxgate import messages
from voxgate.errors import VoxgateError
from voxgate.messages import FRESH_SECONDS, HOLD_SECONDS, Event
from voxgate_daemon.engine.callers import Caller, Peer
from voxgate_daemon.engine.context import Context
from voxgate_daemon.store.audit import DECISIONS, PAGE_ROWS

MOST_WATCHERS = 2000


class _Held(NamedTuple):
    id: int
    caller: Caller
    cursor: int
    since: float


class Watchers:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._audit = context.store.audit
        self._published = self._audit.latest()
        self.held: dict[Peer, _Held] = {}

    def history(self, caller: Caller, request: messages.History) -> messages.Events:
        latest = self._audit.latest()
        events = self._audit.recent_decisions(request.limit, caller.sources)
        return messages.Events(request.id, self._view(caller, events, past=True), latest)

    def is_keeping_up(self, request: messages.Request) -> bool:
        """Such a request is cheap, and comes as often as decisions do: no rate limit fits it."""
        return isinstance(request, messages.Watch) and self._published - (request.after or 0) < 50

    def watch(self, peer: Peer, caller: Caller, request: messages.Watch) -> None:
        self.publish()
        self._release(peer, ())  # a connection has one question open at a time
        # A cursor from the future comes from before a restore.
        cursor = self._published if request.after is None else min(request.after, self._published)
        missed = self._audit.after(cursor) if cursor < self._published else []
        cursor = missed[-1].number if missed else cursor
        events, more = (
            self._view(caller, missed, past=not request.following),
            cursor < self._published,
        )
        if events or more or not request.following:
            self._context.send(peer, messages.Events(request.id, events, cursor, more))
        elif len(self.held) >= MOST_WATCHERS:
            raise VoxgateError("overloaded", f"the daemon serves {MOST_WATCHERS} watchers at most")
        else:
            self.held[peer] = _Held(request.id, caller, cursor, self._context.clock.steady())

    def publish(self) -> None:
        """Pass on what has been recorded since the last call, by this daemon or another."""
        while events := self._audit.after(self._published):
            self._pass_on(events)
            if len(events) < PAGE_ROWS:
                return

    def _pass_on(self, events: list[Event]) -> None:
        self._published = events[-1].number
        self._context.output.published += self._view(Caller(), events, past=False)
        for peer, held in list(self.held.items()):
            news = [event for event in events if event.number > held.cursor]
            if visible := self._view(held.caller, news, past=False):
                self._release(peer, visible)

    def release_old(self, now: float) -> None:
        """An empty answer now and then shows both sides that the other is still there."""
        for peer in [peer for peer, held in self.held.items() if now - held.since >= HOLD_SECONDS]:
            self._release(peer, ())

    def _release(self, peer: Peer, events: tuple[Event, ...]) -> None:
        if (held := self.held.pop(peer, None)) is None:
            return
        waited = self._context.clock.steady() - held.since
        cursor = max(held.cursor, self._published)
        try:
            self._context.caller(held.caller.public_key)
        except VoxgateError as error:
            self._context.refuse(peer, held.id, error)
        else:
            self._context.send(
                peer, messages.Events(held.id, events, cursor, waited_seconds=waited)
            )

    def _view(self, caller: Caller, events: Iterable[Event], *, past: bool) -> tuple[Event, ...]:
        now = self._context.clock.wall()
        return tuple(
            replace(
                caller.view(event),
                past=past or abs(now - event.time) > FRESH_SECONDS,
                age_seconds=max(0.0, now - event.time),
            )
            for event in events
            if event.kind in DECISIONS and caller.may_watch(event)
        )
