"""The engine: `handle` requests as they come, then `step` to get the work done and the replies."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version

import structlog

from voxgate import messages
from voxgate.errors import VoxgateError
from voxgate_daemon.engine.attempts import Attempts, AttemptStream
from voxgate_daemon.engine.callers import Caller, Peer
from voxgate_daemon.engine.context import Clock, Context, Output
from voxgate_daemon.engine.enrollments import EnrollmentStream, ImportStream
from voxgate_daemon.engine.evaluation import Evaluation
from voxgate_daemon.engine.parsing import Malformed
from voxgate_daemon.engine.roster import Roster
from voxgate_daemon.engine.scheduler import Scheduler, WorkerLink
from voxgate_daemon.engine.stream import Stream
from voxgate_daemon.engine.watchers import Watchers
from voxgate_daemon.engine.worker import InlineWorker, Worker
from voxgate_daemon.scoring import Verifier
from voxgate_daemon.settings import Settings
from voxgate_daemon.store.store import Store

_BUSY_TICK_SECONDS = 0.1
_TIDY_SECONDS = 30.0
_REMEMBERED_ENDINGS = 4096

log = structlog.get_logger()


class Engine:
    """Without `scorers` it scores in its own process, within `step`."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        verifier: Verifier,
        *,
        scorers: Sequence[WorkerLink] = (),
        enroller: WorkerLink | None = None,
        model: str | None = None,
        notice: str | None = None,
        clock: Clock = Clock(),  # noqa: B008 (it is frozen)
        evaluation: Evaluation | None = None,
    ) -> None:
        self._context = context = Context(settings, store, verifier, clock, evaluation)
        self._model, self._notice, self._version = model, notice, version("voxgate")
        links = scorers or [InlineWorker(Worker(verifier, store))]
        self.scheduler = Scheduler(links, enroller, clock.steady)
        self._attempts = Attempts(context, self.scheduler)
        self._roster = Roster(context)
        self._watchers = Watchers(context)
        self._streams: dict[tuple[Peer, int | None], Stream] = {}
        self._endings: dict[tuple[Peer, int | None], None] = {}
        self._open_by_client: Counter[Hashable] = Counter()
        self._requests_clear_at: dict[str, float] = {}
        self.open_attempts = 0
        self._started_at = self._ticked_at = self._tidy_at = clock.steady()
        self._inline = not scorers
        self._has_more = False

    def handle(self, peer: Peer, request: messages.Request | Malformed) -> None:
        address = peer, request.id
        stream = self._streams.get(address)
        try:
            if isinstance(request, messages.Streaming):
                if stream:
                    stream.handle(request)
                elif address not in self._endings:  # chunks may cross a decision on the way
                    raise VoxgateError("unknown_stream", f"no stream {request.id} is open")
            elif isinstance(request, Malformed):
                raise request.error
            elif stream:
                raise VoxgateError("duplicate_id", f"the id {request.id} is in use")
            else:
                self._answer(peer, request)
        except Exception as error:
            if not isinstance(error, VoxgateError):
                log.exception("request_failed")
                error = VoxgateError("internal", "the request failed; see the daemon's log")
            if stream:
                stream.refuse(error)
            else:
                self._context.refuse(peer, request.id, error)

    def _answer(self, peer: Peer, request: messages.Request) -> None:
        caller = self._context.caller(peer[0])
        if not (caller.trusted or self._watchers.is_keeping_up(request)):
            self._count_request(caller)
        caller.authorize(request)
        if isinstance(request, messages.Opening):
            self._open(peer, caller, request)
        elif isinstance(request, messages.AboutSpeakers):
            self._context.send(peer, self._roster.answer(caller, request))
        elif isinstance(request, messages.Watch):
            self._watchers.watch(peer, caller, request)
        elif isinstance(request, messages.History):
            self._context.send(peer, self._watchers.history(caller, request))
        else:
            self._context.send(peer, self._health(caller, request.id))

    def _count_request(self, caller: Caller) -> None:
        """A key may be a few seconds' worth of requests ahead of its rate."""
        now, rate = self._context.clock.steady(), self._context.settings.key_requests_per_second
        clear_at = max(self._requests_clear_at.get(caller.source, now), now) + 1 / rate
        if clear_at > now + 4:
            raise VoxgateError("rate_limited", f"a key may make {rate} requests a second")
        self._requests_clear_at[caller.source] = clear_at

    def _open(self, peer: Peer, caller: Caller, request: messages.Opening) -> None:
        settings, client = self._context.settings, caller.public_key or peer
        if caller.public_key and self._open_by_client[client] >= settings.key_attempts:
            message = f"a key may have {settings.key_attempts} streams open at once"
            raise VoxgateError("too_many_attempts", message)
        stream: Stream
        if isinstance(request, messages.Verify | messages.Identify):
            full = self.open_attempts >= settings.max_attempts
            if full or self.scheduler.is_overloaded(client, settings.overload_seconds):
                raise VoxgateError("overloaded", "the daemon is at its capacity; try again shortly")
            stream = AttemptStream(self._attempts, peer, caller, request)
            self.open_attempts += 1
        elif len(self._streams) - self.open_attempts >= settings.max_enrollments:
            message = f"{settings.max_enrollments} enrollments are already open; try again shortly"
            raise VoxgateError("overloaded", message)
        elif isinstance(request, messages.Enroll):
            stream = EnrollmentStream(self._roster, self.scheduler, peer, caller, request)
        else:
            stream = ImportStream(self._roster, peer, caller, request)
        stream.on_end = self._forget
        self._streams[peer, request.id] = stream
        self._open_by_client[client] += 1

    def _forget(self, stream: Stream) -> None:
        del self._streams[stream.peer, stream.id]
        self.open_attempts -= isinstance(stream, AttemptStream)
        self._open_by_client[stream.client] -= 1
        if not self._open_by_client[stream.client]:
            del self._open_by_client[stream.client]
        self._endings[stream.peer, stream.id] = None
        if len(self._endings) > _REMEMBERED_ENDINGS:
            del self._endings[next(iter(self._endings))]

    def _health(self, caller: Caller, id: int) -> messages.Health:
        verifier = self._context.verifier
        return messages.Health(
            id,
            version=self._version,
            preset=verifier.preset_name,
            pack=verifier.pack.id,
            model=self._model,
            prompted=bool(verifier.vocabulary),
            target_far=verifier.preset.target_far,
            notice=self._notice if caller.trusted else None,
            source=caller.source,
            roles=caller.roles,
            workers=self.scheduler.workers_up,
            uptime_seconds=self._context.clock.steady() - self._started_at,
            speakers=self._context.store.speakers.count() if caller.trusted else None,
            attempts=self.open_attempts if caller.trusted else None,
        )

    def step(self) -> Output:
        now = self._context.clock.steady()
        if now - self._ticked_at >= _BUSY_TICK_SECONDS:
            self._tick(now)
        self.scheduler.collect()
        # Workers get their next batch before the decisions are written, and work meanwhile.
        self._has_more = self.scheduler.dispatch() and self._inline
        if self._attempts.ended:
            self._attempts.settle()
            self._has_more = True
            with self._surviving_the_store():
                self._watchers.publish()
        output, self._context.output = self._context.output, Output()
        return output

    def _tick(self, now: float) -> None:
        self._ticked_at = now
        for stream in list(self._streams.values()):
            stream.check_time(now)
        self._watchers.release_old(now)
        with self._surviving_the_store():
            if now >= self._tidy_at:
                self._tidy_at = now + _TIDY_SECONDS
                if self._roster.tidy():
                    self._tidy_at = now + 1
            if self._context.store.database.shared:
                self._watchers.publish()

    def idle_seconds(self) -> float:
        """How long `step` can wait, if no request comes and no worker reports."""
        if self._has_more:
            return 0.0
        follows_others = self._context.store.database.shared and self._watchers.held
        return _BUSY_TICK_SECONDS if self._streams or follows_others else 1.0

    def shut_down(self) -> Output:
        """End every open stream."""
        for stream in list(self._streams.values()):
            stream.abort(VoxgateError("shutdown", "the daemon is stopping"))
        return self.step()

    @contextmanager
    def _surviving_the_store(self) -> Iterator[None]:
        try:
            yield
        except VoxgateError as error:
            self._context.note_store_failure(error)
