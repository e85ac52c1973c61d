"""Real daemons with speakers enrolled, and the meters that the parts read them with."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp

import psutil

from speed_parts.workload import Claim, Workload, read_workload
from voxgate import Client, Decision, VoxgateError
from voxgate_daemon.engine.evaluation import Plan
from voxgate_daemon.launch import Daemon
from voxgate_daemon.scoring import load_preset
from voxgate_models.arrays import RATE_HZ
from voxgate_tools.cli.output import note

SHARED = Path(__file__).resolve().parents[3] / "shared"
VOXGATE = Path(sys.executable).with_name("voxgate")
CORES = sorted(os.sched_getaffinity(0))

_SPEAKERS = 15
_TESTS_EACH = 8


class Served(Daemon):
    def name_for(self, claim: Claim) -> str:
        """Under replay's plans, a client asks for a test by its name."""
        return claim.speaker if self._evaluation is None else claim.test


@dataclass
class Rig:
    folder: Path
    model: Path
    overrides: dict[str, object]
    protocols: Sequence[str]
    presets: Sequence[str]
    all_tests: bool
    arabic_pack: Path | None
    _workloads: dict[tuple[str, bool], Workload] = field(default_factory=dict)
    _exports: dict[tuple, bytes] = field(default_factory=dict)

    def workload(self, protocol: str, whole: bool = False) -> Workload:
        if (protocol, whole) not in self._workloads:
            sizes = (None, None) if whole else (_SPEAKERS, _TESTS_EACH)
            self._workloads[protocol, whole] = read_workload(
                SHARED / "protocols" / protocol, *sizes
            )
        return self._workloads[protocol, whole]

    @contextmanager
    def daemon(
        self,
        preset: str,
        workload: Workload | None = None,
        *,
        to_the_end: bool = False,
        cores: Sequence[int] = CORES,
        **settings: object,
    ) -> Iterator[Served]:
        """As `voxgate serve` runs it, except that no number of failures locks a speaker.

        Recorded digits cannot answer a fresh prompt, and only an evaluation scores `to_the_end`.
        Those two cases run under replay's plans.
        """
        plans = None
        if workload and (to_the_end or load_preset(preset).prompted):
            claims = workload.true_claims + workload.false_claims
            plans = {c.test: Plan((c.speaker,), c.clip.words, to_the_end) for c in claims}
        usual = {"preset": preset, "model": self.model, "lockout_failures": 10**9}
        daemon = Served(Path(mkdtemp(dir=self.folder)), usual | self.overrides | settings, plans)
        try:
            with on_cores(cores):
                daemon.start()
            if workload:
                self._enroll(daemon, workload)
            yield daemon
        finally:
            daemon.stop()

    def _enroll(self, daemon: Daemon, workload: Workload) -> None:
        """Each voiceprint is made once, and imported into later daemons of the same kind."""
        kind = [daemon.overrides.get(setting) for setting in ("preset", "pack", "gate")]
        with daemon.client() as client:
            prompted = client.health().prompted
            for name, clips in list(workload.enrollments.items()):
                if (key := (workload, name, *kind)) in self._exports:
                    client.import_speaker(self._exports[key])
                    continue
                words = [clip.words for clip in clips] if prompted else None
                samples = [clip.samples for clip in clips]
                try:
                    client.enroll(name, samples, RATE_HZ, consent="benchmark", transcripts=words)
                except VoxgateError as refusal:
                    note(f"Left out, since there is no decision to time: {refusal}")
                    workload.leave_out(name)
                else:
                    self._exports[key] = client.export_speaker(name, with_pack=False)


@contextmanager
def on_cores(cores: Sequence[int]) -> Iterator[None]:
    """Confines this thread, and for good any process that it starts meanwhile."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def processes(daemon: Daemon) -> list[psutil.Process]:
    front = psutil.Process(daemon.pid)
    return [front, *front.children(recursive=True)]


def cpu_meter(daemon: Daemon, *, front_only: bool = False) -> Callable[[], float]:
    """Reads the CPU seconds, user and system, of every thread of the daemon's processes."""
    # Linux's clock_getcpuclockid(pid). psutil counts only in steps of 10 ms.
    clocks = [~process.pid << 3 | 2 for process in processes(daemon)[: 1 if front_only else None]]
    return lambda: sum(map(time.clock_gettime, clocks))


def resident_mb(daemon: Daemon) -> list[float]:
    """Per process, the front one first."""
    return [process.memory_info().rss / 1e6 for process in processes(daemon)]


def median_ms(call: Callable[[], object], repeats: int, clock=time.perf_counter) -> float:
    def once() -> float:
        began = clock()
        call()
        return clock() - began

    return 1000 * statistics.median(once() for _ in range(repeats))


def stream(client: Client, name: str | None, chunks: Iterable, rate_hz: int = RATE_HZ) -> Decision:
    """The loop of the client's own example, unpaced. Without a name it identifies."""
    with client.verify(name, rate_hz) if name else client.identify(rate_hz) as attempt:
        for chunk in chunks:
            attempt.feed(chunk)
            if attempt.done:
                break
        return attempt.finish()


def batches(claims: Sequence[Claim], size: int = 10) -> Iterator[Sequence[Claim]]:
    """Rivals take turns by the batch, so that a change in the machine's pace hits them alike."""
    return (claims[start : start + size] for start in range(0, len(claims), size))
