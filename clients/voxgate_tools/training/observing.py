"""Running a system over development scenes, to get the trials that calibrate it."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring.free_speech import FreeSpeechSystem, Tallies
from voxgate_models.arrays import Floats
from voxgate_models.calibration import Evidence
from voxgate_models.calibration_fit import Observations
from voxgate_models.embedding import Embedder
from voxgate_tools.training.material import Voice
from voxgate_tools.training.scenes import Scene
from voxgate_tools.training.sites import FAMILIES

# Each of these has groups of its own, and then so has each corpus.
_HARD_SITES, _UNSEEN_CORPORA, _FIRST_CORPUS = range(3)

# Fits a system on some scenes, so that it can be tried on other voices.
type Fit = Callable[[Sequence[Scene]], FreeSpeechSystem]


class RememberingNetwork:
    """Embeds the same speech once, however many folds ask for it."""

    def __init__(self, network: Embedder) -> None:
        self.extractor, self.size = network.extractor, network.size
        self._network = network
        self._known: dict[bytes, Floats] = {}

    def embed(self, banks: Floats) -> Floats:
        key = hashlib.sha1(banks.tobytes(), usedforsecurity=False).digest()
        if key not in self._known:
            self._known[key] = self._network.embed(banks)
        return self._known[key]


def observe(system: FreeSpeechSystem, scene: Scene, source: int = 0) -> Iterator[Observations]:
    """Every test against every enrollment, at every look.

    They are grouped by `source`, by the family of the site, and by whether both sides share it.
    """
    enrolled = [*scene.enrolled_here, *scene.enrolled_elsewhere]
    if not enrolled:
        return
    group = 2 * (len(set(FAMILIES.values())) * source + FAMILIES[scene.kind])
    groups = group + (np.arange(len(enrolled)) >= len(scene.enrolled_here))
    voiceprints = [system.voiceprint(each.banks) for each in enrolled]
    for test in scene.tests:
        tallies = Tallies(system.scorers)
        looks = [tallies.evidence(test.banks[:frames], voiceprints) for frames in test.looks]
        rows = len(enrolled) * len(looks)
        scores = np.stack([look.scores for look in looks], axis=1).reshape(rows, -1)
        conditions = np.stack([look.conditions for look in looks], axis=1)
        allowances = np.stack([look.allowances for look in looks], axis=1)
        yield Observations(
            Evidence(scores, conditions.reshape(rows, conditions.shape[2]), allowances.ravel()),
            np.repeat([each.voice is test.voice for each in enrolled], len(looks)),
            np.repeat(np.arange(len(enrolled)), len(looks)),
            np.repeat(groups, len(looks)),
        )


def voices_in(scenes: Sequence[Scene]) -> list[Voice]:
    return list(dict.fromkeys(each.voice for s in scenes for each in (*s.enrolled_here, *s.tests)))


def _halves(voices: Sequence[Voice], rng: np.random.Generator) -> tuple[set[Voice], set[Voice]]:
    """Two random halves, each with its share of every corpus and sex."""
    shuffled = [voices[index] for index in rng.permutation(len(voices)).tolist()]
    shuffled.sort(key=lambda voice: (voice.corpus, voice.sex or ""))
    return set(shuffled[::2]), set(shuffled[1::2])


def _folds(
    voices: Sequence[Voice], largest: str, splits: int, rng: np.random.Generator
) -> Iterator[tuple[set[Voice], bool]]:
    """The voices to try, and whether they are a whole corpus."""
    for _ in range(splits):
        yield from ((half, False) for half in _halves(voices, rng))
    for corpus in sorted({voice.corpus for voice in voices} - {largest}):
        yield {voice for voice in voices if voice.corpus == corpus}, True


def cross_validate(
    scenes: Sequence[Scene],
    fit: Fit,
    rng: np.random.Generator,
    splits: int = 1,
    report: Callable[[int, int], None] = lambda *_: None,
    taught: Collection[Voice] = (),
) -> Observations:
    """Trials among voices that the system was not fitted on, as its users' will be.

    Users also speak unlike any corpus. So each corpus but the largest is tried once more, on a
    system that saw none of it. Voices that a network was `taught` on are never tried.
    """
    everyone = voices_in(scenes)
    corpora = [corpus for corpus, _ in Counter(each.corpus for each in everyone).most_common()]
    new = [each for each in everyone if each not in taught]
    folds = list(_folds(new, corpora[0], splits, rng))
    seen: list[Observations] = []
    for number, (tried, unseen) in enumerate(folds):
        left_out = {voice.corpus for voice in tried if unseen}
        fitted = {each for each in everyone if each not in tried and each.corpus not in left_out}
        system = fit([scene.among(fitted) for scene in scenes])
        for done, scene in enumerate(scenes, 1 + number * len(scenes)):
            source = _UNSEEN_CORPORA if unseen else _FIRST_CORPUS + corpora.index(scene.corpus)
            seen += observe(system, scene.among(tried), _HARD_SITES if scene.hard else source)
            report(done, len(folds) * len(scenes))
    if not any(each.is_target.any() for each in seen):
        raise VoxgateError("too_little_data", "no speaker has speech both to enroll and to test")
    return replace(Observations.joined(seen), recurrence=len(everyone) / len(new))
