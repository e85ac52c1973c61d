"""Development protocols: groups of voices that enroll and speak at simulated sites."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from voxgate_daemon.scoring.enrollment import ENOUGH_SECONDS
from voxgate_daemon.scoring.free_speech import FreeSpeechSystem
from voxgate_models.arrays import FRAMES_PER_SECOND, RATE_HZ, Floats
from voxgate_tools.training.material import Material, Voice
from voxgate_tools.training.sites import KINDS, Site

_VOICES_PER_SCENE = 36
_TESTS_PER_SCENE = 108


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


def _divided(voice: Voice) -> tuple[Sequence[Floats], Sequence[Floats]]:
    """Takes to enroll with, and other takes to test with."""
    if len(voice.takes) == 1:
        cut = int(0.62 * len(voice.takes[0]))
        return [voice.takes[0][:cut]], [voice.takes[0][cut:]]
    count = max(1, min(voice.neutral_takes, len(voice.takes)) // 2)
    return voice.takes[:count], voice.takes[count:]


def _excerpt(takes: Sequence[Floats], seconds: float, rng: np.random.Generator) -> Floats:
    count, chosen = int(seconds * RATE_HZ), []
    for index in rng.permutation(len(takes)):
        chosen.append(takes[index])
        if sum(map(len, chosen)) >= count:
            break
    joined = np.concatenate(chosen)
    start = rng.integers(max(1, len(joined) - count))
    return joined[start : start + count]


def _enrollments(
    system: FreeSpeechSystem, voices: Sequence[Voice], site: Site, rng: np.random.Generator
) -> list[Heard]:
    heard = []
    for voice in voices:
        samples = _excerpt(_divided(voice)[0], rng.uniform(8, 24), rng)
        heard.append(Heard(voice, system.speech(site.record(samples, rng))))
    return [each for each in heard if len(each.banks) >= ENOUGH_SECONDS * FRAMES_PER_SECOND]


def _tests(
    system: FreeSpeechSystem, voices: Sequence[Voice], site: Site, rng: np.random.Generator
) -> Iterator[Heard]:
    for voice in islice(cycle(voices), _TESTS_PER_SCENE):
        seconds = np.exp(rng.uniform(np.log(1.3), np.log(11)))
        stream = system.stream(RATE_HZ)
        listener = stream.listener
        listener.queue.push(site.record(_excerpt(_divided(voice)[1], seconds, rng), rng))
        looks = [listener.speech_frames for look in stream.looks() if look.scorable]
        if stream.finish().scorable:
            looks.append(listener.speech_frames)
            yield Heard(voice, listener.speech, tuple(dict.fromkeys(looks)))


def _cast(voices: Sequence[Voice], rng: np.random.Generator) -> list[Voice]:
    """Voices for one scene. Those with many takes come up more often, having more to say."""
    odds = np.sqrt([len(voice.takes) for voice in voices])
    count = min(_VOICES_PER_SCENE, len(voices))
    return [voices[i] for i in rng.choice(len(voices), count, replace=False, p=odds / odds.sum())]


def scene_plan(material: Material, rounds: int, kinds: Sequence[str]) -> list[tuple[str, str]]:
    """Each corpus at each kind of site, `rounds` times over; corpora of few voices less often."""
    plan = []
    for corpus in sorted({voice.corpus for voice in material.voices}):
        voices = sum(voice.corpus == corpus for voice in material.voices)
        repeats = max(1, round(rounds * min(1, voices / 100) ** 0.5))
        plan += [(corpus, kind) for kind in kinds] * repeats
    return plan


def play_scene(
    system: FreeSpeechSystem, material: Material, corpus: str, kind: str, rng: np.random.Generator
) -> Scene:
    voices = _cast([voice for voice in material.voices if voice.corpus == corpus], rng)
    site = material.site(rng, kind)
    elsewhere = material.site(rng, "clean" if kind != "clean" and rng.random() < 0.7 else None)
    return Scene(
        corpus,
        kind,
        list(_tests(system, voices, site, rng)),
        _enrollments(system, voices, site, rng),
        _enrollments(system, voices, elsewhere, rng),
    )


ALL_KINDS = ("clean", *KINDS)
