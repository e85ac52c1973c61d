"""Recordings of a speaker alone, taking turns with another, or with others talking behind."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import soxr

from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_models.acoustics import levelled
from voxgate_models.arrays import RATE_HZ, STEP_SAMPLES, Floats
from voxgate_models.channel import add_noise
from voxgate_tools.training.distortions import draw_distorting_site
from voxgate_tools.training.effects import at_usual_level
from voxgate_tools.training.material import Material, Voice
from voxgate_tools.training.scenes import ALL_KINDS, excerpt, pick_corpus
from voxgate_tools.training.sites import log_uniform, on_another_day, pick
from voxgate_tools.training.voice_gate import other_sound

Random = np.random.Generator

_SPEED_SPREAD = 0.1
_RECORDINGS_PER_SITE = 4


@dataclass(frozen=True, eq=False)
class Recording:
    banks: Floats  # of its speech
    turns: Floats  # for each frame, 1 in the other person's turn and 0 in the speaker's
    behind_db: float  # how far the loudest voice behind the speaker is below them

    @property
    def alone(self) -> bool:
        return not self.turns.any() and self.behind_db == np.inf


def _talk(voice: Voice, seconds: float, rng: Random, speed: float | None = None) -> Floats:
    """At another speed, since a few hundred real voices would be learned by heart."""
    speed = speed or np.exp(rng.normal(0, _SPEED_SPREAD))
    calm = voice.calm_takes
    samples = excerpt(pick([calm, calm, voice.takes], rng), seconds * speed, rng)
    return at_usual_level(soxr.resample(samples, RATE_HZ * speed, RATE_HZ, "MQ"))


def _in_turns(own: Floats, other: Floats, rng: Random) -> tuple[Floats, Floats]:
    """The samples, and 1 for each that is the other's."""
    other = other[: int(len(own) * rng.uniform(0.2, 0.5))] * 10 ** (rng.normal(0, 3) / 20)
    count = max(1, round(len(other) / RATE_HZ / log_uniform(rng, 0.8, 6)))
    both = np.array_split(own[len(other) :], count), np.array_split(other, count)
    turns = [turn for pair in zip(*both, strict=True) for turn in pair]
    return np.concatenate(turns), np.repeat([0, 1] * count, [len(turn) for turn in turns])


def _scene(material: Material, seconds: float, rng: Random) -> tuple[Floats, Floats, float]:
    """A `Recording`'s fields, but as samples that no site has touched."""
    corpus = pick_corpus(material.voices, rng)
    speaker = pick([voice for voice in material.voices if voice.corpus == corpus], rng)
    others = [voice for voice in material.voices if voice is not speaker]
    speed = np.exp(rng.normal(0, _SPEED_SPREAD))
    samples = _talk(speaker, seconds, rng, speed)
    turns: Floats = np.zeros(len(samples))
    behind_db = np.inf
    match pick(["alone", "alone", "turns", "turns", "talker", "talker", "crowd", "sound"], rng):
        case "turns":
            alike = [each for each in others if (each.corpus, each.sex) == (corpus, speaker.sex)]
            other = pick(pick([alike, alike, alike, others], rng) or others, rng)
            samples, turns = _in_turns(samples, _talk(other, seconds, rng, speed), rng)
        case "talker":
            behind_db, talk = rng.uniform(0, 16), _talk(pick(others, rng), seconds, rng)
            if rng.random() < 0.3:  # from a loudspeaker, or from across the room
                talk = material.site(rng).record(talk, rng)
            samples = add_noise(samples, talk, behind_db)
        case "crowd":
            behind_db = rng.uniform(12, 35)
            for _ in range(rng.integers(1, 8)):
                samples = add_noise(samples, _talk(pick(others, rng), seconds, rng), behind_db)
        case "sound":
            samples = add_noise(samples, other_sound(material, rng), rng.uniform(0, 20))
    return on_another_day(samples, rng), turns, behind_db


def recordings(
    front_end: FrontEnd, material: Material, seconds: tuple[float, float], rng: Random
) -> Iterator[Recording]:
    """Without end. Some move to another site halfway, as clips from two microphones do."""
    while True:
        site = draw_distorting_site(material, rng, crowds=False)
        if rng.random() < 0.6:
            plain = material.site(rng, pick(["clean", *ALL_KINDS], rng))
            site = replace(site, before=(), site=plain, after=())
        for _ in range(_RECORDINGS_PER_SITE):
            dry, turns, behind_db = _scene(material, rng.uniform(*seconds), rng)
            samples = site.record(dry, rng)
            if rng.random() < 0.1:
                first, second = np.array_split(samples, 2)
                samples = np.concatenate([first, material.site(rng).record(second, rng)])
            listener = front_end.listen(RATE_HZ)
            listener.queue.push(samples)
            listener.advance(listener.queue.frames)
            if listener.has_clear_voice:
                at = np.flatnonzero(listener.is_speech) * STEP_SAMPLES * len(dry) // len(samples)
                banks = levelled(listener.speech).astype(np.float16)
                yield Recording(banks, turns[at].astype(np.float16), behind_db)
