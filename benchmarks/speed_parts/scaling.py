"""Throughput on one core and on two."""

import subprocess
import time
from collections.abc import Iterator

from speed_parts.load import Caller, Load
from speed_parts.rig import CORES, SHARED, VOXGATE, Rig, on_cores
from voxgate_tools.evaluation.exhibits import Table

_PROTOCOL = "cross-chapter"


def _serve(rig: Rig, cores: int) -> Load:
    workload = rig.workload(_PROTOCOL)
    with rig.daemon("default", workload, cores=CORES[:cores]) as daemon:
        return Caller(daemon, workload.true_claims, 12, paced=False, whole=True).run(
            6, settle_seconds=1
        )


def _replay_seconds(rig: Rig, cores: int) -> float:
    arguments = ["replay", SHARED / "protocols" / _PROTOCOL, "--model", rig.model]
    began = time.monotonic()
    with on_cores(CORES[:cores]):
        subprocess.run([VOXGATE, *arguments, "--jobs", str(cores)], check=True, capture_output=True)
    return time.monotonic() - began


def two_cores(rig: Rig) -> Iterator[Table]:
    loads = [_serve(rig, cores) for cores in (1, 2)]
    one, two = (len(load.delays_ms) / load.wall_seconds for load in loads)
    alone, paired = (_replay_seconds(rig, cores) for cores in (1, 2))
    yield Table(
        "Two cores",
        f"`default` on `{_PROTOCOL}`. The daemon is kept full of unpaced attempts by a generator"
        f" that takes {loads[1].own_cpu_seconds / loads[1].wall_seconds:.0%} of a core from it in"
        " the two-core run. Replay's time includes starting and decoding.",
        ["", "One core", "Two cores", "Gain"],
        [
            ["`serve`, decisions a second", f"{one:.0f}", f"{two:.0f}", f"{two / one:.2f}"],
            ["`replay --jobs`, seconds", f"{alone:.1f}", f"{paired:.1f}", f"{alone / paired:.2f}"],
        ],
    )
