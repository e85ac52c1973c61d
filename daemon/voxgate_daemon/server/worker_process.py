"""A worker in a process of its own: the daemon's handle on it, and the process's main."""

import os
import socket
import struct
import subprocess
import sys
import time
from multiprocessing.connection import Connection

import msgspec
import structlog

from voxgate.errors import VoxgateError
from voxgate_daemon.engine import jobs
from voxgate_daemon.settings import Settings

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_RETRY_SECONDS = 2.0
_encode = msgspec.msgpack.Encoder().encode
_decode_jobs = msgspec.msgpack.Decoder(list[jobs.Job]).decode
_decode_reports = msgspec.msgpack.Decoder(list[jobs.Report]).decode

log = structlog.get_logger()


class Setup(msgspec.Struct):
    """`recipe` is what the daemon loaded. A worker that loads anything else must not score."""

    settings: Settings
    recipe: dict[str, str]


class WorkerProcess:
    """It starts importing at once, becomes ready after `set_up`, and is replaced when it dies."""

    def __init__(self, role: str, patience_seconds: float) -> None:
        self._role = role
        self._patience_seconds = patience_seconds
        self._setup: Setup | None = None
        self._spawn()

    def _spawn(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            # A group of its own keeps Ctrl-C for the daemon. It exits when the pipe closes.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self._role],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=os.environ | _ONE_THREAD,
                process_group=0,
            )
        for option in (socket.SO_SNDTIMEO, socket.SO_RCVTIMEO):  # it may freeze in mid-message
            ours.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", 3, 0))
        self._pipe = Connection(ours.detach())
        self.descriptor: int | None = self._pipe.fileno()
        self.ready = self.readable = False
        self._deadline: float | None = None

    def set_up(self, setup: Setup) -> None:
        self._setup = setup
        self._send(setup, patience_seconds=300)

    def submit(self, batch: list[jobs.Job]) -> None:
        self._send(batch, self._patience_seconds)

    def _send(self, message: object, patience_seconds: float) -> None:
        try:
            self._pipe.send_bytes(_encode(message))
            self._deadline = time.monotonic() + patience_seconds
        except OSError:
            self._process.kill()  # `collect` will find the pipe closed

    def collect(self) -> list[jobs.Report] | None:
        if not self.readable:
            if self._deadline and time.monotonic() > self._deadline:
                self._on_deadline()
            return None
        self.readable, self._deadline = False, None
        try:
            reports: list[jobs.Report] = _decode_reports(self._pipe.recv_bytes())
        except OSError, EOFError:
            self.stop()
            log.error("worker_lost", pid=self._process.pid, status=self._process.returncode)
            # One that could not even start is not tried again at once.
            self._deadline = time.monotonic() + (0 if self.ready else _RETRY_SECONDS)
            self.ready = False
            raise VoxgateError("worker_lost", "the worker died; try again") from None
        self.ready = True
        return reports

    def _on_deadline(self) -> None:
        if self.descriptor is not None:
            self._process.kill()
        elif self._setup:
            try:
                self._spawn()
                self.set_up(self._setup)
            except OSError as error:
                log.error("worker_not_started", cause=str(error))
                self._deadline = time.monotonic() + _RETRY_SECONDS

    def stop(self) -> None:
        self.descriptor = None
        self._pipe.close()
        self._process.kill()
        self._process.wait()


def _work(role: str) -> None:
    from voxgate_daemon.engine.worker import Worker
    from voxgate_daemon.server.loading import load_verifier, recipe_of
    from voxgate_daemon.store.store import Store

    pipe = Connection(sys.stdin.fileno())
    setup = msgspec.msgpack.decode(pipe.recv_bytes(), type=Setup)
    store = Store.open(setup.settings)
    verifier, network = load_verifier(
        setup.settings, lambda id: store.speakers.pack(id), neural=setup.recipe["model"] != "none"
    )
    if recipe_of(verifier, network) != setup.recipe:
        raise VoxgateError("mismatch", "the pack or the model changed on disk; restart the daemon")
    worker = Worker(verifier, store)
    if role == "enroller":
        os.nice(5)
    elif verifier.preset.identifies:
        worker.gallery.refresh()  # read the index now, not in the middle of other attempts
    pipe.send_bytes(_encode([]))
    while True:
        pipe.send_bytes(_encode(worker.run(_decode_jobs(pipe.recv_bytes()))))


if __name__ == "__main__":
    from voxgate_daemon.server.logs import configure_logs

    configure_logs()
    try:
        _work(sys.argv[1])
    except EOFError, ConnectionError:
        os._exit(0)  # the daemon has gone
    except VoxgateError as error:
        log.error("worker_failed", cause=error.message)
        sys.exit(2)
