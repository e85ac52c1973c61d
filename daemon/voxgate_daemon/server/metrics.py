"""Prometheus metrics. No label holds a speaker's name."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, start_http_server

from voxgate.errors import VoxgateError
from voxgate.messages import Error
from voxgate_daemon.engine.context import Output
from voxgate_daemon.engine.engine import Engine

_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 20, 40)


class Metrics:
    def __init__(self, address: str) -> None:
        self._registry = registry = CollectorRegistry()
        self._decisions = Counter(
            "voxgate_attempts", "Attempts ended", ["kind", "outcome", "reason"], registry=registry
        )
        self._refusals = Counter("voxgate_refusals", "Errors sent", ["code"], registry=registry)
        self._seconds, self._audio = (
            Histogram(name, text, ["outcome"], buckets=_SECONDS, registry=registry)
            for name, text in (
                ("voxgate_decision_seconds", "Time from the request to the decision"),
                ("voxgate_decision_audio_seconds", "Audio heard before the decision"),
            )
        )
        self._open, self._depth, self._workers = (
            Gauge(name, text, registry=registry)
            for name, text in (
                ("voxgate_open_attempts", "Attempts now open"),
                ("voxgate_queue_depth", "Streams waiting for a worker"),
                ("voxgate_workers", "Scoring workers that are up"),
            )
        )
        host, _, port = address.rpartition(":")
        try:
            start_http_server(int(port), host.strip("[]") or "127.0.0.1", registry)
        except (OSError, ValueError, OverflowError) as error:
            message = f"cannot serve metrics on {address} (give HOST:PORT): {error}"
            raise VoxgateError("bad_setting", message) from None

    def observe(self, engine: Engine, output: Output) -> None:
        for event, seconds in output.decided:
            self._decisions.labels(event.kind, event.outcome, event.reason).inc()
            self._seconds.labels(event.outcome).observe(seconds)
            self._audio.labels(event.outcome).observe(event.audio_seconds)
        for _, reply in output.replies:
            if isinstance(reply, Error):
                self.refused(reply.code)
        self._open.set(engine.open_attempts)
        self._depth.set(engine.scheduler.queue_depth)
        self._workers.set(engine.scheduler.workers_up)

    def refused(self, code: str) -> None:
        self._refusals.labels(code).inc()
