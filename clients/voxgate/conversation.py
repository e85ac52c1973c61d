"""Requests matched to their replies, written once for both clients.

An operation is a generator that yields how long it is willing to sleep. `Client` sleeps on the
socket and `AsyncClient` on the event loop; neither knows more about the protocol.
"""

import itertools
import time
from collections.abc import Callable, Generator

from voxgate.errors import VoxgateError
from voxgate.messages import Cancel, Error, Reply, Request
from voxgate.wire import Wire

type Steps[T] = Generator[float, None, T]

_NAP_SECONDS = 0.5


class Exchange:
    """One request id: what is sent under it, and the replies that come back."""

    def __init__(self, conversation: Conversation, id: int) -> None:
        self.conversation = conversation
        self.id = id
        self.replies: list[Reply] = []
        self.error: VoxgateError | None = None
        self.on_reply: Callable[[Reply], None] = self.replies.append

    def check(self) -> None:
        """Take in what has arrived, and raise the refusal if there was one."""
        self.conversation.receive()
        if self.error:
            raise self.error

    def until(self, ready: Callable[[], bool], nap_seconds: float = _NAP_SECONDS) -> Steps[None]:
        timeout = self.conversation.timeout
        deadline = time.monotonic() + timeout
        while True:
            self.check()
            if ready():
                return
            if time.monotonic() > deadline:
                self.error = VoxgateError("timeout", f"the daemon gave no answer in {timeout:g} s")
                self.conversation.disconnect(self.error)
                raise self.error
            yield min(nap_seconds, timeout)

    def send(self, request: Request) -> Steps[None]:
        if self.error or not self.conversation.send(request):
            yield from self.until(lambda: self.conversation.send(request), nap_seconds=0.005)
        self.check()  # also since sending can swallow the wake-up for a waiting reply

    def ask[R: Reply](self, request: Request, expected: type[R]) -> Steps[R]:
        yield from self.send(request)
        yield from self.until(lambda: bool(self.replies))
        reply = self.replies.pop(0)
        if not isinstance(reply, expected):
            raise VoxgateError("bad_reply", f"the daemon answered with {type(reply).__name__}")
        return reply

    def close(self, *, cancel: bool = False) -> None:
        if self.conversation.exchanges.pop(self.id, None) and cancel:
            self.conversation.send(Cancel(self.id))
            self.conversation.receive()
        self.error = self.error or VoxgateError("closed", "this stream is closed")


class Conversation:
    """The exchanges on one connection. After a loss, the next exchange connects afresh."""

    def __init__(self, connect: Callable[[], Wire], timeout: float) -> None:
        self.connect = connect
        self.timeout = timeout
        self.wire: Wire | None = None
        self.exchanges: dict[int, Exchange] = {}
        self.on_news: Callable[[], None] = lambda: None
        self._ids = itertools.count(1)

    def open(self) -> Exchange:
        self.receive()
        self.wire = self.wire or self.connect()
        exchange = Exchange(self, next(self._ids))
        self.exchanges[exchange.id] = exchange
        return exchange

    def ask[R: Reply](self, request: Callable[[int], Request], expected: type[R]) -> Steps[R]:
        exchange = self.open()
        try:
            return (yield from exchange.ask(request(exchange.id), expected))
        finally:
            exchange.close()

    def send(self, request: Request) -> bool:
        return self.wire is not None and self.wire.send(request)

    def receive(self) -> None:
        try:
            for reply in self.wire.receive() if self.wire else ():
                if isinstance(reply, Error) and reply.id is None:
                    raise VoxgateError(reply.code, reply.message)
                if exchange := self.exchanges.get(reply.id or 0):
                    if isinstance(reply, Error):
                        exchange.error = exchange.error or VoxgateError(reply.code, reply.message)
                    else:
                        exchange.on_reply(reply)
                    self.on_news()
        except VoxgateError as error:
            self.disconnect(error)

    def disconnect(self, cause: VoxgateError) -> None:
        for exchange in self.exchanges.values():
            exchange.error = exchange.error or cause
        self.exchanges.clear()
        wire, self.wire = self.wire, None
        self.on_news()
        if wire:
            wire.close()

    def close(self) -> None:
        for exchange in list(self.exchanges.values()):
            exchange.close(cancel=True)
        self.disconnect(VoxgateError("closed", "this client is closed"))
