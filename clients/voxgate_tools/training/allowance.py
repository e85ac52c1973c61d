"""Teaching the allowance for distortion, on strangers at sites that have some or none."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from voxgate_daemon.scoring.free_speech import FreeSpeechSystem, Tallies
from voxgate_models.allowance import Allowance, descriptors, shared
from voxgate_models.allowance_fit import Strangers, fit_against
from voxgate_models.arrays import FRAMES_PER_SECOND, RATE_HZ, Arrays, Floats
from voxgate_models.calibration import Calibration
from voxgate_models.calibration_fit import USUAL_FAR, covered_nats
from voxgate_models.scorer import stack
from voxgate_tools.training.distortions import draw_distorting_site
from voxgate_tools.training.faults import draw_faulty_site
from voxgate_tools.training.material import Material, Voice
from voxgate_tools.training.scenes import cast_of, excerpt, pick_corpus
from voxgate_tools.training.sites import log_uniform, pick
from voxgate_tools.training.small_network import voices_to_teach

_SITES = 5600
_VOICES_PER_VISIT, _FEWEST_VOICES = 14, 6
_LONGEST_SECONDS = 12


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
    site, heard = pick([draw_distorting_site, draw_faulty_site], rng)(material, rng), []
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


def _taught(visits: Sequence[Visit], calibration: Calibration) -> Allowance:
    pairs, ratios = [], []
    distorted: list[bool] = []
    for each in visits:
        voices = each.ratios.shape[1]
        if each.distorted:
            tests, enrolled = np.nonzero(np.tile(1 - np.eye(voices), (2, 1)))
            pairs.append(len(distorted) + np.array([tests, voices + enrolled]))
            ratios.append(each.ratios.reshape(-1, voices)[tests, enrolled])
        distorted += [each.distorted] * 2 * voices
    rows = np.vstack([descriptors(each.recordings) for each in visits])
    over = np.concatenate(ratios) - calibration.accept_at(USUAL_FAR)
    return fit_against(Strangers(rows, np.array(distorted), np.hstack(pairs), over))


def fit_allowance(
    first: Sequence[Visit], others: Sequence[Visit], calibration: Calibration
) -> Allowance:
    """`others` are visits by other voices, who show how much the threshold covers already.

    That much is taken off, which leaves most undistorted speech with no allowance at all.
    """
    on_trial, distorted = _taught(first, calibration), [each for each in others if each.distorted]

    def strangers(nats: float) -> Floats:
        return np.concatenate([each.strangers(on_trial.lowered(nats)) for each in distorted])

    return _taught([*first, *others], calibration).lowered(covered_nats(calibration, strangers))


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
