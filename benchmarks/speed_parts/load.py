"""Many attempts at once on one plain socket, which costs far less than a Client for each."""

import heapq
import itertools
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np
import zmq

from speed_parts.rig import Served, cpu_meter
from speed_parts.workload import CHUNK_SAMPLES, Claim
from voxgate import messages
from voxgate_models.arrays import RATE_HZ, STEP_SAMPLES
from voxgate_models.frames import KALDI_BANKS

_CHUNK_SECONDS = CHUNK_SAMPLES / RATE_HZ
_OVERHANG_SAMPLES = KALDI_BANKS.window_samples - STEP_SAMPLES
_decode = msgspec.msgpack.Decoder(messages.Reply).decode


@dataclass
class Load:
    """What happened once the load was steady."""

    wall_seconds: float = 0
    daemon_cpu_seconds: float = 0
    front_cpu_seconds: float = 0
    own_cpu_seconds: float = 0
    # Audio up to each decision. What was sent would overstate the work of a daemon that lags.
    decided_seconds: float = 0
    delays_ms: list[float] = field(default_factory=list)  # one per decision
    refusals: Counter[str] = field(default_factory=Counter)


@dataclass
class _Line:
    claim: Claim
    began: float
    sent: int = 0

    def due(self, chunk: int) -> float:
        return self.began + (chunk + 1) * _CHUNK_SECONDS

    def deciding_chunk(self, decision: messages.Decision) -> int:
        """The first that held all of the audio that the decision reports."""
        samples = round(decision.audio_seconds * RATE_HZ) + _OVERHANG_SAMPLES
        return min((samples - 1) // CHUNK_SAMPLES, self.sent - 1)


class Caller:
    """Keeps `lines` attempts open: each decision is followed at once by the next claim.

    `paced` lines send a chunk every 100 ms. A delay then runs from when the deciding chunk was
    due, so a late sender cannot flatter it. With `whole`, each test is a single chunk.
    """

    def __init__(
        self,
        daemon: Served,
        claims: Sequence[Claim],
        lines: int,
        *,
        paced: bool,
        whole: bool = False,
    ) -> None:
        self._daemon, self._count, self._paced = daemon, lines, paced
        self._claims = itertools.cycle(claims)
        self._data = {claim: [chunk.tobytes() for chunk in claim.clip.chunks] for claim in claims}
        if whole:
            self._data = {claim: [b"".join(chunks)] for claim, chunks in self._data.items()}
        self._ids = itertools.count()
        self._lines: dict[int, _Line] = {}
        self._timetable: list[tuple[float, int]] = []
        self._load = Load()

    def run(self, seconds: float, settle_seconds: float) -> Load:
        """The lines open one by one while it settles, so that they do not move in step."""
        with zmq.Context.instance().socket(zmq.DEALER) as self._socket:
            self._socket.linger = self._socket.hwm = 0
            self._socket.connect(self._daemon.endpoint)
            now, rng = time.monotonic(), np.random.default_rng(0)
            for delay in rng.uniform(0, 0.8 * settle_seconds, self._count):
                self._plan(now + delay)
            self._work_for(settle_seconds)

            load = self._load = Load(wall_seconds=seconds)
            daemon = self._daemon
            meters = cpu_meter(daemon), cpu_meter(daemon, front_only=True), time.process_time
            before = [meter() for meter in meters]
            self._work_for(seconds)
            spent = np.subtract([meter() for meter in meters], before)
            load.daemon_cpu_seconds, load.front_cpu_seconds, load.own_cpu_seconds = spent

            self._load = Load()
            self._hang_up()
        return load

    def _plan(self, when: float) -> None:
        id = next(self._ids)
        self._lines[id] = _Line(next(self._claims), when, sent=-1)
        heapq.heappush(self._timetable, (when, id))

    def _work_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (now := time.monotonic()) < end:
            while self._timetable and self._timetable[0][0] <= now:
                self._send_next(heapq.heappop(self._timetable)[1])
            wait = min(self._timetable[0][0], end) - now if self._timetable else end - now
            while self._socket.poll(int(np.ceil(1000 * wait))):
                self._hear(_decode(self._socket.recv()))
                wait = 0

    def _send_next(self, id: int) -> None:
        if (line := self._lines.get(id)) is None:
            return
        chunks = self._data[line.claim]
        if line.sent < 0:
            self._send(messages.Verify(id, self._daemon.name_for(line.claim), RATE_HZ))
        else:
            self._send(messages.Chunk(id, line.sent, "s16le", chunks[line.sent]))
        line.sent += 1
        if line.sent == len(chunks):
            self._send(messages.Finish(id, line.sent))
        else:
            heapq.heappush(self._timetable, (line.due(line.sent) if self._paced else 0, id))

    def _hear(self, reply: messages.Reply) -> None:
        ends = isinstance(reply, messages.Decision | messages.Error)
        if not ends or (line := self._lines.pop(reply.id, None)) is None:
            return
        now = time.monotonic()
        if isinstance(reply, messages.Error):
            self._load.refusals[reply.code] += 1
            self._plan(now + 1)
        else:
            self._load.decided_seconds += reply.audio_seconds
            self._load.delays_ms.append(1000 * (now - line.due(line.deciding_chunk(reply))))
            self._plan(now)

    def _hang_up(self) -> None:
        """Leaves the daemon with nothing to do, for the next measurement."""
        for id, line in self._lines.items():
            if line.sent >= 0:
                self._send(messages.Cancel(id))
        with self._daemon.client() as client:
            while client.health().attempts:
                while self._socket.poll(100):
                    self._socket.recv()

    def _send(self, request: messages.Request) -> None:
        self._socket.send(messages.encode(request))
