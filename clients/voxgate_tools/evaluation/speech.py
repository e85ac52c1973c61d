"""Recipes for audio: pieces of utterances, joined, then put through a channel and noise."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxgate_models.arrays import Floats
from voxgate_models.channel import add_noise, convolve
from voxgate_tools.evaluation.recordings import Recordings, Utterance


@dataclass(frozen=True, slots=True)
class Piece:
    """The fraction of an utterance from `start` to `end`."""

    utterance: Utterance
    start: float = 0.0
    end: float = 1.0

    def __str__(self) -> str:
        whole = (self.start, self.end) == (0, 1)
        return self.utterance.name + ("" if whole else f"@{self.start:g}:{self.end:g}")

    def render(self, recordings: Recordings) -> Floats:
        samples = recordings.samples(self.utterance)
        return samples[round(self.start * len(samples)) : round(self.end * len(samples))]


@dataclass(frozen=True, slots=True)
class Condition:
    """An impulse response, then a noise clip looped from `noise_start` (modulo its length)."""

    channel: Path | None = None
    noise: Utterance | None = None
    snr_db: float = 0.0
    noise_start: int = 0

    def apply(self, samples: Floats, recordings: Recordings) -> Floats:
        if self.channel:
            samples = convolve(samples, recordings.whole(self.channel))
        if self.noise:
            samples = add_noise(
                samples, recordings.samples(self.noise), self.snr_db, self.noise_start
            )
        return samples


@dataclass(frozen=True, slots=True)
class Speech:
    """A test, or one clip of an enrollment. It holds no samples, so it is cheap to send."""

    pieces: tuple[Piece, ...]
    conditions: tuple[Condition, ...] = ()

    @classmethod
    def of(cls, utterance: Utterance) -> Speech:
        return cls((Piece(utterance),))

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(word for piece in self.pieces for word in piece.utterance.words)

    @property
    def sex(self) -> str | None:
        return self.pieces[0].utterance.sex

    def render(self, recordings: Recordings) -> Floats:
        samples: Floats = np.concatenate([piece.render(recordings) for piece in self.pieces])
        for condition in self.conditions:
            samples = condition.apply(samples, recordings)
        return samples.clip(-1, 1)
