"""Teaching the allowance for distortion, on strangers at sites that have some or none."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from voxgate_daemon.scoring.free_speech import FreeSpeechSystem, Tallies
from voxgate_models.allowance import Allowance, descriptors, shared
from voxgate_models.arrays import FRAMES_PER_SECOND, RATE_HZ, Arrays, Floats
from voxgate_models.calibration import Calibration
from voxgate_models.calibration_fit import covered_nats
from voxgate_models.scorer import stack
from voxgate_tools.training.distortions import draw_distorting_site
from voxgate_tools.training.material import Material, Voice
from voxgate_tools.training.scenes import cast_of, excerpt, pick_corpus
from voxgate_tools.training.sites import log_uniform, pick
from voxgate_tools.training.small_network import voices_to_teach

_SITES = 2400
_VOICES_PER_VISIT, _FEWEST_VOICES = 14, 6
_LONGEST_SECONDS = 12
_NEAREST_TRIALS = 3
_HIDDEN_UNITS, _WEIGHT_DECAY, _EPOCHS = 128, 3.0, 25
_MEMBERS = 4  # side by side in one layer; their mean charges undistorted speech a third less


@dataclass(frozen=True, eq=False)
class Visit:
    """Some voices at one site. Each is enrolled, and tried as a stranger against all the others."""

    distorted: bool
    recordings: Arrays  # a row for the start of each voice's speech, then one for all of each
    ratios: Floats  # [2, voices, voices]: those rows as tests, against the enrollments

    def strangers(self, allowance: Allowance) -> Floats:
        """Each trial's best look."""
        nats = allowance(self.recordings).reshape(2, -1)
        ratios = self.ratios - shared(nats[:, :, None], nats[1])
        best: Floats = ratios.max(axis=0)[~np.eye(ratios.shape[1], dtype=bool)]
        return best


def visit(
    system: FreeSpeechSystem,
    speech_of: Callable[[Floats], Floats],
    material: Material,
    voices: Sequence[Voice],
    rng: np.random.Generator,
) -> Visit | None:
    """Some of `voices` at a new site. None if too few of them can be heard there."""
    corpus = pick_corpus(voices, rng)
    site, heard = draw_distorting_site(material, rng), []
    for voice in cast_of(voices, corpus, rng)[:_VOICES_PER_VISIT]:
        takes = pick([voice.takes, voice.calm_takes], rng)
        samples = site.record(excerpt(takes, rng.uniform(0.5, 1) * _LONGEST_SECONDS, rng), rng)
        heard.append(speech_of(samples[: _LONGEST_SECONDS * RATE_HZ]))
    heard = [banks for banks in heard if len(banks) >= 2 * FRAMES_PER_SECOND]
    if len(heard) < _FEWEST_VOICES:
        return None

    assert system.calibration
    fusion, network = system.calibration.fusion, system.scorers[0].name
    voiceprints = [system.voiceprint(banks) for banks in heard]
    starts = [banks[: int(log_uniform(rng, 100, min(400, len(banks))))] for banks in heard]
    described = [*map(system.voiceprint, starts), *voiceprints]
    ratios = []
    for banks, own in zip(starts + heard, described, strict=True):
        tallies = Tallies(system.scorers)
        tallies.remember(banks, own)
        ratios.append(fusion(tallies.evidence(banks, voiceprints)))
    recordings = stack([own.parts[network].arrays for own in described])
    return Visit(site.distorts, recordings, np.reshape(ratios, (2, len(heard), -1)))


def _likeness(visit: Visit) -> Floats:
    """For each recording, what its voice scores with the strangers who are most like it there."""
    best = visit.ratios.max(axis=0)
    np.fill_diagonal(best, -np.inf)
    nearest: Floats = np.sort(np.hstack([best, best.T]))[:, -_NEAREST_TRIALS:].mean(axis=1)
    return np.tile(nearest, 2)


def _perceptron(inputs: Floats, targets: Floats, seed: int) -> list[Floats]:
    """Both layers' weights, and then their biases."""
    model = MLPRegressor(
        hidden_layer_sizes=[_HIDDEN_UNITS], alpha=_WEIGHT_DECAY, max_iter=_EPOCHS, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(inputs, targets)
    return [*model.coefs_, *model.intercepts_]


def _taught(visits: Sequence[Visit]) -> Allowance:
    """Tells from one recording how much more like it than usual distortion makes strangers."""
    usual = np.median(np.concatenate([_likeness(each) for each in visits if not each.distorted]))
    targets = np.concatenate([(_likeness(v) - usual).clip(min=0) * v.distorted for v in visits])
    inputs = np.vstack([descriptors(each.recordings) for each in visits])
    mean, scale = inputs.mean(axis=0), 1 / inputs.std(axis=0).clip(min=1e-6)
    members = [_perceptron((inputs - mean) * scale, targets, seed) for seed in range(_MEMBERS)]
    first, last, biases, bias = zip(*members, strict=True)
    hidden = scale[:, None] * np.hstack(first)
    layers = (
        hidden,
        np.hstack(biases) - mean @ hidden,
        np.vstack(last)[:, 0] / _MEMBERS,
        np.mean(bias, 0),
    )
    # Weight decay leaves subnormal numbers behind, which are slow to multiply.
    return Allowance(*(np.where(abs(each) > 1e-12, each, 0).astype("f4") for each in layers))


def fit_allowance(
    first: Sequence[Visit], others: Sequence[Visit], calibration: Calibration
) -> Allowance:
    """`others` are visits by other voices, who show how much the threshold covers already.

    That much is taken off, which leaves most undistorted speech with no allowance at all.
    """
    on_trial, distorted = _taught(first), [each for each in others if each.distorted]

    def strangers(nats: float) -> Floats:
        return np.concatenate([each.strangers(on_trial.lowered(nats)) for each in distorted])

    return _taught([*first, *others]).lowered(covered_nats(calibration, strangers))


def train_allowance(
    system: FreeSpeechSystem,
    speech_of: Callable[[Floats], Floats],
    material: Material,
    rng: np.random.Generator,
    effort: float,
    report: Callable[[int, int], None],
) -> Allowance | None:
    """None if the corpora are too small to keep some voices apart."""
    first = voices_to_teach(material.voices)
    casts = first, [voice for voice in material.voices if voice not in first]
    visits: tuple[list[Visit], list[Visit]] = [], []
    count = math.ceil(_SITES * effort) if len(first) >= _FEWEST_VOICES else 0
    for done in range(1, count + 1):
        apart = done % 4 == 0
        if made := visit(system, speech_of, material, casts[apart], rng):
            visits[apart].append(made)
        report(done, count)
    if any(len({v.distorted for v in own}) < 2 for own in visits):
        return None
    assert system.calibration
    return fit_allowance(*visits, system.calibration)
