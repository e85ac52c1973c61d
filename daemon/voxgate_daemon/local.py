"""The ordinary client on an engine in this process, for replay: no sockets and no waiting."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import structlog

from voxgate import Client
from voxgate.messages import Reply, Request, encode
from voxgate_daemon.engine.engine import Engine
from voxgate_daemon.engine.evaluation import Evaluation
from voxgate_daemon.engine.parsing import parse
from voxgate_daemon.scoring import Verifier
from voxgate_daemon.server.logs import configure_logs
from voxgate_daemon.settings import Settings
from voxgate_daemon.store.store import Store


class LocalWire:
    """Each request is worked through before `send` returns."""

    def __init__(
        self, engine: Engine, inboxes: list[list[Reply]], public_key: str | None = None
    ) -> None:
        self._public_key = public_key
        self._engine = engine
        self._inboxes = inboxes
        self._number = len(inboxes)
        inboxes.append([])

    def send(self, request: Request) -> bool:
        self._engine.handle((self._public_key, b"%d" % self._number), parse(encode(request)))
        self.wait(0)
        return True

    def wait(self, seconds: float) -> None:
        while True:
            for (_, route), reply in self._engine.step().replies:
                self._inboxes[int(route)].append(reply)
            if self._engine.idle_seconds():
                return

    def receive(self) -> Iterator[Reply]:
        replies, self._inboxes[self._number] = self._inboxes[self._number], []
        return iter(replies)

    def descriptors(self) -> list[int]:
        return []

    def close(self) -> None:
        self._inboxes[self._number].clear()


@contextmanager
def local_client(folder: Path, verifier: Verifier, evaluation: Evaluation) -> Iterator[Client]:
    """`folder` is a throwaway one: its store is written without waiting for the disk."""
    if not structlog.is_configured():  # or it would log to stdout, among the results
        configure_logs()
    settings = Settings(data=str(folder))
    with Store.open(settings, create=True, durable=False) as store:
        engine = Engine(settings, store, verifier, evaluation=evaluation)
        inboxes: list[list[Reply]] = []
        with Client(wire=lambda: LocalWire(engine, inboxes)) as client:
            yield client
