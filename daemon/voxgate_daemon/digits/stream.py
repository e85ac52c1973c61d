"""When to weigh prompted speech: once, when the prompt has been said or the speaker has stopped."""

from collections.abc import Iterator

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring.preset import Preset
from voxgate_daemon.scoring.system import Look
from voxgate_models.arrays import FRAMES_PER_SECOND, STEP_SAMPLES, Floats
from voxgate_models.digits.acoustics import BANKS
from voxgate_models.digits.hmms import PhoneHmms
from voxgate_models.digits.lexicon import DIGITS
from voxgate_models.digits.spoken import Reading
from voxgate_models.listener import Listener

MOST_WORDS = 60
MOST_SECONDS = 60
_SHORTEST_BLOCK_FRAMES = 8
_QUICK_WORD_FRAMES = 18
_LEAST_SPEECH_FRAMES = 10


def check_words(words: tuple[str, ...]) -> None:
    if not 0 < len(words) <= MOST_WORDS or not set(words) <= set(DIGITS):
        raise VoxgateError(
            "bad_words",
            f"this preset needs to know what is said, as 1 to {MOST_WORDS} digits like `4 0 7`;"
            f" got {' '.join(words)[:80]!r}",
        )


def _block_frames(words_left: int) -> int:
    return _SHORTEST_BLOCK_FRAMES + _QUICK_WORD_FRAMES * min(words_left, 5)


class PromptedStream:
    """Leaves audio in the queue until the prompt could be over, so that its blocks are large."""

    def __init__(
        self,
        hmms: PhoneHmms,
        preset: Preset,
        rate_hz: int,
        prompt: tuple[str, ...],
    ) -> None:
        check_words(prompt)
        self._recognizer = hmms.recognizer(prompt)
        self.listener = Listener(rate_hz, BANKS, self._recognizer)
        self.reading: Reading | None = None  # as of the latest look
        self.ended = False
        self._preset = preset
        self._overlong = False
        # The words' other banks are worked out only once it is known where the words are.
        self._samples: list[Floats] = [np.empty(0, np.float32)]
        self._block_frames = _block_frames(len(prompt))

    @property
    def wanted_frames(self) -> int:
        return max(0, self._block_frames - self.listener.queue.frames)

    def looks(self) -> Iterator[Look]:
        while self.listener.queue.frames >= self._block_frames:
            self._hear(self._block_frames)
            if not self.ended:
                self._block_frames = _block_frames(self._recognizer.words_left())
                if self._recognizer.finished() or self._speaker_stopped():
                    self.ended = True
                    self._block_frames = FRAMES_PER_SECOND
                    yield self._look()

    def finish(self) -> Look:
        if waiting := self.listener.queue.frames:
            self._hear(waiting)
        self.listener.drain()
        return self._look()

    def _hear(self, frames: int) -> None:
        if self.listener.audio_frames < MOST_SECONDS * FRAMES_PER_SECOND:
            samples, step = self.listener.advance(frames), frames * STEP_SAMPLES
            self._samples[-1:] = samples[:step], samples[step:]  # the next block repeats the last
        else:
            self.listener.queue.take(frames)
            self._overlong = True

    def _speaker_stopped(self) -> bool:
        listener, preset = self.listener, self._preset
        began = listener.speech_frames >= preset.min_speech_seconds * FRAMES_PER_SECOND
        paused = listener.pause_frames >= preset.end_pause_seconds * FRAMES_PER_SECOND
        expired = listener.audio_frames >= preset.prompt_seconds * FRAMES_PER_SECOND
        return (began and paused) or expired

    def _look(self) -> Look:
        self.reading = None
        if self.listener.speech_frames < _LEAST_SPEECH_FRAMES or not self.listener.has_voice:
            return Look(final=True, scorable=False, problem="no_speech")
        if not self._overlong:
            self.reading = self._recognizer.reading(np.concatenate(self._samples))
        # Whether words that fit in the audio are the right ones depends on whose they are.
        fits = self.reading is not None
        return Look(final=True, scorable=fits, problem=self.listener.problem(), words_right=fits)
