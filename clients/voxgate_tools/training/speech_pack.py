"""Training the pack for free speech: the gate, each preset's references, and its calibration."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring import Preset, load_preset
from voxgate_daemon.scoring.free_speech import FreeSpeechSystem
from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_daemon.scoring.policy import with_calibration
from voxgate_daemon.scoring.preset import calibrated_scorers
from voxgate_daemon.scoring.scorers import (
    BACKGROUNDS,
    SMALL_NETWORK,
    allowance_section,
    repetition_section,
    section,
)
from voxgate_models.adapted_gmm import AdaptedGmmScorer
from voxgate_models.calibration_fit import Observations, fit_calibration
from voxgate_models.embedding import LARGE, SMALL, Embedder, EmbeddingScorer
from voxgate_models.pack import Pack, shipped_pack
from voxgate_models.small_network import SmallNetwork
from voxgate_models.speaker_gmm import SpeakerGmmScorer
from voxgate_models.supervector import SUPERVECTORS
from voxgate_tools.training import references
from voxgate_tools.training.allowance import train_allowance
from voxgate_tools.training.hard_sites import hard_scenes
from voxgate_tools.training.material import Material, Voice
from voxgate_tools.training.observing import RememberingNetwork, cross_validate
from voxgate_tools.training.repetition import repetition_nats
from voxgate_tools.training.scenes import (
    ALL_KINDS,
    Scene,
    glimpse,
    play_scene,
    scene_plan,
)
from voxgate_tools.training.sites import AS_RECORDED
from voxgate_tools.training.small_network import network_of, taught_voices, train_small_network
from voxgate_tools.training.voice_gate import train_voice_gate

PRESETS = ("lite", "default", "paper-mean", "paper-selection")
_GATE_SCENES = 18_000
_SITES_SEARCHED = 500
_FEWEST_SPEAKERS = 12
_ROUNDS = 5
_GLIMPSES_PER_ROUND = 60

type Progress = Callable[[str, int, int], None]
type Fitting = Callable[[Preset, Pack, Sequence[Scene]], Pack]


@dataclass(frozen=True)
class Training:
    """One run. Each stage draws from a generator of its own, so one can change alone."""

    material: Material
    network: Embedder | None = None
    seed: int = 0
    effort: float = 1.0
    progress: Progress = lambda *_: None
    _small: dict[str, Embedder] = field(default_factory=dict)

    def rng(self, stage: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stage.encode()])

    def gate(self) -> Pack:
        scenes, report = round(_GATE_SCENES * self.effort), partial(self.progress, "Speech gate")
        return Pack({"gate": train_voice_gate(self.material, self.rng("gate"), scenes, report)})

    def scenes(
        self, preset: Preset, pack: Pack, kinds: Sequence[str], rounds: float, glimpses: bool = True
    ) -> list[Scene]:
        plan, rng = scene_plan(self.material, rounds * self.effort, kinds), self.rng("scenes")
        scenes = []
        for corpus, kind in plan:
            scenes.append(play_scene(FrontEnd(preset, pack), self.material, corpus, kind, rng))
            self.progress("Simulating sites", len(scenes), len(plan))
        simulated = glimpses and AS_RECORDED not in kinds
        count = round(_GLIMPSES_PER_ROUND * rounds * self.effort) if simulated else 0
        for done in range(1, count + 1):
            scenes.append(glimpse(FrontEnd(preset, pack), self.material, rng)[0])
            self.progress("Simulating more sites", done, count)
        return scenes

    def networks(self, preset: Preset, pack: Pack) -> dict[str, Embedder]:
        """The preset's networks, by the name of their scorer."""
        networks = {LARGE: self.network} if preset.uses_network and self.network else {}
        if SMALL in preset.scorers:
            small = SmallNetwork(section(pack, SMALL_NETWORK))
            networks[SMALL] = self._small.setdefault(small.extractor, RememberingNetwork(small))
        return networks

    def fitted(self, preset: Preset, pack: Pack, scenes: Sequence[Scene]) -> Pack:
        """`pack` with the references of the preset's scorers fitted on `scenes`."""
        rng = self.rng("references")
        if SpeakerGmmScorer.name in preset.scorers:
            pack = references.paper_cohort(pack, scenes, rng)
        if AdaptedGmmScorer.name in preset.scorers:
            pack = references.adapted_cohort(pack, scenes, rng)
        for name in sorted(SUPERVECTORS.keys() & preset.scorers):
            pack = references.supervector_references(name, pack, scenes, rng)
        for network in self.networks(preset, pack).values():
            pack = references.backend(pack, scenes, network, rng, len(self.material.voices) / 2)
        return pack

    def taught(self, preset: Preset, pack: Pack) -> set[Voice]:
        return taught_voices(pack, self.material.voices) if SMALL in preset.scorers else set()

    def without(self, taught: set[Voice]) -> Material:
        return replace(self.material, voices=[v for v in self.material.voices if v not in taught])

    def widened(self, preset: Preset, pack: Pack, scenes: Sequence[Scene]) -> list[Scene]:
        """`scenes`, and more for a network: of voices new to it, as recorded, and at hard sites."""
        taught = self.taught(preset, pack)
        material, more = self.without(taught), []
        if taught and len(material.voices) < _FEWEST_SPEAKERS:
            raise VoxgateError(
                "too_little_data",
                f"the small network learned from all but {len(material.voices)} of these"
                f" speakers; calibrating it needs {_FEWEST_SPEAKERS} others",
            )
        others = replace(self, material=material, seed=self.seed + 1)
        if taught:
            more += others.scenes(preset, pack, ALL_KINDS, _ROUNDS, glimpses=False)
        for network in self.networks(preset, pack).values():
            more += others.scenes(preset, pack, [AS_RECORDED], 2 * _ROUNDS)
            fitted = references.backend(pack, scenes, network, self.rng("references"))
            scorer = EmbeddingScorer(network, fitted.sections[f"backend/{network.extractor}"])
            sites, rng = math.ceil(_SITES_SEARCHED * self.effort), self.rng("hard sites")
            report = partial(self.progress, "Looking for hard sites")
            more += hard_scenes(FrontEnd(preset, pack), scorer, material, sites, rng, report)
        return [*scenes, *more]

    def observed(
        self, preset: Preset, pack: Pack, fit: Fitting, scenes: Sequence[Scene]
    ) -> Observations:
        networks = self.networks(preset, pack)

        def system(known: Sequence[Scene]) -> FreeSpeechSystem:
            own = fit(preset, pack, known)
            return FreeSpeechSystem(preset, own, networks.get(LARGE), networks.get(SMALL))

        # More splits bring more pairs of voices together. Remembered embeddings make them cheap.
        splits, rng = 2 if networks else 1, self.rng("splits")
        report = partial(self.progress, f"Calibrating {preset.name}")
        return cross_validate(scenes, system, rng, splits, report, self.taught(preset, pack))

    def calibrated(self, preset: Preset, pack: Pack, scenes: Sequence[Scene]) -> Pack:
        for view in sorted({BACKGROUNDS[name] for name in BACKGROUNDS.keys() & preset.scorers}):
            if f"background/{view}" not in pack.sections:
                model = references.background(view, scenes, self.rng(view), self.effort)
                pack = pack.updated(model)
        scenes = self.widened(preset, pack, scenes)
        seen = self.observed(preset, pack, self.fitted, scenes)
        pack = self.fitted(preset, pack, scenes)
        recipe = FreeSpeechSystem(preset, pack, self.network).recipe
        return with_calibration(pack, recipe, fit_calibration(seen, self.seed))

    def with_allowance(self, preset: Preset, pack: Pack, afresh: bool) -> Pack:
        """A network that has an allowance for distortion keeps it, unless `afresh`."""
        for network in self.networks(preset, pack).values():
            name = allowance_section(network)
            known = shipped_pack("speech").sections.get(name) or pack.sections.get(name)
            if known and not afresh:
                pack = pack.updated(Pack({name: known}))
                continue
            system = FreeSpeechSystem(preset, pack, self.network)
            speech_of, rng = FrontEnd(preset, pack).speech, self.rng("allowance")
            report = partial(self.progress, "Simulating distortions")
            if found := train_allowance(system, speech_of, self.material, rng, self.effort, report):
                pack = pack.updated(Pack({name: vars(found)}))
        return pack

    def with_repetition(self, preset: Preset, pack: Pack) -> Pack:
        """Where too few voices repeat themselves, the shipped pack's figure goes on serving."""
        if not self.networks(preset, pack):
            return pack
        system = FreeSpeechSystem(preset, pack, self.network)
        speech_of, rng = FrontEnd(preset, pack).speech, self.rng("repetition")
        report = partial(self.progress, "Trying passphrases")
        # A network hears less of the words in the voices that it was taught on.
        new = self.without(self.taught(preset, pack))
        if nats := repetition_nats(system, speech_of, new, rng, self.effort, report):
            name = repetition_section(system.scorers[0].name)
            pack = pack.updated(Pack({name: {"nats": np.array(nats)}}))
        return pack


def _without_spares(preset: Preset, pack: Pack) -> Pack:
    """A calibration with the spare scorers would be used in place of the new one."""
    if not preset.spare_scorers:
        return pack
    stale = (*preset.scorers, *preset.spare_scorers)
    kept = {name: own for name, own in pack.sections.items() if calibrated_scorers(name) != stale}
    return replace(pack, sections=kept)


def train_speech_pack(
    material: Material,
    network: Embedder | None = None,
    *,
    presets: Sequence[Preset] = (),
    extractors: Pack | None = None,
    distill: bool = False,
    seed: int = 0,
    effort: float = 1.0,
    progress: Progress = lambda *_: None,
) -> Pack:
    """A pack for `presets`, by default all that take free speech and can run.

    With `extractors`, that pack's gate and background models stay, so its voiceprints stay valid.
    The small network is that pack's, or the shipped one, unless `distill` asks for a new one.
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
    if distill:
        front_end = FrontEnd(load_preset("lite"), pack)
        small = train_small_network(front_end, network, material, training.rng, effort, progress)
        pack = pack.updated(small)
    elif any(SMALL in each.scorers for each in presets):
        pack = network_of(shipped_pack("speech")).updated(pack)
    scenes: dict[str, list[Scene]] = {}
    for preset in presets:
        if preset.gate not in scenes:
            # The paper's system has no answer to a shared channel: no threshold would be of use.
            kinds = [AS_RECORDED] if SpeakerGmmScorer.name in preset.scorers else ALL_KINDS
            scenes[preset.gate] = training.scenes(preset, pack, kinds, _ROUNDS)
        pack = training.calibrated(preset, _without_spares(preset, pack), scenes[preset.gate])
        pack = training.with_allowance(preset, pack, afresh=distill)
        pack = training.with_repetition(preset, pack)
    return pack
