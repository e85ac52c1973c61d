"""Running a system over development scenes, to get the trials that calibrate it."""

import hashlib
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring.free_speech import FreeSpeechSystem, Tallies
from voxgate_models.arrays import Floats
from voxgate_models.calibration import Evidence
from voxgate_models.calibration_fit import Observations
from voxgate_models.embedding import Embedder
from voxgate_tools.training.material import Voice
from voxgate_tools.training.scenes import HARD, Scene

# Kinds of site that are hard in the same way. Together they have enough trials to set a rate by.
_FAMILIES = {"room": 1, "noise": 1, "noisy room": 1, "telephone": 2, "8 kHz": 2}

# Fits a system on some scenes, so that it can be tried on other voices.
Fit = Callable[[Sequence[Scene]], FreeSpeechSystem]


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


def observe(system: FreeSpeechSystem, scene: Scene, corpus_number: int) -> Iterator[Observations]:
    """Every test against every enrollment, at every look."""
    enrolled = [*scene.enrolled_here, *scene.enrolled_elsewhere]
    if not enrolled:
        return
    # The hard sites are one group, whatever their corpus.
    family = 0 if scene.kind == HARD else 1 + 3 * corpus_number + _FAMILIES.get(scene.kind, 0)
    group = 2 * family
    groups = group + (np.arange(len(enrolled)) >= len(scene.enrolled_here))
    voiceprints = [system.voiceprint(each.banks) for each in enrolled]
    for test in scene.tests:
        tallies = Tallies(system.scorers)
        looks = [tallies.evidence(test.banks[:frames], voiceprints) for frames in test.looks]
        rows = len(enrolled) * len(looks)
        scores = np.stack([look.scores for look in looks], axis=1).reshape(rows, -1)
        conditions = np.stack([look.conditions for look in looks], axis=1)
        yield Observations(
            Evidence(scores, conditions.reshape(rows, conditions.shape[2])),
            np.repeat([each.voice is test.voice for each in enrolled], len(looks)),
            np.repeat(np.arange(len(enrolled)), len(looks)),
            np.repeat(groups, len(looks)),
        )


def voices_in(scenes: Sequence[Scene]) -> list[Voice]:
    return list(dict.fromkeys(each.voice for s in scenes for each in (*s.enrolled_here, *s.tests)))


def _halves(voices: Sequence[Voice], rng: np.random.Generator) -> tuple[set[Voice], set[Voice]]:
    """Two random halves, each with its share of every corpus and sex."""
    shuffled = [voices[index] for index in rng.permutation(len(voices))]
    shuffled.sort(key=lambda voice: (voice.corpus, voice.sex or ""))
    return set(shuffled[::2]), set(shuffled[1::2])


def cross_validate(
    scenes: Sequence[Scene],
    fit: Fit,
    rng: np.random.Generator,
    splits: int = 1,
    report: Callable[[int, int], None] = lambda *_: None,
) -> Observations:
    """Trials among voices that the system was not fitted on, as its users' will be."""
    corpora = sorted({scene.corpus for scene in scenes})
    seen: list[Observations] = []
    done = 0
    for _ in range(splits):
        first, second = _halves(voices_in(scenes), rng)
        for fitted, tried in ((first, second), (second, first)):
            system = fit([scene.among(fitted) for scene in scenes])
            for scene in scenes:
                seen += observe(system, scene.among(tried), corpora.index(scene.corpus))
                report(done := done + 1, 2 * splits * len(scenes))
    if not any(each.is_target.any() for each in seen):
        raise VoxgateError("too_little_data", "no speaker has speech both to enroll and to test")
    return Observations.joined(seen)
