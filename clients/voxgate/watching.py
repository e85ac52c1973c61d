"""Following the numbered decisions, with no gap across a lost connection."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Self

from msgspec.structs import replace

from voxgate.conversation import Conversation, Exchange, Steps
from voxgate.errors import VoxgateError
from voxgate.messages import FRESH_SECONDS, HOLD_SECONDS, Event, Events, Watch

_PASSING_TROUBLE = {
    "no_daemon",
    "connection_lost",
    "timeout",
    "store_failed",
    "rate_limited",
    "overloaded",
}
_RETRY_SECONDS = 0.5


class WatchSteps:
    def __init__(
        self,
        conversation: Conversation,
        after: int | None,
        reconnect: bool,
        on_connection: Callable[[bool], None] | None,
    ) -> None:
        self.conversation = conversation
        conversation.timeout += HOLD_SECONDS
        self.cursor = after
        self.connected = False
        self._reconnect = reconnect
        self._on_connection = on_connection
        self._following = False
        self._exchange: Exchange | None = None
        self._asked_at = self._retry_at = 0.0
        self._queue: deque[tuple[Event, float]] = deque()

    def open(self) -> Steps[Self]:
        """Fix the starting point now, so that nothing is missed before the first read."""
        try:
            while not self.connected:
                yield from self._advance(math.inf)
        except BaseException:
            self.conversation.close()
            raise
        return self

    def poll(self, timeout: float = math.inf) -> Steps[Event | None]:
        """The next decision, or None after `timeout` seconds without one."""
        deadline = time.monotonic() + timeout
        while not self._queue:
            try:
                yield from self._advance(deadline)
            except VoxgateError as error:
                self._lose()
                if not (self._reconnect and error.code in _PASSING_TROUBLE):
                    raise
            if not self._queue and time.monotonic() >= deadline:
                return None
        event, sent_at = self._queue.popleft()
        # Time spent in buffers and in this queue counts, so a stalled reader sees nothing as fresh.
        age = event.age_seconds + max(0.0, time.monotonic() - sent_at)
        return replace(event, age_seconds=age, past=event.past or age > FRESH_SECONDS)

    def _advance(self, deadline: float) -> Steps[None]:
        now = time.monotonic()
        if now < self._retry_at:
            yield max(0.0, min(self._retry_at, deadline) - now)
            return
        if self._exchange is None:
            earlier_wire = self.conversation.wire
            self._exchange, self._asked_at = self.conversation.open(), now
            if self.conversation.wire is not earlier_wire:
                self._following = False
            yield from self._exchange.send(Watch(self._exchange.id, self.cursor, self._following))
        exchange = self._exchange
        yield from exchange.until(
            lambda: bool(exchange.replies) or time.monotonic() >= deadline,
            nap_seconds=min(1.0, max(0.0, deadline - now)),
        )
        if exchange.replies and isinstance(reply := exchange.replies.pop(), Events):
            self._take(reply)

    def _take(self, reply: Events) -> None:
        self._end_exchange()
        sent_at = self._asked_at + reply.waited_seconds
        self._queue.extend((event, sent_at) for event in reply.events)
        self.cursor = reply.cursor
        self._following = self._following or not reply.more
        self._set_connected(True)

    def _lose(self) -> None:
        self._end_exchange()
        self._following = False
        self._retry_at = time.monotonic() + _RETRY_SECONDS
        self._set_connected(False)

    def _end_exchange(self) -> None:
        if self._exchange:
            self._exchange.close()
        self._exchange = None

    def _set_connected(self, connected: bool) -> None:
        changed, self.connected = connected != self.connected, connected
        if changed and self._on_connection:
            self._on_connection(connected)
