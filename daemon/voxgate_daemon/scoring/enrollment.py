"""Enrollment from free speech: gather clips, say what is wrong with them, make a voiceprint."""

import math
from collections.abc import Callable, Sequence

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring.system import EnrollmentProgress, check_audio, check_rate
from voxgate_models.arrays import FRAMES_PER_SECOND, Floats
from voxgate_models.listener import Listener
from voxgate_models.voiceprint import Voiceprint

ENOUGH_SECONDS = 4
WANTED_SECONDS = 15
# More adds nothing to a voiceprint, so it is not kept, and memory and work stay bounded.
MOST_SECONDS = 180
_BLOCK_FRAMES = 25


class SpeechClips:
    """The speech of each clip so far."""

    def __init__(self, listen: Callable[[int], Listener], enough_seconds: float) -> None:
        self.kept: list[Floats] = []
        self._listen = listen
        self._enough_seconds = enough_seconds
        self._listener: Listener | None = None
        self._kept_frames = 0
        self._problem: str | None = "no_speech"

    def begin_clip(self, rate_hz: int, words: tuple[str, ...] = ()) -> None:
        check_rate(rate_hz)
        self.end_clip()
        self._listener = self._listen(rate_hz)

    def feed(self, samples: Floats) -> None:
        assert self._listener, "begin_clip comes first"
        check_audio(samples)
        if self._speech_seconds() < MOST_SECONDS:
            self._listener.queue.push(samples)
            self._hear(self._listener, _BLOCK_FRAMES)

    def progress(self) -> EnrollmentProgress:
        seconds = self._speech_seconds()
        return EnrollmentProgress(
            percent=min(100, int(100 * seconds / max(WANTED_SECONDS, self._enough_seconds))),
            enough=seconds >= self._enough_seconds,
            speech_seconds=seconds,
            problem=self._listener.problem() if self._listener else self._problem,
        )

    def end_clip(self) -> EnrollmentProgress:
        if listener := self._listener:
            listener.queue.flush()
            self._hear(listener, 1)
            listener.drain()
            self._listener, self._problem = None, listener.problem()
            # A noise that got enrolled would later be accepted as itself.
            if listener.has_clear_voice:
                self.kept.append(listener.speech)
                self._kept_frames += listener.speech_frames
            else:
                self._problem = "too_noisy" if listener.has_voice else "no_speech"
        return self.progress()

    def _hear(self, listener: Listener, down_to_frames: int) -> None:
        while listener.queue.frames >= down_to_frames and self._speech_seconds() < MOST_SECONDS:
            listener.advance(min(_BLOCK_FRAMES, listener.queue.frames))

    def _speech_seconds(self) -> float:
        current = self._listener.speech_frames if self._listener else 0
        return (self._kept_frames + current) / FRAMES_PER_SECOND


class FreeSpeechEnrollment(SpeechClips):
    def __init__(
        self,
        listen: Callable[[int], Listener],
        enough_seconds: float,
        build: Callable[[Sequence[Floats]], Voiceprint],
    ) -> None:
        super().__init__(listen, enough_seconds)
        self._build = build

    def finish(self) -> Voiceprint:
        progress = self.end_clip()
        if not self.kept:
            raise VoxgateError(
                "no_speech",
                "no clear speech was heard; check the recording or the microphone, and the noise",
            )
        if not progress.enough:
            heard = math.floor(progress.speech_seconds * 10) / 10
            raise VoxgateError(
                "too_short",
                f"only {heard:g} s of speech, {self._enough_seconds:g} s needed;"
                " record more or move closer to the microphone",
            )
        return self._build(self.kept)
