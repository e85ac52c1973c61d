"""The work that one process does: enroll some models, or stream some tests, through an engine."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from threadpoolctl import threadpool_limits

from voxgate import Client, VoxgateError
from voxgate.messages import Trial
from voxgate_daemon.engine.evaluation import Plan
from voxgate_models.arrays import RATE_HZ, Floats
from voxgate_tools.evaluation.protocol import Model, Test
from voxgate_tools.evaluation.recordings import Recordings
from voxgate_tools.evaluation.system import System

_LIVE_CHUNK_SAMPLES = RATE_HZ // 10
# These say nothing about the recording, so they end the run instead of counting as its error.
_ENGINE_FAILURES = {
    "no_daemon",
    "connection_lost",
    "timeout",
    "overloaded",
    "shutdown",
    "lost_audio",
    "worker_lost",
    "store_failed",
    "system_error",
    "internal",
}


@dataclass(frozen=True)
class Problem:
    """Why a model was refused, or a test not scored."""

    code: str
    message: str


@dataclass(frozen=True)
class Streamed:
    """A test's trials, one per model claimed, and the time that the engine took over it."""

    trials: Sequence[Trial]
    problem: Problem | None = None
    engine_seconds: float = 0.0


def decode_batch(models: Sequence[Model], advance: Callable[[], None]) -> list[list[Floats]]:
    """Each model's clips, as samples."""
    recordings = Recordings()
    results = []
    for model in models:
        results.append([clip.render(recordings) for clip in model.clips])
        advance()
    return results


def enroll_batch(
    system: System, models: Sequence[Model], advance: Callable[[], None]
) -> list[bytes | Problem]:
    """Each model's exported voiceprint."""
    recordings = Recordings()
    results: list[bytes | Problem] = []
    with system.open({}) as client, threadpool_limits(1):
        for number, model in enumerate(models):
            try:
                client.enroll(
                    _model_name(number),
                    [clip.render(recordings) for clip in model.clips],
                    RATE_HZ,
                    consent="replay",
                    transcripts=[_prompt(system, clip.words) for clip in model.clips],
                )
                results.append(client.export_speaker(_model_name(number), with_pack=False))
            except VoxgateError as error:
                results.append(_problem(error, _model_name(number)))
            advance()
    return results


def stream_batch(
    system: System,
    live: bool,
    voiceprints: Mapping[int, bytes],
    claims: Sequence[tuple[Test, Sequence[int]]],
    advance: Callable[[], None],
) -> list[Streamed]:
    """Stream each test once, against the voiceprints whose numbers come with it."""
    plans = {
        f"test-{number}": Plan(
            tuple(map(_model_name, claimed)), _prompt(system, test.speech.words), not live
        )
        for number, (test, claimed) in enumerate(claims)
    }
    recordings = Recordings()
    results = []
    with system.open(plans) as client, threadpool_limits(1):
        for number, voiceprint in voiceprints.items():
            client.import_speaker(voiceprint, name=_model_name(number))
        for name, (test, _) in zip(plans, claims, strict=True):
            try:
                results.append(_stream(client, name, test.speech.render(recordings), live))
            except VoxgateError as error:
                results.append(Streamed((), _problem(error, name)))
            advance()
    return results


def _stream(client: Client, name: str, samples: Floats, live: bool) -> Streamed:
    started = time.perf_counter()
    step = _LIVE_CHUNK_SAMPLES if live else max(len(samples), 1)
    with client.verify(name, RATE_HZ) as attempt:
        for start in range(0, len(samples), step):
            attempt.feed(samples[start : start + step])
            if attempt.done:
                break
        decision = attempt.finish()
    if decision.reason in _ENGINE_FAILURES:
        raise VoxgateError(decision.reason, f"the engine failed during replay: {decision.reason}")
    trials = decision.trials or [Trial(decision.score, decision.outcome, decision.audio_seconds)]
    unscored = all(trial.score is None for trial in trials)
    problem = Problem(decision.reason, decision.reason.replace("_", " ")) if unscored else None
    return Streamed(trials, problem, time.perf_counter() - started)


def _model_name(number: int) -> str:
    """The engine sees numbers, so a corpus may use names that a daemon would refuse."""
    return f"model-{number}"


def _prompt(system: System, words: tuple[str, ...]) -> tuple[str, ...]:
    return words if system.preset.prompted else ()


def _problem(error: VoxgateError, name: str) -> Problem:
    if error.code in _ENGINE_FAILURES:
        raise error
    return Problem(error.code, error.message.removeprefix(f"{name}: "))
