"""Refitting a preset's cohort and thresholds to one site's own recordings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring import Preset
from voxgate_daemon.scoring.free_speech import FreeSpeechSystem
from voxgate_daemon.scoring.policy import with_calibration
from voxgate_daemon.scoring.scorers import allowance_section
from voxgate_models.adapted_gmm import AdaptedGmmScorer
from voxgate_models.allowance import Allowance
from voxgate_models.calibration import Calibration, Evidence, Fusion
from voxgate_models.calibration_fit import RULE_OF_THREE, Observations, fit_fusion, fit_thresholds
from voxgate_models.embedding import Embedder
from voxgate_models.pack import Pack
from voxgate_models.speaker_gmm import SpeakerGmmScorer
from voxgate_tools.training import references
from voxgate_tools.training.material import Material
from voxgate_tools.training.observing import RememberingNetwork, observe
from voxgate_tools.training.scenes import ALL_KINDS, Scene
from voxgate_tools.training.sites import AS_RECORDED
from voxgate_tools.training.speech_pack import Progress, Training

_ROUNDS = 8


@dataclass(frozen=True)
class SiteFindings:
    speakers: int
    speakers_needed: int
    target_far: float
    enough: bool  # if not, the cohort stays and a threshold can only rise
    accept_at: float
    earlier_accept_at: float | None


def speakers_needed(far: float) -> int:
    """Each ordered pair of speakers counts as one trial."""
    return math.ceil(0.5 + math.sqrt(0.25 + RULE_OF_THREE / far))


def calibrate_site(
    preset: Preset,
    pack: Pack,
    network: Embedder | None,
    material: Material,
    progress: Progress = lambda *_: None,
    effort: float = 1.0,
) -> tuple[Pack, SiteFindings]:
    """No extractor changes, so every voiceprint that `pack` could score stays valid.

    `effort` scales the simulated sites, which only a system with no calibration yet needs.
    """
    if preset.prompted:
        raise VoxgateError(
            "bad_setting", "a prompted preset is refitted by `voxgate train --lexicon`"
        )
    preset = preset.on(pack)
    training = Training(material, network and RememberingNetwork(network), progress=progress)
    system = FreeSpeechSystem(preset, pack, training.network)
    earlier, far = system.calibration, preset.target_far
    scenes = training.scenes(preset, pack, [AS_RECORDED], max(_ROUNDS, len(material.voices) / 10))
    enrolled = {each.voice for scene in scenes for each in scene.enrolled_here}
    speakers = len(enrolled & {each.voice for scene in scenes for each in scene.tests})
    enough = speakers >= speakers_needed(far)
    if speakers < 2 or not (enough or earlier):
        raise VoxgateError(
            "too_little_data",
            f"{speakers} of {len(material.voices)} speakers have speech enough to enroll and to"
            f" test, about 12 s in all; a false-accept rate of {100 * far:g}% needs"
            f" {speakers_needed(far)}",
        )
    if earlier is None:  # another network, or other settings: nothing is known of them yet
        training = replace(training, effort=effort)
        simulated = training.scenes(preset, pack, ALL_KINDS, 3)
        pack = training.calibrated(preset, pack, scenes + simulated)
    elif enough:
        seen = training.observed(preset, pack, partial(_localized, training), scenes)
        calibration = fit_thresholds(_rescaled(earlier.fusion, seen), seen)
        pack = _localized(training, preset, pack, scenes)
        for network in training.networks(preset, pack).values():
            pack = _without_usual_allowance(pack, network, seen)
        pack = with_calibration(pack, system.recipe, calibration)
    else:
        seen = Observations.joined([each for s in scenes for each in observe(system, s)])
        pack = with_calibration(pack, system.recipe, _tightened(earlier, seen))
    fitted = FreeSpeechSystem(preset, pack, training.network).calibration
    assert fitted
    thresholds = fitted.accept_at(far), earlier.accept_at(far) if earlier else None
    return pack, SiteFindings(speakers, speakers_needed(far), far, enough, *thresholds)


def _localized(training: Training, preset: Preset, pack: Pack, scenes: Sequence[Scene]) -> Pack:
    """The site's voices as the cohort. What takes many sites to learn stays as it was."""
    rng = training.rng("references")
    if SpeakerGmmScorer.name in preset.scorers:
        pack = references.paper_cohort(pack, scenes, rng)
    if AdaptedGmmScorer.name in preset.scorers:
        pack = references.adapted_cohort(pack, scenes, rng, keep_sites=True)
    for network in training.networks(preset, pack).values():
        pack = references.recentered_backend(pack, scenes, network)
    return pack


def _without_usual_allowance(pack: Pack, network: Embedder, seen: Observations) -> Pack:
    """The site's thresholds cover the distortion that it has. Only worse is left to allow for."""
    if not (arrays := pack.sections.get(name := allowance_section(network))):
        return pack
    usual = float(np.quantile(seen.evidence.allowance, 0.95))
    return pack.updated(Pack({name: vars(Allowance(**arrays).lowered(usual))}))


def _rescaled(fusion: Fusion, seen: Observations) -> Fusion:
    """The same weighting of the evidence, at the scale and offset that fit the site."""
    ratios = fusion(seen.evidence)[:, None]
    offset, scale = fit_fusion(replace(seen, evidence=Evidence(ratios, ratios[:, :0]))).weights[
        :, 0
    ]
    return fusion.rescaled(scale, offset)


def _tightened(earlier: Calibration, seen: Observations) -> Calibration:
    site = fit_thresholds(earlier.fusion, seen, less=seen.evidence.allowance)
    needed = [site.accept_at(far) for far in earlier.fars]
    return replace(earlier, thresholds=np.maximum(earlier.thresholds, needed))
