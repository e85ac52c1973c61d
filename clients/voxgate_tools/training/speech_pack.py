"""Training the pack for free speech: the gate, each preset's references, and its calibration."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring import Preset, load_preset
from voxgate_daemon.scoring.free_speech import FreeSpeechSystem
from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_daemon.scoring.policy import with_calibration
from voxgate_daemon.scoring.scorers import build_scorer
from voxgate_models.acoustics import AcousticsScorer
from voxgate_models.calibration_fit import Observations, fit_calibration
from voxgate_models.embedding import Embedder, EmbeddingScorer
from voxgate_models.pack import Pack
from voxgate_models.speaker_gmm import SpeakerGmmScorer
from voxgate_models.views import VIEWS
from voxgate_tools.training import references
from voxgate_tools.training.clean_speech import CleanSpeech
from voxgate_tools.training.hard_sites import hard_scenes
from voxgate_tools.training.material import Material
from voxgate_tools.training.observing import RememberingNetwork, cross_validate
from voxgate_tools.training.scenes import (
    ALL_KINDS,
    AS_RECORDED,
    Scene,
    glimpse,
    play_scene,
    scene_plan,
)
from voxgate_tools.training.voice_gate import train_voice_gate

PRESETS = ("lite", "default", "paper-mean", "paper-selection")
_GATE_SCENES = 18_000
_SITES_SEARCHED = 200
_FEWEST_SPEAKERS = 12
_ROUNDS = 5
_GLIMPSES_PER_ROUND = 60

Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Training:
    """One run. Each stage draws from a generator of its own, so one can change alone."""

    material: Material
    network: Embedder | None = None
    seed: int = 0
    effort: float = 1.0
    progress: Progress = lambda *_: None

    def rng(self, stage: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stage.encode()])

    def gate(self) -> Pack:
        scenes, report = round(_GATE_SCENES * self.effort), partial(self.progress, "Speech gate")
        return Pack({"gate": train_voice_gate(self.material, self.rng("gate"), scenes, report)})

    def scenes(
        self, preset: Preset, pack: Pack, kinds: Sequence[str], rounds: float
    ) -> list[Scene]:
        plan, rng = scene_plan(self.material, rounds * self.effort, kinds), self.rng("scenes")
        scenes = []
        for corpus, kind in plan:
            scenes.append(play_scene(FrontEnd(preset, pack), self.material, corpus, kind, rng))
            self.progress("Simulating sites", len(scenes), len(plan))
        glimpses = 0 if AS_RECORDED in kinds else round(_GLIMPSES_PER_ROUND * rounds * self.effort)
        for done in range(1, glimpses + 1):
            scenes.append(glimpse(FrontEnd(preset, pack), self.material, rng)[0])
            self.progress("Simulating more sites", done, glimpses)
        return scenes

    def fitted(self, preset: Preset, pack: Pack, scenes: Sequence[Scene]) -> Pack:
        """`pack` with the references of the preset's scorers fitted on `scenes`."""
        rng = self.rng("references")
        if SpeakerGmmScorer.name in preset.scorers:
            pack = references.paper_cohort(pack, scenes, rng)
        for name in sorted(VIEWS.keys() & preset.scorers):
            pack = references.adapted_cohort(name, pack, scenes, rng)
        if preset.uses_network and self.network:
            pack = references.backend(pack, scenes, self.network, rng)
        return pack

    def hard_scenes(self, preset: Preset, pack: Pack, scenes: Sequence[Scene]) -> list[Scene]:
        pack = self.fitted(preset, pack, scenes)
        scorer = build_scorer(EmbeddingScorer.name, preset, pack, self.network)
        assert isinstance(scorer, EmbeddingScorer)
        sites, rng = math.ceil(_SITES_SEARCHED * self.effort), self.rng("hard sites")
        report = partial(self.progress, "Looking for hard sites")
        return hard_scenes(FrontEnd(preset, pack), scorer, self.material, sites, rng, report)

    def observed(
        self, preset: Preset, fit: Callable[[Sequence[Scene]], Pack], scenes: Sequence[Scene]
    ) -> Observations:
        def system(known: Sequence[Scene]) -> FreeSpeechSystem:
            return FreeSpeechSystem(preset, fit(known), self.network)

        # More splits bring more pairs of voices together. Remembered embeddings make them cheap.
        splits = 3 if preset.scorers == ("embedding",) else 1
        report = partial(self.progress, f"Calibrating {preset.name}")
        return cross_validate(scenes, system, self.rng("splits"), splits, report)

    def calibrated(self, preset: Preset, pack: Pack, scenes: Sequence[Scene]) -> Pack:
        clean = None
        if not preset.uses_network and AcousticsScorer.name in preset.scorers:
            clean = CleanSpeech.of(scenes)
            scenes = [scene.keeping(clean.holds) for scene in scenes]
        for name in sorted(VIEWS.keys() & preset.scorers):
            if f"background/{name}" not in pack.sections:
                pack = pack.updated(
                    references.background(name, scenes, self.rng(name), self.effort)
                )
        if preset.uses_network:
            scenes = [*scenes, *self.hard_scenes(preset, pack, scenes)]
        seen = self.observed(preset, partial(self.fitted, preset, pack), scenes)
        pack = self.fitted(preset, pack, scenes)
        recipe = FreeSpeechSystem(preset, pack, self.network).recipe
        calibration = (
            clean.calibration(seen, self.seed) if clean else fit_calibration(seen, self.seed)
        )
        return with_calibration(pack, recipe, calibration)


def train_speech_pack(
    material: Material,
    network: Embedder | None = None,
    *,
    presets: Sequence[Preset] = (),
    extractors: Pack | None = None,
    seed: int = 0,
    effort: float = 1.0,
    progress: Progress = lambda *_: None,
) -> Pack:
    """A pack for `presets`, by default all that take free speech and can run.

    With `extractors`, that pack's gate and background models stay, so its voiceprints stay valid.
    """
    if len(material.voices) < _FEWEST_SPEAKERS:
        raise VoxgateError(
            "too_little_data",
            f"training needs at least {_FEWEST_SPEAKERS} speakers, and is meant for hundreds;"
            f" these corpora have {len(material.voices)}",
        )
    training = Training(material, network and RememberingNetwork(network), seed, effort, progress)
    presets = presets or [load_preset(name) for name in PRESETS]
    presets = list(dict.fromkeys(each if network else each.without_network() for each in presets))
    pack = extractors or training.gate()
    scenes: dict[str, list[Scene]] = {}
    for preset in presets:
        if preset.gate not in scenes:
            # The paper's system has no answer to a shared channel: no threshold would be of use.
            kinds = [AS_RECORDED] if SpeakerGmmScorer.name in preset.scorers else ALL_KINDS
            scenes[preset.gate] = training.scenes(preset, pack, kinds, _ROUNDS)
        pack = training.calibrated(preset, pack, scenes[preset.gate])
    return pack
