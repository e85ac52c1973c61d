"""A real daemon in a child process, for the demo, replay, tests and benchmarks."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from voxgate import Client, VoxgateError
from voxgate.address import local_endpoint
from voxgate_daemon.engine.evaluation import Evaluation, Plan


class _Orders(msgspec.Struct):
    folder: str
    overrides: dict[str, Any]
    evaluation: dict[str, Plan] | None


class Daemon:
    """It logs to `log_file`, and stops by itself if this process dies."""

    def __init__(
        self,
        folder: Path,
        overrides: Mapping[str, object] | None = None,
        evaluation: Evaluation | None = None,
    ) -> None:
        self.folder = folder.absolute()
        self.overrides = dict(overrides or {})
        self.endpoint = local_endpoint(self.folder)
        self.listen: str | None = None
        self.log_file = self.folder / "daemon.log"
        self._evaluation = None if evaluation is None else dict(evaluation)
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int:
        assert self._process, "the daemon is not running"
        return self._process.pid

    def client(self, **options: Any) -> Client:
        return Client(self.endpoint, **options)

    def start(self) -> None:
        """Returns when it is ready. Started again, it listens on the same port."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.log_file.open("ab") as log:
            self._process = process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                process_group=0,
            )
        assert process.stdin
        assert process.stdout
        orders = _Orders(str(self.folder), self.overrides, self._evaluation)
        process.stdin.write(msgspec.json.encode(orders, enc_hook=os.fspath) + b"\n")
        process.stdin.flush()
        answer = json.loads(process.stdout.readline() or "{}")
        if "listen" not in answer:
            self.stop()
            last_lines = self.log_file.read_text(errors="replace")[-1000:]
            message = answer.get("message", f"the daemon did not start:\n{last_lines}")
            raise VoxgateError(answer.get("code", "internal"), message)
        self.listen = self.overrides["listen"] = answer["listen"]

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int | None:
        """Returns its exit status, or None if it was not running."""
        process, self._process = self._process, None
        if process is None:
            return None
        with process:
            process.send_signal(how)
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            process.kill()
        return process.returncode

    def kill(self) -> None:
        self.stop(signal.SIGKILL)


@contextmanager
def run_daemon(
    folder: Path,
    overrides: Mapping[str, object] | None = None,
    evaluation: Evaluation | None = None,
) -> Iterator[Daemon]:
    """`overrides` are settings, as in voxgate.toml."""
    daemon = Daemon(folder, overrides, evaluation)
    try:
        daemon.start()
        yield daemon
    finally:
        daemon.stop()


def _child() -> None:
    from voxgate_daemon.server.logs import configure_logs
    from voxgate_daemon.server.loop import Server
    from voxgate_daemon.server.serve import serve
    from voxgate_daemon.settings import load_settings

    def answer(server: Server) -> None:
        server.stop_descriptors.append(sys.stdin.fileno())  # readable once the parent has gone
        print(json.dumps({"listen": server.listen}), flush=True)

    configure_logs()
    orders = msgspec.json.decode(sys.stdin.buffer.readline(), type=_Orders)
    try:
        settings = load_settings(Path(orders.folder), None, orders.overrides)
        serve(settings, on_ready=answer, evaluation=orders.evaluation)
    except VoxgateError as error:
        print(json.dumps({"code": error.code, "message": error.message}), flush=True)
        sys.exit(2)


if __name__ == "__main__":
    _child()
