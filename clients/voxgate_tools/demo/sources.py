"""Speakers for the demo, each a `Source` like the microphone."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from voxgate.messages import Words
from voxgate_tools.audio import Audio, Samples
from voxgate_tools.demo.voices import DIGIT_TAKES, RATE_HZ, Voice
from voxgate_tools.listening import Source

_CHUNK_SECONDS = 0.1


@dataclass(frozen=True)
class Playback:
    """Streams what `answer` gives for the prompt, at `speed` times real time."""

    answer: Callable[[Words], Samples]
    speed: float
    rate_hz: int = RATE_HZ

    @contextmanager
    def listen(self, prompt: Words) -> Iterator[Audio]:
        yield Audio("the demo", self.rate_hz, self._paced(self.answer(prompt)))

    def _paced(self, samples: Samples) -> Iterator[Samples]:
        step = round(_CHUNK_SECONDS * self.rate_hz)
        for start in range(0, len(samples), step):
            time.sleep(_CHUNK_SECONDS / self.speed)
            yield samples[start : start + step]


def enrolling(voice: Voice, speed: float) -> Playback:
    takes = cycle(range(DIGIT_TAKES - 1))

    def answer(prompt: Words) -> Samples:
        return voice.say(prompt, next(takes)) if prompt else np.concatenate(voice.enrollment())

    return Playback(answer, speed)


def visiting(voice: Voice, speed: float) -> Playback:
    """The voice with words, or takes of the digits, that its enrollment did not hear."""
    return Playback(lambda prompt: voice.say(prompt) if prompt else voice.test(), speed)


class Eavesdropper:
    """Passes a source on and keeps, in memory only, what it said last."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._heard: list[Samples] = []
        self.rate_hz = source.rate_hz

    @contextmanager
    def listen(self, prompt: Words) -> Iterator[Audio]:
        self._heard = []
        with self._source.listen(prompt) as audio:
            yield replace(audio, chunks=map(self._keep, audio.chunks))

    def recording(self, speed: float) -> Playback:
        return Playback(lambda prompt: np.concatenate(self._heard), speed, self.rate_hz)

    def _keep(self, chunk: Samples) -> Samples:
        self._heard.append(chunk)
        return chunk
