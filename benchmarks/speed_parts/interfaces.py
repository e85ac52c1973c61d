"""What each way into voxgate adds: starting, idling, and the same job through each interface."""

import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soxr
from scipy.io import wavfile

from speed_parts.rig import SHARED, VOXGATE, Rig, cpu_meter, median_ms, stream
from voxgate import Client
from voxgate_daemon.local import local_client
from voxgate_daemon.model_files import load_network
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_models.arrays import RATE_HZ, Floats
from voxgate_models.voiceprint import Voiceprint
from voxgate_tools.audio import read_audio
from voxgate_tools.evaluation.exhibits import Table

_INPUTS = SHARED / "inputs"
_IDLE_SECONDS = 5


def _run(*command: object) -> None:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode == 2:
        raise RuntimeError(done.stderr)


def _enrollment_audio() -> Floats:
    return np.concatenate([read_audio(path)[0] for path in sorted(_INPUTS.glob("enroll-*.flac"))])


def start_and_idle(rig: Rig) -> Iterator[Table]:
    with rig.daemon("default") as daemon:
        with daemon.client() as client:
            client.enroll("ada", _enrollment_audio(), RATE_HZ, consent="benchmark")
        verify = VOXGATE, "verify", "ada", _INPUTS / "clean.wav", "--data", daemon.folder
        commands = {
            '`python -c "import numpy"`': (sys.executable, "-c", "import numpy"),
            '`python -c "import voxgate"`': (sys.executable, "-c", "import voxgate"),
            "`voxgate --help`": (VOXGATE, "--help"),
            "`voxgate verify` on 4 s of audio": verify,
        }
        rounds = [[median_ms(partial(_run, *c), 1) for c in commands.values()] for _ in range(9)]
        times = dict(zip(commands, np.median(rounds, axis=0), strict=True))

        daemon_cpu = cpu_meter(daemon)
        time.sleep(1)
        before = daemon_cpu()
        time.sleep(_IDLE_SECONDS)
        idle_share = (daemon_cpu() - before) / _IDLE_SECONDS

        daemon.stop()
        times["the daemon, until it answers"] = median_ms(daemon.start, 1)
    numpy_ms = next(iter(times.values()))
    yield Table(
        "Starting",
        f"Wall time, with `default`. Once started, an idle daemon uses {idle_share:.2%} of a core.",
        ["What", "ms", "Times `import numpy`"],
        [[what, f"{ms:.0f}", f"{ms / numpy_ms:.1f}"] for what, ms in times.items()],
    )


class _Everyone(dict[str, Voiceprint]):
    def count(self) -> int:
        return len(self)

    def candidates(self, vector: Floats | None, limit: int) -> dict[str, Voiceprint]:
        return self


def _by_library(
    verifier: Verifier, enrolled: _Everyone, job: str, audio: Floats, rate: int
) -> None:
    if job == "enroll":
        enrollment = verifier.enrollment()
        enrollment.begin_clip(rate)
        enrollment.feed(audio)
        enrollment.end_clip()
        enrolled["ada"] = enrollment.finish()
        return
    if job == "verify":
        attempt = verifier.verification(enrolled["ada"], rate)
    else:
        attempt = verifier.identification(enrolled, rate)
    attempt.feed(audio)
    attempt.finish()


def _by_client(client: Client, job: str, audio: Floats, rate: int) -> None:
    if job == "enroll":
        client.enroll("ada", audio, rate, consent="benchmark", replace=True)
    else:
        chunks = (audio[start : start + rate // 10] for start in range(0, len(audio), rate // 10))
        stream(client, "ada" if job == "verify" else None, chunks, rate)


def _by_command(folder: Path, job: str, path: Path) -> None:
    words = {"enroll": ["ada", "--consent", "benchmark", "--replace"], "verify": ["ada"]}
    _run(VOXGATE, job, *words.get(job, []), path, "--data", folder)


def short_and_long(rig: Rig) -> Iterator[Table]:
    speech, test = _enrollment_audio(), read_audio(_INPUTS / "clean.wav")[0]
    stranger = read_audio(_INPUTS / "never" / "other-speaker.wav")[0]
    long = 100 * RATE_HZ
    hiss = np.random.default_rng(0).normal(0, 0.05, long).astype(np.float32)
    jobs = [
        ("enroll", "10 s", speech[: 10 * RATE_HZ], RATE_HZ),
        ("enroll", "100 s", np.resize(speech, long), RATE_HZ),
        ("verify", "4 s", test, RATE_HZ),
        ("verify", "4 s at 48 kHz", soxr.resample(test, RATE_HZ, 48_000), 48_000),
        ("verify", "100 s", np.resize(test, long), RATE_HZ),
        ("verify", "100 s of an impostor", np.resize(stranger, long), RATE_HZ),
        ("verify", "100 s of hiss", hiss, RATE_HZ),
        ("identify", "4 s", test, RATE_HZ),
        ("identify", "100 s", np.resize(test, long), RATE_HZ),
    ]
    verifier = Verifier(load_preset("default", rig.overrides), None, load_network(rig.model))
    enrolled, path, rows = _Everyone(), rig.folder / "input.wav", []
    with (
        rig.daemon("default") as daemon,
        daemon.client() as client,
        local_client(rig.folder / "replay", verifier, {}) as replay,
    ):
        for job, label, audio, rate in jobs:
            wavfile.write(path, rate, audio)
            ways = [
                partial(_by_library, verifier, enrolled, job, audio, rate),
                partial(_by_client, replay, job, audio, rate),
                partial(_by_client, client, job, audio, rate),
                partial(_by_command, daemon.folder, job, path),
            ]
            rows.append([job, label, *(f"{median_ms(way, 3):.0f}" for way in ways)])
    yield Table(
        "Interfaces",
        "Wall milliseconds with `default`, unpaced. The library is `Verifier`; replay is the client"
        " on an engine in the same process.",
        ["Job", "Audio", "Library", "Replay", "Socket", "Command line"],
        rows,
    )
