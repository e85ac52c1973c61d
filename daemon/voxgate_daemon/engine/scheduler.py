"""Shares the workers among the streams: short batches, with the clients taking turns.

Audio stays here until its attempt can make use of it, so most chunks wake no worker.
"""

import itertools
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from typing import Protocol

from voxgate.errors import VoxgateError
from voxgate.messages import Format
from voxgate_daemon.engine import jobs

_TURN_SECONDS = 2.0
"""The most audio that one stream gets scored in one turn."""
_BATCH_WALL_SECONDS = 0.01
_MOST_JOBS_IN_STREAM = 10_000
_MOST_TURNS_IN_BATCH = 32
_MANY_CLIENTS = 8
MOST_WAITING_BYTES = 256 << 20


class WorkerLink(Protocol):
    """A worker that takes one batch at a time."""

    @property
    def ready(self) -> bool: ...

    def submit(self, batch: list[jobs.Job]) -> None: ...

    def collect(self) -> list[jobs.Report] | None:
        """None while it works. Raises VoxgateError, once, if it died with all its streams."""


class Lane:
    """One worker, and the streams that wait for it, by client."""

    def __init__(self, link: WorkerLink) -> None:
        self.link = link
        self.works: dict[int, Work] = {}
        self.waiting: dict[Hashable, deque[Work]] = {}
        self.dropped: list[jobs.Job] = []
        self.batch: list[Work] | None = None
        self.batch_began = 0.0
        self.turns = 1
        self.waiting_bytes = 0


class Work:
    """One stream's jobs, in order. All of them go to the same worker."""

    def __init__(
        self,
        key: int,
        client: Hashable,
        lane: Lane,
        on_report: Callable[[jobs.Report], None],
        clock: Callable[[], float],
    ) -> None:
        self.key = key
        self.on_report = on_report
        self.wanted_seconds = 0.0
        self.paused = False
        self.in_line_since: float | None = None
        self._client = client
        self._lane = lane
        self._clock = clock
        self._opening: list[jobs.Job] = []
        self._jobs: deque[jobs.Job] = deque()
        self._bytes = 0

    @property
    def is_open(self) -> bool:
        return self.key in self._lane.works

    def open_later(self, job: jobs.Job, wanted_seconds: float) -> None:
        """The job waits for the first turn, which spares the worker one of its own."""
        self._opening, self.wanted_seconds = [job], wanted_seconds

    def add(self, job: jobs.Job) -> None:
        if len(self._jobs) >= _MOST_JOBS_IN_STREAM and not isinstance(job, jobs.Conclude):
            raise VoxgateError("overloaded", "this stream is too far ahead of the daemon")
        self._jobs.append(job)
        self.wake()

    def add_audio(self, format: Format, data: bytes, bytes_per_second: int) -> None:
        self._bytes += len(data)
        self._lane.waiting_bytes += len(data)
        if self._lane.waiting_bytes > MOST_WAITING_BYTES and self._bytes > 1 << 20:
            raise VoxgateError("overloaded", "too much audio is waiting; send it more slowly")
        turn_bytes = int(_TURN_SECONDS * bytes_per_second)
        last = self._jobs[-1] if self._jobs else None
        if (
            type(last) is jobs.Audio
            and last.format == format
            and len(last.data) + len(data) <= turn_bytes
        ):
            last.data += data
            last.seconds = len(last.data) / bytes_per_second
            self.wake()
            return
        for start in range(0, len(data), turn_bytes):
            part = bytearray(data[start : start + turn_bytes])
            self.add(jobs.Audio(self.key, format, part, len(part) / bytes_per_second))

    def wake(self) -> None:
        """Get in line, if there is something worth a worker's time."""
        if self.in_line_since is not None or self.paused or not self._jobs:
            return
        first = self._jobs[0]
        alone = len(self._jobs) == 1
        if alone and type(first) is jobs.Audio and first.seconds < self.wanted_seconds:
            return
        self.in_line_since = self._clock()
        self._lane.waiting.setdefault(self._client, deque()).append(self)

    def take_turn(self) -> list[jobs.Job]:
        turn, self._opening = self._opening, []
        seconds = 0.0
        while self._jobs and len(turn) < 100:
            if isinstance(job := self._jobs[0], jobs.Audio):
                seconds += job.seconds
                if turn and seconds > _TURN_SECONDS:
                    break
                self._forget_bytes(len(job.data))
            turn.append(self._jobs.popleft())
        return turn

    def _forget_bytes(self, count: int) -> None:
        self._bytes -= count
        self._lane.waiting_bytes -= count

    def close(self, *, tell_worker: bool) -> None:
        self._opening.clear()
        self._jobs.clear()
        self._forget_bytes(self._bytes)
        if self._lane.works.pop(self.key, None) and tell_worker:
            self._lane.dropped.append(jobs.Drop(self.key))


class Scheduler:
    """Enrollments go to `enroller`, so that none holds up a decision; without one they share."""

    def __init__(
        self, scorers: Sequence[WorkerLink], enroller: WorkerLink | None, clock: Callable[[], float]
    ) -> None:
        self.scorers = [Lane(link) for link in scorers]
        self._enrollers = [Lane(enroller)] if enroller else self.scorers
        self._lanes = self.scorers + self._enrollers if enroller else self.scorers
        self._clock = clock
        self._keys = itertools.count()

    def open(
        self, client: Hashable, on_report: Callable[[jobs.Report], None], *, enrolling: bool = False
    ) -> Work:
        lane = self._freest(self._enrollers if enrolling else self.scorers)
        work = Work(next(self._keys), client, lane, on_report, self._clock)
        lane.works[work.key] = work
        return work

    @staticmethod
    def _freest(lanes: list[Lane]) -> Lane:
        return min(lanes, key=lambda lane: (not lane.link.ready, len(lane.works)))

    def is_overloaded(self, client: Hashable, seconds: float) -> bool:
        """Whether this client's streams, or those of many, have waited that long for a turn."""
        before = self._clock() - seconds
        waiting = self._freest(self.scorers).waiting
        late = [who for who, line in waiting.items() if (line[0].in_line_since or 0) < before]
        return client in late or len(late) >= _MANY_CLIENTS

    @property
    def workers_up(self) -> int:
        return sum(lane.link.ready for lane in self.scorers)

    @property
    def queue_depth(self) -> int:
        return sum(len(line) for lane in self._lanes for line in lane.waiting.values())

    def dispatch(self) -> bool:
        """Give every idle worker a batch. True if one was given."""
        given = False
        for lane in self._lanes:
            if lane.batch is None and (lane.waiting or lane.dropped) and lane.link.ready:
                self._submit(lane)
                given = True
        return given

    def _submit(self, lane: Lane) -> None:
        batch, lane.dropped, lane.batch = lane.dropped, [], []
        while lane.waiting and len(lane.batch) < lane.turns:
            client = next(iter(lane.waiting))
            line = lane.waiting.pop(client)
            work = line.popleft()
            if line:
                lane.waiting[client] = line
            if turn := work.take_turn():
                batch += turn
                lane.batch.append(work)
        lane.batch_began = self._clock()
        lane.link.submit(batch)

    def collect(self) -> bool:
        """Hand the finished batches' reports to their streams. True if there were any."""
        finished = False
        for lane in self._lanes:
            try:
                reports = lane.link.collect()
            except VoxgateError as error:
                reports = [jobs.Failed(key, error.code, error.message) for key in lane.works]
            if reports is not None:
                self._deliver(lane, reports)
                finished = True
        return finished

    def _deliver(self, lane: Lane, reports: list[jobs.Report]) -> None:
        batch, lane.batch = lane.batch or [], None
        # Long batches spread the cost of a hand-over; short ones get a decision out sooner.
        if self._clock() - lane.batch_began > _BATCH_WALL_SECONDS:
            lane.turns = max(1, lane.turns // 2)
        elif len(batch) == lane.turns:
            lane.turns = min(lane.turns + 1, _MOST_TURNS_IN_BATCH)
        for report in reports:
            if work := lane.works.get(report.key):
                work.on_report(report)
        for work in batch:
            work.in_line_since = None
            work.wake()
