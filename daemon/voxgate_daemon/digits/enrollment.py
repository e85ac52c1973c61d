"""Guided enrollment: gather strings of digits until each digit has been said often enough."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from voxgate.errors import VoxgateError
from voxgate_daemon.digits.stream import PromptedStream
from voxgate_daemon.scoring.system import EnrollmentProgress, check_audio, check_rate
from voxgate_models.arrays import FRAMES_PER_SECOND, Floats
from voxgate_models.digits.lexicon import DIGITS
from voxgate_models.digits.spoken import Reading, Spoken
from voxgate_models.voiceprint import Voiceprint

WANTED_TAKES = 3
# More adds nothing to a voiceprint, so it is not kept, and memory and work stay bounded.
MOST_TAKES = 20
_STRING_WORDS = 5
_MOST_STRINGS_CHECKED = 6


class Clip(NamedTuple):
    words: tuple[str, ...]
    spoken: Spoken


def split_at_coverage(clips: Sequence[Clip]) -> tuple[list[Clip], list[Clip]]:
    """The clips that bring a digit for the first time, and the others."""
    first: list[Clip] = []
    later: list[Clip] = []
    heard: set[str] = set()
    for clip in clips:
        (later if heard >= set(clip.words) else first).append(clip)
        heard.update(clip.words)
    return first, later


def prompt_sized(clips: Sequence[Clip]) -> list[Spoken]:
    """A few strings of at least five digits, from all through the clips."""
    strings: list[Spoken] = []
    waiting: list[Clip] = []
    for clip in clips:
        waiting.append(clip)
        if sum(len(each.words) for each in waiting) >= _STRING_WORDS:
            strings.append(Spoken.joined([each.spoken for each in waiting]))
            waiting = []
    return strings[:: max(1, -(-len(strings) // _MOST_STRINGS_CHECKED))]


class PromptedEnrollment:
    def __init__(
        self,
        open_stream: Callable[[int, tuple[str, ...]], PromptedStream],
        build: Callable[[Sequence[Clip]], Voiceprint],
        most_shortfall: float,
    ) -> None:
        self.clips: list[Clip] = []
        self._open_stream = open_stream
        self._build = build
        self._most_shortfall = most_shortfall
        self._stream: PromptedStream | None = None
        self._takes: Counter[str] = Counter()
        self._problem: str | None = "no_speech"
        self._refused_clips = 0

    def begin_clip(self, rate_hz: int, words: tuple[str, ...] = ()) -> None:
        check_rate(rate_hz)
        self.end_clip()
        self._stream = self._open_stream(rate_hz, words)

    def feed(self, samples: Floats) -> None:
        assert self._stream, "begin_clip comes first"
        check_audio(samples)
        self._stream.listener.queue.push(samples)
        list(self._stream.looks())

    def progress(self) -> EnrollmentProgress:
        takes = [min(self._takes[digit], WANTED_TAKES) for digit in DIGITS]
        # The digits that lag behind, so that every digit is asked for before any is again.
        fewest = min(*takes, WANTED_TAKES - 1)
        return EnrollmentProgress(
            percent=100 * sum(takes) // (WANTED_TAKES * len(DIGITS)),
            enough=fewest > 0,
            speech_seconds=sum(len(clip.spoken.banks) for clip in self.clips) / FRAMES_PER_SECOND,
            problem=self._stream.listener.problem() if self._stream else self._problem,
            missing_words=tuple(digit for digit in DIGITS if self._takes[digit] == fewest),
            clip_done=self._stream is not None and self._stream.ended,
        )

    def end_clip(self) -> EnrollmentProgress:
        if stream := self._stream:
            stream.listener.queue.flush()
            list(stream.looks())
            look, reading = stream.finish(), stream.reading
            self._stream, self._problem = None, look.problem
            if reading and reading.shortfall <= self._most_shortfall:
                self._keep(reading)
            elif look.problem != "no_speech":
                self._problem = "wrong_words"
                self._refused_clips += 1
        return self.progress()

    def finish(self) -> Voiceprint:
        progress = self.end_clip()
        if not self.clips and not self._refused_clips:
            raise VoxgateError(
                "no_speech", "no speech was heard; check the recording or the microphone"
            )
        if not progress.enough:
            refused = f" ({self._refused_clips} of the clips did not hold the digits expected)"
            raise VoxgateError(
                "too_short",
                f"every digit has to be said at least once, and {' '.join(progress.missing_words)}"
                f" went unheard{refused if self._refused_clips else ''}",
            )
        return self._build(self.clips)

    def _keep(self, reading: Reading) -> None:
        if min(self._takes[digit] for digit in reading.prompt) < MOST_TAKES:
            self.clips.append(Clip(reading.prompt, reading.spoken))
            self._takes.update(reading.prompt)
