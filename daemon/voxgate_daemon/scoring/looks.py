"""When to weigh free speech: at growing lengths, at pauses, and when the speaker has stopped."""

from collections.abc import Iterator

from voxgate_daemon.scoring.preset import Preset
from voxgate_daemon.scoring.system import Look
from voxgate_models.arrays import FRAMES_PER_SECOND
from voxgate_models.listener import Listener

_SHORTEST_BLOCK_FRAMES = 10
_LONGEST_BLOCK_FRAMES = 200


def _frames(seconds: float) -> int:
    return round(seconds * FRAMES_PER_SECOND)


class FreeSpeechStream:
    """Leaves audio in the queue until enough is there for the next look to be possible.

    The blocks are thus as large as they can be, and depend on the audio but not on its chunks.
    """

    def __init__(self, listener: Listener, preset: Preset) -> None:
        self.listener = listener
        self._preset = preset
        self._least = _frames(preset.min_speech_seconds)
        self._most = _frames(preset.max_speech_seconds)
        self._ended = False
        self._plan_look(_frames(preset.first_look_seconds))
        self._block_frames = self._next_block()

    @property
    def wanted_frames(self) -> int:
        return self._block_frames - self.listener.queue.frames

    def looks(self) -> Iterator[Look]:
        while self.listener.queue.frames >= self._block_frames:
            self.listener.advance(self._block_frames)
            look = None if self._ended else self._look_due()
            self._block_frames = self._next_block()
            if look:
                yield look

    def finish(self) -> Look:
        if waiting := self.listener.queue.frames:
            self.listener.advance(waiting)
        self.listener.drain()
        return self._look(final=True)

    def _plan_look(self, speech_frames: int) -> None:
        self._look_frames = min(speech_frames, self._most)
        # A pause brings a look forward, once half the way to it is covered.
        self._pause_look_frames = max(
            self._least, round(speech_frames / self._preset.look_growth**0.5)
        )

    def _frames_to(self, speech_frames: int, pause_seconds: float) -> int:
        """The fewest frames after which that much speech could be followed by such a pause."""
        missing = speech_frames - self.listener.speech_frames
        return _frames(pause_seconds) + (missing if missing > 0 else -self.listener.pause_frames)

    def _frames_to_look(self) -> int:
        by_pause = self._frames_to(self._pause_look_frames, self._preset.look_pause_seconds)
        return min(self._look_frames - self.listener.speech_frames, by_pause)

    def _frames_to_end(self) -> int:
        listener = self.listener
        idle_frames = listener.audio_frames - listener.speech_frames
        return min(
            self._frames_to(self._least, self._preset.end_pause_seconds),
            self._most - listener.speech_frames,
            _frames(self._preset.wait_seconds) - idle_frames,
        )

    def _next_block(self) -> int:
        if self._ended:
            return _LONGEST_BLOCK_FRAMES
        frames = min(self._frames_to_look(), self._frames_to_end(), _LONGEST_BLOCK_FRAMES)
        return max(frames, _SHORTEST_BLOCK_FRAMES)

    def _look_due(self) -> Look | None:
        self._ended = self._frames_to_end() <= 0
        if not self._ended and self._frames_to_look() > 0:
            return None
        self._plan_look(round(self.listener.speech_frames * self._preset.look_growth))
        return self._look(final=self._ended)

    def _look(self, final: bool) -> Look:
        frames = self.listener.speech_frames
        too_short = "too_short" if frames < self._most / 3 else None
        problem = (self.listener.problem() or too_short) if final else None
        # A mixture learns any noise that was behind the enrollment, and would accept it alone.
        neural = self._preset.uses_network
        voiced = self.listener.has_voice if neural else self.listener.has_clear_voice
        return Look(final, frames >= self._least and (voiced or final), voiced, problem)
