"""What an attempt asks of a preset's machinery, whether its speech is free or prompted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_models.arrays import Floats
from voxgate_models.calibration import Evidence
from voxgate_models.listener import Listener
from voxgate_models.resampling import HIGHEST_RATE_HZ, LOWEST_RATE_HZ
from voxgate_models.voiceprint import Voiceprint

# Far above any audio, even floats on the scale of 32-bit integers, and far below an overflow.
_LARGEST_SAMPLE = 1e10


@dataclass(frozen=True)
class Look:
    """A moment at which the evidence is weighed."""

    final: bool  # a live attempt ends here
    scorable: bool = True
    voiced: bool = True  # if not, the sound may be scored but decides nothing
    problem: str | None = None  # why it may stay undecided: too_short, too_noisy, clipped...
    words_right: bool | None = None  # None where nothing was prompted


@dataclass(frozen=True)
class EnrollmentProgress:
    percent: int  # 100 is as much as the microphone flow asks for
    enough: bool
    speech_seconds: float
    problem: str | None = None
    missing_words: tuple[str, ...] = ()
    clip_done: bool = False


class Stream(Protocol):
    """One attempt's audio. Looks fall on frame counts that depend on the audio alone."""

    @property
    def listener(self) -> Listener: ...

    @property
    def wanted_frames(self) -> int:
        """At least this many more frames have to arrive before the next look."""

    def looks(self) -> Iterator[Look]:
        """Work through the listener's queue, pausing at each look. None follows a final one."""

    def finish(self) -> Look:
        """The audio has ended, and `looks` is exhausted: the look at all of it."""


class Judge(Protocol):
    """One system's running comparison of one stream, as of the stream's latest look."""

    def evidence(self, voiceprints: Sequence[Voiceprint]) -> Evidence: ...

    def index_vector(self) -> Floats | None: ...


class Enrollment(Protocol):
    def begin_clip(self, rate_hz: int, words: tuple[str, ...] = ()) -> None: ...

    def feed(self, samples: Floats) -> None: ...

    def progress(self) -> EnrollmentProgress: ...

    def end_clip(self) -> EnrollmentProgress: ...

    def finish(self) -> Voiceprint:
        """Slow, and safe to run on another thread."""


class System(Protocol):
    """A preset on a pack, with or without the network. Read-only, and shared by all attempts."""

    @property
    def recipe(self) -> str:
        """Names all that its calibration depends on; the pack keeps one calibration per recipe."""

    @property
    def extractors(self) -> Mapping[str, str]:
        """The parts that it needs in a voiceprint, and the extractor of each."""

    @property
    def front_end(self) -> str:
        """Systems with the same front end can judge each other's streams."""

    @property
    def vocabulary(self) -> tuple[str, ...]: ...

    def stream(self, rate_hz: int, prompt: tuple[str, ...] = ()) -> Stream: ...

    def judge(self, stream: Stream) -> Judge: ...

    def enrollment(self, earlier: Voiceprint | None = None) -> Enrollment: ...

    def decoy(self, rng: np.random.Generator) -> Voiceprint: ...

    def index_vector(self, voiceprint: Voiceprint) -> Floats | None: ...


def check_rate(rate_hz: int) -> None:
    if not LOWEST_RATE_HZ <= rate_hz <= HIGHEST_RATE_HZ:
        raise VoxgateError(
            "bad_rate",
            f"a sample rate of {rate_hz} Hz is outside {LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ} Hz",
        )


def is_audio(samples: Floats) -> bool:
    """False for NaN, infinities and absurd magnitudes."""
    return not samples.size or bool(np.abs(samples).max() < _LARGEST_SAMPLE)


def check_audio(samples: Floats) -> None:
    if not is_audio(samples):
        raise VoxgateError("bad_audio", "the audio holds samples that are not finite numbers")
