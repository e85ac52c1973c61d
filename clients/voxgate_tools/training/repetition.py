"""Measuring how much a passphrase lifts the strangers who say it too."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

import numpy as np

from voxgate_daemon.scoring.enrollment import ENOUGH_SECONDS
from voxgate_daemon.scoring.free_speech import FreeSpeechSystem, Tallies
from voxgate_models.arrays import FRAMES_PER_SECOND, RATE_HZ, Floats
from voxgate_models.repetition import new_seconds, shortfall
from voxgate_tools.training.material import Material, Voice
from voxgate_tools.training.scenes import ALL_KINDS, cast_of, divided, excerpt
from voxgate_tools.training.sites import pick

type Words = tuple[str, ...]

_SITES, _FEWEST_SITES = 200, 40
_VOICES_PER_SITE, _FEWEST_VOICES = 14, 6
_FEWEST_TAKES = 4
_MOST_WORDS = 10
_TEST_SAMPLES = 5 * RATE_HZ // 2, 5 * RATE_HZ
_NEAREST_STRANGERS = 2


def _repeated(voice: Voice) -> dict[Words, list[Floats]]:
    """The takes of each thing that a voice said often."""
    said = defaultdict(list)
    for words, take in zip(voice.words, voice.takes, strict=False):
        said[words].append(take)
    return {words: takes for words, takes in said.items() if words and len(takes) >= _FEWEST_TAKES}


def _sayings(voice: Voice, phrase: Sequence[Words], rng: np.random.Generator) -> list[Floats]:
    """The phrase as often as it can be joined from takes that are used once."""
    takes = [_repeated(voice).get(words, []) for words in phrase]
    shuffled = [[own[index] for index in rng.permutation(len(own))] for own in takes]
    return [np.concatenate(saying) for saying in zip(*shuffled, strict=False)]


def _likeness(system: FreeSpeechSystem, heard: Sequence[Sequence[Floats]]) -> float:
    """What the nearest strangers score, of voices that each have an enrollment and a test."""
    assert system.calibration
    voiceprints = [system.voiceprint(enrolled) for enrolled, _ in heard]
    looks = [Tallies(system.scorers).evidence(test, voiceprints) for _, test in heard]
    ratios = np.array([system.calibration.fusion(look) - look.allowance for look in looks])
    np.fill_diagonal(ratios, -np.inf)
    return float(np.sort(ratios, axis=0)[-_NEAREST_STRANGERS:].mean())


def _visit(
    system: FreeSpeechSystem,
    speech_of: Callable[[Floats], Floats],
    material: Material,
    voices: Sequence[Voice],
    rng: np.random.Generator,
) -> tuple[float, float] | None:
    """At one site: how much a phrase lifts strangers above free speech, and its shortfall."""
    cast = cast_of(voices, pick(sorted({voice.corpus for voice in voices}), rng), rng)
    choices, seconds = sorted(_repeated(cast[0])), rng.uniform(7, 26)
    phrase = [choices[index] for index in rng.permutation(len(choices))]
    phrase = phrase[: max(1, int(rng.integers(1, _MOST_WORDS + 1)) // len(phrase[0]))]
    site, same, free = material.site(rng, pick(["clean", *ALL_KINDS], rng)), [], []
    for voice in cast[:_VOICES_PER_SITE]:
        if sayings := _sayings(voice, phrase, rng):
            test = np.resize(sayings[0], np.clip(len(sayings[0]), *_TEST_SAMPLES))
            clips = [np.concatenate(sayings[1:])[: int(seconds * RATE_HZ)], test]
            others = zip(divided(voice), clips, strict=True)
            clips += [excerpt(takes, len(clip) / RATE_HZ, rng) for takes, clip in others]
            heard = [speech_of(site.record(clip, rng)) for clip in clips]
            if len(heard[0]) >= ENOUGH_SECONDS * FRAMES_PER_SECOND and min(map(len, heard)) > 50:
                same.append(heard[:2])
                free.append(heard[2:])
    if len(same) < _FEWEST_VOICES:
        return None
    short = fmean(shortfall(new_seconds(enrolled), ENOUGH_SECONDS) for enrolled, _ in same)
    return _likeness(system, same) - _likeness(system, free), short


def repetition_nats(
    system: FreeSpeechSystem,
    speech_of: Callable[[Floats], Floats],
    material: Material,
    rng: np.random.Generator,
    effort: float,
    report: Callable[[int, int], None],
) -> float | None:
    """The lift for each factor of e of shortfall. None if too few voices repeat themselves."""
    voices = [voice for voice in material.voices if _repeated(voice)]
    count, visits = math.ceil(_SITES * effort) if voices else 0, []
    for done in range(1, count + 1):
        if made := _visit(system, speech_of, material, voices, rng):
            visits.append(made)
        report(done, count)
    if len(visits) < _FEWEST_SITES or not sum(short for _, short in visits):
        return None
    lift, short = np.mean(visits, axis=0)
    return max(0.0, float(lift / short))
