"""What the engine's parts share."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import structlog

from voxgate.errors import VoxgateError
from voxgate.messages import Error, Event, Reply
from voxgate_daemon.engine.callers import Caller, Peer
from voxgate_daemon.engine.evaluation import Evaluation
from voxgate_daemon.scoring import Verifier
from voxgate_daemon.settings import Settings
from voxgate_daemon.store.store import Store


@dataclass(frozen=True)
class Clock:
    """`wall` dates what is stored; `steady` times everything else."""

    wall: Callable[[], float] = time.time
    steady: Callable[[], float] = time.monotonic


@dataclass
class Output:
    """What one step of the engine gave."""

    replies: list[tuple[Peer, Reply]] = field(default_factory=list)
    # This engine's decisions, each with the seconds since its attempt opened.
    decided: list[tuple[Event, float]] = field(default_factory=list)
    # The recorded decisions of every daemon on the store, in order.
    published: list[Event] = field(default_factory=list)


@dataclass
class Context:
    settings: Settings
    store: Store
    verifier: Verifier
    clock: Clock
    evaluation: Evaluation | None
    output: Output = field(default_factory=Output)
    _log_again_at: float = 0.0

    def send(self, peer: Peer, reply: Reply) -> None:
        self.output.replies.append((peer, reply))

    def refuse(self, peer: Peer, id: int | None, error: VoxgateError) -> None:
        if error.code.startswith("store_"):
            self.note_store_failure(error)
            if peer[0]:  # paths and addresses are for the owner
                error = VoxgateError("store_failed", "the daemon's store failed; see its log")
        self.send(peer, Error(id, error.code, error.message))

    def note_store_failure(self, error: VoxgateError) -> None:
        """An outage fails many things a second, and is logged only now and then."""
        if (now := self.clock.steady()) >= self._log_again_at:
            self._log_again_at = now + 10
            log.error("store_failed", cause=error.message)

    def caller(self, public_key: str | None) -> Caller:
        """Read afresh each time, so that a revocation holds at once and on every daemon."""
        return _OWNER if public_key is None else Caller.of(self.store.keys.require(public_key))

    def event(self, kind: str, source: str, name: str | None, **fields: Any) -> Event:
        return Event(
            time=self.clock.wall(),
            kind=kind,
            source=source,
            name=name,
            preset=self.verifier.preset_name,
            pack=self.verifier.pack.id,
            **fields,
        )


_OWNER = Caller()
log = structlog.get_logger()
