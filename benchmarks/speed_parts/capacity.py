"""How many live streams one core serves, how late their decisions come, and their memory."""

import itertools
import math
import time
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np

from speed_parts.load import Caller
from speed_parts.mixtures import pack_of_36
from speed_parts.rig import CORES, Rig, cpu_meter, on_cores, resident_mb
from voxgate_daemon.settings import Settings
from voxgate_models.arrays import RATE_HZ
from voxgate_tools.evaluation.exhibits import Table

PROTOCOLS = {
    "default": "cross-chapter",
    "lite": "cross-chapter",
    "digits": "digits-en",
    "paper-selection": "emotion",
}
_LOADED = 0.7
_HELD_STREAMS = 100
_SITE_STREAMS = 10_000
_MOST_ATTEMPTS = Settings(data="").max_attempts


def _settings(rig: Rig, preset: str) -> dict[str, object]:
    return {"workers": 1, **({"pack": pack_of_36(rig)} if preset == "paper-selection" else {})}


def _live_rows(rig: Rig, preset: str) -> tuple[list[str], list[str]]:
    workload = rig.workload(PROTOCOLS[preset])
    with (
        rig.daemon(preset, workload, cores=CORES[:1], **_settings(rig, preset)) as daemon,
        on_cores(CORES[1:]),
    ):
        pairs = enumerate(zip(workload.true_claims, workload.false_claims, strict=True))
        claims = [true if number % 10 else false for number, (true, false) in pairs]
        # A busier daemon wakes less often per chunk, so the estimate is made twice.
        lines = 60
        for seconds in (3, 4):
            load = Caller(daemon, claims, lines, paced=True).run(seconds, settle_seconds=seconds)
            capacity = load.decided_seconds / load.daemon_cpu_seconds
            lines = round(_LOADED * capacity)
        load = Caller(daemon, claims, lines, paced=True).run(8, settle_seconds=4)
    measured = [
        f"`{preset}`",
        f"`{PROTOCOLS[preset]}`",
        f"{capacity:.0f}",
        str(lines),
        f"{load.daemon_cpu_seconds / load.wall_seconds:.0%}",
        f"{len(load.delays_ms) / load.wall_seconds:.0f}",
        *(f"{ms:.0f}" for ms in np.percentile(load.delays_ms, [50, 99])),
        str(load.refusals.total()),
    ]
    per_daemon = min(_LOADED * load.decided_seconds / load.front_cpu_seconds, _MOST_ATTEMPTS)
    decisions = len(load.delays_ms) / load.wall_seconds / lines
    counts = (
        _SITE_STREAMS / lines,
        per_daemon,
        _SITE_STREAMS / per_daemon,
        _SITE_STREAMS * decisions,
    )
    return measured, [f"`{preset}`", *(f"{math.ceil(count):,}" for count in counts)]


def live_streams(rig: Rig) -> Iterator[Table]:
    rows = [_live_rows(rig, preset) for preset in rig.presets or PROTOCOLS]
    header = ["Preset", "Audio", "Capacity", "Streams run", "Core busy", "Decisions a second"]
    yield Table(
        "Live streams per core",
        "The whole daemon is confined to one core. Each stream sends 100 ms chunks in real time"
        " and starts a new attempt at each decision; one in ten is an impostor. Capacity is the"
        f" number of streams that would fill the core. The rest is measured at {_LOADED:.0%} of"
        " it, with delays from the deciding chunk to the client.",
        [*header, "Median ms", "p99 ms", "Refused"],
        [measured for measured, _ in rows],
    )
    yield Table(
        "Cores and daemons",
        f"Worked out from that run, for {_SITE_STREAMS:,} streams at the same load. A daemon's"
        " streams are limited by its one front process, or by `max_attempts`.",
        ["Preset", "Cores", "Streams per daemon", "Daemons", "Decisions a second"],
        [sized for _, sized in rows],
    )


def _memory_row(rig: Rig, preset: str) -> list[str]:
    workload = rig.workload("digits-en" if preset == "digits" else "emotion")
    with (
        rig.daemon(preset, workload, to_the_end=True, **_settings(rig, preset)) as daemon,
        daemon.client() as client,
        ExitStack() as attempts,
    ):
        claims, daemon_cpu = itertools.cycle(workload.true_claims), cpu_meter(daemon)

        def hold(count: int) -> list[float]:
            for claim in itertools.islice(claims, count):
                attempt = attempts.enter_context(client.verify(claim.test, RATE_HZ))
                attempt.feed(claim.clip.samples)
                while _is_busy(daemon_cpu, 0.01):
                    pass
            return resident_mb(daemon)

        few, many = hold(10), hold(_HELD_STREAMS - 10)
    each = (sum(many) - sum(few)) / (_HELD_STREAMS - 10)
    return [f"`{preset}`", f"{max(many):.0f}", f"{sum(many):.0f}", f"{each:.2f}"]


def _is_busy(daemon_cpu, seconds: float) -> bool:
    before = daemon_cpu()
    time.sleep(seconds)
    return daemon_cpu() - before > seconds / 10


def memory(rig: Rig) -> Iterator[Table]:
    yield Table(
        "Memory",
        f"Resident MB with one scoring worker and {_HELD_STREAMS} open streams, each holding a"
        " whole test (7.8 s, or four digits). The sum counts shared libraries in every process.",
        ["Preset", "Largest process", "All processes", "Per stream"],
        [_memory_row(rig, preset) for preset in rig.presets or PROTOCOLS],
    )
