"""Development protocols: groups of voices that enroll and speak at simulated sites."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from voxgate_daemon.scoring.enrollment import ENOUGH_SECONDS
from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_models.arrays import FRAMES_PER_SECOND, RATE_HZ, Floats
from voxgate_tools.training.material import Material, Voice
from voxgate_tools.training.sites import AS_RECORDED, KINDS, Site, log_uniform, on_another_day, pick

ALL_KINDS = ("clean", *KINDS, "noisy room")  # twice, for they differ the most
PLAIN_KINDS = ("clean", AS_RECORDED)
_VOICES_PER_SCENE = 36
_TESTS_PER_SCENE = 90
_VOICES_PER_GLIMPSE = 12


@dataclass(frozen=True, eq=False)
class Heard:
    """One clip's speech after the front end, and its length at each look."""

    voice: Voice
    banks: Floats
    looks: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Scene:
    """Tests from one site, and their speakers' enrollments from there and from elsewhere."""

    corpus: str
    kind: str
    tests: Sequence[Heard]
    enrolled_here: Sequence[Heard]
    enrolled_elsewhere: Sequence[Heard] = ()
    hard: bool = False  # picked from many sites for making strangers sound most alike

    def among(self, voices: Container[Voice]) -> Scene:
        clips = self.tests, self.enrolled_here, self.enrolled_elsewhere
        tests, here, elsewhere = (
            [each for each in heard if each.voice in voices] for heard in clips
        )
        return replace(self, tests=tests, enrolled_here=here, enrolled_elsewhere=elsewhere)


def divided(voice: Voice) -> tuple[Sequence[Floats], Sequence[Floats]]:
    """Takes to enroll with, and other takes to test with."""
    if len(voice.takes) == 1:
        cut = int(0.62 * len(voice.takes[0]))
        return [voice.takes[0][:cut]], [voice.takes[0][cut:]]
    count = max(1, min(voice.neutral_takes, len(voice.takes)) // 2)
    return voice.takes[:count], voice.takes[count:]


def excerpt(takes: Sequence[Floats], seconds: float, rng: np.random.Generator) -> Floats:
    count, chosen = int(seconds * RATE_HZ), []
    for index in rng.permutation(len(takes)).tolist():
        chosen.append(takes[index])
        if sum(map(len, chosen)) >= count:
            break
    joined = np.concatenate(chosen)
    start = rng.integers(max(1, len(joined) - count))
    return joined[start : start + count]


def _enrollments(
    front_end: FrontEnd, voices: Sequence[Voice], site: Site, rng: np.random.Generator
) -> list[Heard]:
    heard = []
    for voice in voices:
        samples = excerpt(divided(voice)[0], rng.uniform(8, 26), rng)
        heard.append(Heard(voice, front_end.speech(site.record(samples, rng))))
    return [each for each in heard if len(each.banks) >= ENOUGH_SECONDS * FRAMES_PER_SECOND]


def _tests(
    front_end: FrontEnd, voices: Sequence[Voice], site: Site | None, rng: np.random.Generator
) -> Iterator[Heard]:
    for voice in islice(cycle(voices), _TESTS_PER_SCENE):
        seconds = log_uniform(rng, 1.3, 11)
        stream = front_end.stream(RATE_HZ)
        listener = stream.listener
        samples = excerpt(divided(voice)[1], seconds, rng)
        listener.queue.push(
            samples if site is None else site.record(on_another_day(samples, rng), rng)
        )
        looks = [listener.speech_frames for look in stream.looks() if look.scorable]
        if stream.finish().scorable:
            looks.append(listener.speech_frames)
            yield Heard(voice, listener.speech, tuple(dict.fromkeys(looks)))


def pick_corpus(voices: Sequence[Voice], rng: np.random.Generator) -> str:
    """Small corpora come up more often than their share, since they show other ways of speaking."""
    corpora = [voice.corpus for voice in voices]
    return pick(pick([corpora, sorted(set(corpora))], rng), rng)


def cast_of(everyone: Sequence[Voice], corpus: str, rng: np.random.Generator) -> list[Voice]:
    """Voices for one scene. Those with many takes come up more often, having more to say."""
    voices = [voice for voice in everyone if voice.corpus == corpus]
    odds = np.sqrt([len(voice.takes) for voice in voices])
    count = min(_VOICES_PER_SCENE, len(voices))
    return [voices[i] for i in rng.choice(len(voices), count, replace=False, p=odds / odds.sum())]


def scene_plan(material: Material, rounds: float, kinds: Sequence[str]) -> list[tuple[str, str]]:
    """Each corpus at each kind of site, `rounds` times over; corpora of few voices less often."""
    plan = []
    for corpus in sorted({voice.corpus for voice in material.voices}):
        voices = sum(voice.corpus == corpus for voice in material.voices)
        repeats = max(1, round(rounds * min(1, voices / 100) ** 0.5))
        plan += [(corpus, kind) for kind in kinds] * repeats
    return plan


def play_scene(
    front_end: FrontEnd, material: Material, corpus: str, kind: str, rng: np.random.Generator
) -> Scene:
    voices = cast_of(material.voices, corpus, rng)
    site = None if kind == AS_RECORDED else material.site(rng, kind)
    tests = list(_tests(front_end, voices, site, rng))
    here = _enrollments(front_end, voices, site or Site(), rng)
    if site is None:
        return Scene(corpus, kind, tests, here)
    elsewhere = material.site(rng, "clean" if kind != "clean" and rng.random() < 0.7 else None)
    return Scene(corpus, kind, tests, here, _enrollments(front_end, voices, elsewhere, rng))


def glimpse(
    front_end: FrontEnd, material: Material, rng: np.random.Generator
) -> tuple[Scene, Site]:
    """A few voices at one site, with no trials: a cheap way to learn what many sites do."""
    corpus, kind = pick(material.voices, rng).corpus, pick(ALL_KINDS, rng)
    voices = cast_of(material.voices, corpus, rng)
    site = material.site(rng, kind)
    heard = [
        Heard(voice, front_end.speech(site.record(excerpt(voice.takes, 4, rng), rng)))
        for voice in voices[:_VOICES_PER_GLIMPSE]
    ]
    audible = [each for each in heard if len(each.banks) > FRAMES_PER_SECOND]
    return Scene(corpus, kind, audible, ()), site


def play_hard_scene(
    front_end: FrontEnd, material: Material, corpus: str, site: Site, rng: np.random.Generator
) -> Scene:
    voices = cast_of(material.voices, corpus, rng)
    tests = list(_tests(front_end, voices, site, rng))
    return Scene(corpus, site.kind, tests, _enrollments(front_end, voices, site, rng), hard=True)
