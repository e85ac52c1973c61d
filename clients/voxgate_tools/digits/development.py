"""Development trials of prompted digits at simulated sites, and the limits fitted to them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from sklearn.linear_model import LogisticRegression

from voxgate_daemon.digits import PromptedSystem
from voxgate_daemon.digits.judge import VoiceComparison
from voxgate_models.arrays import RATE_HZ, Arrays, Floats, Mask
from voxgate_models.calibration import Evidence
from voxgate_models.calibration_fit import Observations
from voxgate_models.digits.distortion import Random
from voxgate_models.digits.lexicon import DIGITS
from voxgate_models.digits.spoken import Spoken
from voxgate_models.voiceprint import WORDS, Voiceprint
from voxgate_tools.digits.takes import DigitVoice, Takes
from voxgate_tools.training.sites import Site

TESTS_PER_SCENE = 80
_TRIALS_TO_STAND_ALONE = 1000
# Turning away the right digits against passing one wrong digit. At enrollment nothing is known of
# the speaker's accent yet, and a digit that the HMMs always mishear would lock them out.
_COST_OF_FAILING = {"verification": 1, "enrollment": 3}


@dataclass(frozen=True)
class _Test:
    """One test against all of a scene's enrollments."""

    evidence: Mapping[str, Evidence]  # by scorer
    is_target: Mask
    groups: Sequence[str]


@dataclass
class Development:
    """Gathers trials, scene by scene, for every preset whose scorers the scenes' systems have."""

    tests: list[_Test] = field(default_factory=list)
    # Per stage: the shortfall of the right prompt, and of one with a digit wrong.
    shortfalls: dict[str, list[tuple[float, float]]] = field(default_factory=dict)

    def play(
        self,
        system: PromptedSystem,
        cast: Sequence[DigitVoice],
        sites: tuple[Site, Site],
        label: str,
        random: Random,
    ) -> None:
        """The cast is tested at the first site, against enrollments from both."""
        enrolled = [_enroll(system, voice, site, random) for site in sites for voice in cast]
        # The rate has to hold at each site. Only small casts are pooled with others of the kind.
        if TESTS_PER_SCENE * (len(cast) - 1) >= _TRIALS_TO_STAND_ALONE:
            label = f"{label}, {len(self.tests)}"
        groups = [f"{label}, {where}" for where in ("here", "elsewhere") for _ in cast]
        for number in range(TESTS_PER_SCENE):
            speaker = number % len(cast)
            prompt = tuple(random.choice(DIGITS, random.integers(4, 7)).tolist())
            samples = sites[0].record(_say(cast[speaker].second, prompt, random), random)
            if not (reading := system.hmms.read(samples, prompt)):
                continue
            comparison = VoiceComparison(system.scorers, reading.spoken)
            evidence = {name: comparison.piece(name, enrolled) for name in system.scorers.names}
            is_target = np.arange(len(enrolled)) % len(cast) == speaker
            self.tests.append(_Test(evidence, is_target, groups))
            # In heavy noise the words are often past telling, whatever the limit.
            wrong = "nois" not in sites[0].kind and system.hmms.read(
                samples, _one_wrong(prompt, random)
            )
            if wrong:
                words = enrolled[speaker + len(cast) * random.integers(2)].parts[WORDS].arrays
                right_or_not = [system.word_check.shortfall(r, words) for r in (reading, wrong)]
                self._note("verification", *right_or_not)
                self._note("enrollment", reading.shortfall, wrong.shortfall)

    def observations(self, scorers: Sequence[str]) -> Observations:
        groups = sorted({group for test in self.tests for group in test.groups})
        return Observations.joined(
            [
                Observations(
                    Evidence.joined([test.evidence[name] for name in scorers]),
                    test.is_target,
                    np.arange(len(test.is_target)),
                    np.array([groups.index(group) for group in test.groups]),
                )
                for test in self.tests
            ]
        )

    def word_limits(self) -> Arrays:
        """For each stage, the shortfall at which a wrong digit becomes the better bet."""
        limits = {}
        for stage, pairs in self.shortfalls.items():
            roots = np.sqrt(np.clip(pairs, 0, None)).reshape(-1, 1)
            model = LogisticRegression(class_weight={0: _COST_OF_FAILING[stage], 1: 1})
            model.fit(roots, [0, 1] * len(pairs))
            limits[stage] = np.asarray(max(0, -model.intercept_[0] / model.coef_[0, 0]) ** 2, float)
        return limits

    def _note(self, stage: str, right: float, wrong: float) -> None:
        self.shortfalls.setdefault(stage, []).append((right, wrong))


def _one_wrong(prompt: tuple[str, ...], random: Random) -> tuple[str, ...]:
    """The prompt with one digit changed or, less often, with one more than was said."""
    at = int(random.integers(len(prompt)))
    other = str(random.choice([digit for digit in DIGITS if digit != prompt[at]]))
    return (*prompt[:at], other, *prompt[at + (random.random() < 0.7) :])


def _joined(takes: Iterator[Floats], random: Random) -> Floats:
    pause = np.zeros(int(random.choice([0, 0.1]) * RATE_HZ), np.float32)
    return np.concatenate([piece for take in takes for piece in (take, pause)])


def _say(takes: Takes, prompt: Sequence[str], random: Random) -> Floats:
    usual = (takes[digit][0] for digit in prompt)
    return _joined((own[int(random.integers(len(own)))] for own in usual), random)


def _enroll(system: PromptedSystem, voice: DigitVoice, site: Site, random: Random) -> Voiceprint:
    pieces = []
    for take in range(random.choice([1, 2, 3, 3, 4, 5])):
        prompt = tuple(random.permutation(DIGITS).tolist())
        usual = (voice.first[digit][0] for digit in prompt)
        samples = site.record(_joined((own[take % len(own)] for own in usual), random), random)
        if reading := system.hmms.read(samples, prompt):
            pieces.append(reading.spoken)
    return system.voiceprint(Spoken.joined(pieces))
