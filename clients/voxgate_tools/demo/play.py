"""The demo's scenes. The daemon is a real one, and no outcome is arranged."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from voxgate import Client, Decision, Health, Speaker, VoxgateError
from voxgate.messages import Outcome
from voxgate_daemon.launch import run_daemon
from voxgate_daemon.model_files import pull
from voxgate_tools.demo.sources import Eavesdropper, enrolling, visiting
from voxgate_tools.demo.voices import ADA, BEN
from voxgate_tools.enrolling import enroll_live
from voxgate_tools.listening import Source, View, decide_live

_ENROLLMENT_HASTE = 8
_TRIES = 3


class Stage(View, Protocol):
    def scene(self, title: str, *, live: bool = False) -> None:
        """In a `live` scene it is the user's turn to speak."""

    def started(self, health: Health) -> None: ...

    def enrolled(self, speaker: Speaker, speech_seconds: float) -> None: ...

    def decided(self, decision: Decision) -> None: ...


@dataclass(frozen=True)
class Result:
    preset: str
    scene: str
    expected: Outcome
    decision: Decision

    @property
    def went_right(self) -> bool:
        """The speaker was let in, or the impostor was not."""
        return self.decision.accepted == (self.expected == "accept")


def fetch_model() -> Path | None:
    """The neural model, if it is cached or the Hub answers within a few seconds."""
    try:
        return pull()
    except VoxgateError:
        return None  # the daemon then starts without it, and says what that costs


def play(
    preset: str, model: Path | None, user: Source | None, speed: float, stage: Stage
) -> Iterator[Result]:
    """Enroll `user`, or else a synthetic voice, and then try that voice and an impostor."""
    name, live = ("you", True) if user else (ADA.name, False)
    stage.scene("Start a daemon on a temporary folder")
    with _daemon(preset, model) as client:
        health = client.health()
        stage.started(health)

        stage.scene("Enroll your voice" if live else f"Enroll {name}, a synthetic voice", live=live)
        with client.enrollment(name, consent="voxgate demo") as enrollment:
            source = user or enrolling(ADA, speed * _ENROLLMENT_HASTE)
            speaker = enroll_live(enrollment, source, stage)
        stage.enrolled(speaker, enrollment.progress.speech_seconds)

        def attempt(title: str, source: Source, expected: Outcome, live: bool = False) -> Result:
            stage.scene(title, live=live)
            # As at a real door, one may try again, unless the audio would only be the same.
            for _ in range(_TRIES if live or health.prompted else 1):
                decision = decide_live(client, name, source, stage)
                stage.decided(decision)
                if decision.accepted or decision.outcome == expected:
                    break
            return Result(health.preset, title, expected, decision)

        owner = Eavesdropper(user or visiting(ADA, speed))
        says = "the digits that the daemon draws" if health.prompted else "something new"
        yield attempt(f"{'Say' if live else f'{name} says'} {says}", owner, "accept", live)
        if health.prompted:
            title = "A recording of that answer is played back: right voice, wrong digits"
            yield attempt(title, owner.recording(speed), "reject")
        title = f"{BEN.name}, a synthetic impostor, claims to be {name}"
        yield attempt(title, visiting(BEN, speed), "reject")


@contextmanager
def _daemon(preset: str, model: Path | None) -> Iterator[Client]:
    settings = {"preset": preset, "model": model, "download": False, "workers": 0}
    settings["lockout_failures"] = 100  # the impostors' failures must not end the show
    with (
        tempfile.TemporaryDirectory(prefix="voxgate-") as folder,
        run_daemon(Path(folder), overrides=settings) as daemon,
        daemon.client() as client,
    ):
        yield client
