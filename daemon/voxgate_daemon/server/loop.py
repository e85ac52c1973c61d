"""The daemon's one loop: read the sockets, step the engine, send what it gave."""

import math
import signal
import socket
import time
from collections.abc import Callable, Sequence
from typing import Any, Self

import structlog
import zmq

from voxgate import messages
from voxgate.address import local_endpoint
from voxgate.errors import VoxgateError
from voxgate_daemon.engine.context import Output
from voxgate_daemon.engine.engine import Engine
from voxgate_daemon.server.sockets import Gate, Mirror, RequestSocket
from voxgate_daemon.server.systemd import Systemd
from voxgate_daemon.server.worker_process import WorkerProcess
from voxgate_daemon.settings import Settings
from voxgate_daemon.store.store import Store

_POLLIN = int(zmq.POLLIN)
# Waking up costs more than a chunk does, so with many live streams their chunks are let gather.
_GATHER_SECONDS_PER_ATTEMPT = 0.0001
_LONGEST_GATHER_SECONDS = 0.015

log = structlog.get_logger()


class Server:
    def __init__(
        self, context: zmq.Context[zmq.Socket[bytes]], settings: Settings, store: Store
    ) -> None:
        self._run_folder = settings.folder / "run"
        self._run_folder.mkdir(mode=0o700, exist_ok=True)
        self._run_folder.chmod(0o700)  # whoever can open this folder is the owner
        self._systemd = Systemd()
        self._metrics = None
        if settings.metrics:
            from voxgate_daemon.server.metrics import Metrics

            self._metrics = Metrics(settings.metrics)
        self._owner = RequestSocket(context, local_endpoint(settings.folder), None)
        self._mirror = Mirror(context, settings.folder)
        self._gate = self._keyed = None
        if settings.listen:
            self._gate = Gate(context, store, self._count_unknown_key)
            self._keyed = RequestSocket(context, settings.listen, store.server_secret_key)
            (self._run_folder / "listen").write_text(self._keyed.endpoint)
        self.endpoint = self._owner.endpoint
        self.listen = self._keyed.endpoint if self._keyed else None
        self._stop_reader, self._stop_writer = socket.socketpair()
        self.stop_descriptors = [self._stop_reader.fileno()]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop_reader.close()
        self._stop_writer.close()
        for name in ("voxgate.sock", "events.sock", "listen"):
            (self._run_folder / name).unlink(missing_ok=True)

    def _count_unknown_key(self) -> None:
        if self._metrics:
            self._metrics.refused("unauthorized")

    def run(
        self, engine: Engine, workers: Sequence[WorkerProcess], on_ready: Callable[[], None]
    ) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._stop_writer.send(b"x"))
        try:
            if self._await_workers(workers):
                self._systemd.notify("READY=1")
                on_ready()
                self._loop(engine, workers)
        finally:
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, signal.SIG_IGN)
        self._systemd.notify("STOPPING=1")
        self._emit(engine, engine.shut_down())

    def _wait(
        self, sockets: list[object], workers: Sequence[WorkerProcess], seconds: float
    ) -> set[object] | None:
        """What has become readable, or None if it is time to stop."""
        watched: list[Any] = [*sockets, *self.stop_descriptors]
        watched += [worker.descriptor for worker in workers if worker.descriptor is not None]
        events = zmq.zmq_poll([(each, _POLLIN) for each in watched], math.ceil(1000 * seconds))
        readable: set[object] = {each for each, _ in events}
        for worker in workers:
            worker.readable = worker.descriptor in readable
        return readable if readable.isdisjoint(self.stop_descriptors) else None

    def _await_workers(self, workers: Sequence[WorkerProcess]) -> bool:
        while starting := [worker for worker in workers if not worker.ready]:
            if (
                readable := self._wait([self._gate.socket] if self._gate else [], starting, 1)
            ) is None:
                return False
            if self._gate and self._gate.socket in readable:
                self._gate.answer()
            try:
                for worker in starting:
                    worker.collect()
            except VoxgateError:
                raise VoxgateError("worker_lost", "a worker could not start; see the log") from None
        return True

    def _loop(self, engine: Engine, workers: Sequence[WorkerProcess]) -> None:
        requests = [each for each in (self._owner, self._keyed) if each]
        sockets: list[object] = [each.socket for each in (*requests, self._gate) if each]
        read_again_at = 0.0
        while True:
            seconds = min(engine.idle_seconds(), self._systemd.watchdog_seconds)
            if seconds and (gather_seconds := read_again_at - time.monotonic()) > 0.001:
                readable = self._wait([], workers, gather_seconds)
            else:
                readable = self._wait(sockets, workers, seconds)
            if readable is None:
                return
            if waiting := [source for source in requests if source.socket in readable]:
                read_again_at = self._read(engine, waiting)
            if self._gate and self._gate.socket in readable:
                self._gate.answer()
            self._emit(engine, engine.step())
            self._systemd.still_running(now := time.monotonic())
            if self._keyed and self._keyed.unfinished:
                self._keyed.unfinished.check(now)

    @staticmethod
    def _read(engine: Engine, sources: list[RequestSocket]) -> float:
        """Returns when to read again: at once, unless only audio came and no more is there."""
        only_audio = True
        for source in sources:
            for peer, request in source.receive():
                engine.handle(peer, request)
                only_audio &= type(request) is messages.Chunk
        if not (only_audio and all(source.drained for source in sources)):
            return 0.0
        seconds = engine.open_attempts * _GATHER_SECONDS_PER_ATTEMPT
        return time.monotonic() + min(seconds, _LONGEST_GATHER_SECONDS)

    def _emit(self, engine: Engine, output: Output) -> None:
        for peer, reply in output.replies:
            destination = self._keyed if peer[0] and self._keyed else self._owner
            delivered = destination.send(peer[1], reply)
            if not delivered and isinstance(reply, messages.Running | messages.Progress):
                engine.handle(peer, messages.Cancel(reply.id or 0))
        for event in output.published:
            self._mirror.publish(event)
        for event, _ in output.decided:
            fields = {name: getattr(event, name) for name in ("number", "source", "name", "reason")}
            log.info(f"{event.kind}_{event.outcome}", **fields)
        if self._metrics:
            self._metrics.observe(engine, output)
