"""Training the pack for free speech: the gate, each preset's references, and its calibration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from voxgate_daemon.scoring import Preset, load_preset
from voxgate_daemon.scoring.free_speech import FreeSpeechSystem
from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_daemon.scoring.policy import with_calibration
from voxgate_models.adapted_gmm import BANDS
from voxgate_models.calibration_fit import Observations, fit_calibration
from voxgate_models.embedding import Embedder
from voxgate_models.pack import Pack
from voxgate_models.speaker_gmm import SpeakerGmmScorer
from voxgate_tools.training import references
from voxgate_tools.training.material import Material
from voxgate_tools.training.observing import RememberingNetwork, cross_validate
from voxgate_tools.training.scenes import ALL_KINDS, AS_RECORDED, Scene, play_scene, scene_plan
from voxgate_tools.training.voice_gate import train_voice_gate

PRESETS = ("lite", "default", "paper-mean", "paper-selection")
_GATE_SCENES = 18_000
_ROUNDS = 5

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
        return scenes

    def fitted(self, preset: Preset, pack: Pack, scenes: Sequence[Scene]) -> Pack:
        """`pack` with the references of the preset's scorers fitted on `scenes`."""
        rng = self.rng("references")
        if SpeakerGmmScorer.name in preset.scorers:
            pack = references.paper_cohort(pack, scenes, rng)
        if BANDS.keys() & set(preset.scorers):
            pack = references.adapted_cohorts(pack, scenes, rng)
        if preset.uses_network and self.network:
            pack = references.backend(pack, scenes, self.network, rng)
        return pack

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
        seen = self.observed(preset, partial(self.fitted, preset, pack), scenes)
        pack = self.fitted(preset, pack, scenes)
        recipe = FreeSpeechSystem(preset, pack, self.network).recipe
        return with_calibration(pack, recipe, fit_calibration(seen, self.seed))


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
        if any(f"background/{name}" not in pack.sections for name in BANDS.keys() & preset.scorers):
            rng = training.rng("backgrounds")
            pack = pack.updated(references.backgrounds(scenes[preset.gate], rng, effort))
        pack = training.calibrated(preset, pack, scenes[preset.gate])
    return pack
