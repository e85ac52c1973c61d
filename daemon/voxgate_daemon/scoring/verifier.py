"""One preset on one pack: starts attempts and enrollments, each on the right system."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from pathlib import Path
from typing import Literal

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring import attempt
from voxgate_daemon.scoring.free_speech import FreeSpeechSystem
from voxgate_daemon.scoring.policy import CalibratedSystem, calibration_in
from voxgate_daemon.scoring.preset import Preset
from voxgate_daemon.scoring.scorers import shipped
from voxgate_daemon.scoring.system import Enrollment, Stream, System, check_rate
from voxgate_daemon.scoring.trials import Trials
from voxgate_models.arrays import FRAMES_PER_SECOND, RATE_HZ, Floats
from voxgate_models.embedding import LARGE
from voxgate_models.network import Network
from voxgate_models.pack import Pack
from voxgate_models.voiceprint import WORDS, Voiceprint

type Standing = Literal["ok", "worth_reenrolling", "reenroll_needed", "model_needed"]

# Without an embedding there is no shortlist, and identification scores every speaker.
MOST_SPEAKERS_WITHOUT_SHORTLIST = 1000


def read_pack(data: bytes, name: str) -> Pack:
    try:
        return Pack.from_bytes(data)
    except ValueError as error:
        raise VoxgateError("bad_pack", f"cannot use the pack {name}: {error}") from error


def load_pack(preset: Preset, pack_file: Path | None = None) -> Pack:
    """The preset's shipped packs, with the sections of `pack_file` in place of theirs."""
    packs = [shipped(name) for name in preset.shipped_packs]
    if pack_file:
        packs.append(read_pack(pack_file.read_bytes(), str(pack_file)))
    return reduce(Pack.updated, packs)


def build_system(preset: Preset, pack: Pack, network: Network | None) -> System:
    if network is None:
        preset = preset.without_network()
    if preset.prompted:
        from voxgate_daemon.digits import PromptedSystem

        return PromptedSystem(preset, pack, network)
    return FreeSpeechSystem(preset.on(pack), pack, network)


class Verifier:
    """Read-only, so attempts and threads share it.

    `kept_pack` returns an earlier pack by its id, for the voiceprints that were made with it.
    """

    def __init__(
        self,
        preset: Preset,
        pack_file: Path | Pack | None = None,
        network: Network | None = None,
        kept_pack: Callable[[str], bytes | None] = lambda _: None,
    ) -> None:
        self.preset = preset
        self.pack = pack_file if isinstance(pack_file, Pack) else load_pack(preset, pack_file)
        self.network = network if preset.uses_network else None
        self._kept_pack = kept_pack
        self._scorings: dict[tuple[str, bool], CalibratedSystem] = {}
        self.scoring = self._scoring_on(self.pack, neural=self.network is not None)
        self.preset_name = (preset if self.network else preset.without_network()).name
        self.vocabulary = self.scoring.system.vocabulary

    @property
    def calibrated(self) -> bool:
        """Whether it can decide at all. Other settings or another network need calibrating."""
        return self.scoring.calibration is not None

    @cached_property
    def opening_seconds(self) -> float:
        """Less audio than this tells a new attempt nothing."""
        prompt = self.vocabulary[:1] * self.preset.prompt_words
        return self.scoring.system.stream(RATE_HZ, prompt).wanted_frames / FRAMES_PER_SECOND

    def enrollment(self, earlier: Voiceprint | None = None) -> Enrollment:
        scoring = self._scoring_for(earlier) if earlier else self.scoring
        return scoring.system.enrollment(earlier)

    def verification(
        self, voiceprint: Voiceprint, rate_hz: int, prompt: tuple[str, ...] = ()
    ) -> attempt.Attempt:
        scoring = self._scoring_for(voiceprint)
        return attempt.verification(scoring, _stream(scoring, rate_hz, prompt), voiceprint)

    def identification(
        self, gallery: attempt.Gallery, rate_hz: int, prompt: tuple[str, ...] = ()
    ) -> attempt.Attempt:
        if not self.network and gallery.count() > MOST_SPEAKERS_WITHOUT_SHORTLIST:
            raise VoxgateError(
                "model_needed",
                f"identifying among more than {MOST_SPEAKERS_WITHOUT_SHORTLIST} speakers needs the"
                " neural model; run `voxgate models pull`",
            )
        stream = _stream(self.scoring, rate_hz, prompt)
        return attempt.identification(self.scoring, stream, gallery, self._usable_scoring)

    def trials(
        self, voiceprints: Sequence[Voiceprint], rate_hz: int, prompt: tuple[str, ...] = ()
    ) -> Trials:
        """For evaluation, of voiceprints that this verifier enrolled."""
        return Trials(self.scoring, _stream(self.scoring, rate_hz, prompt), voiceprints)

    def decoy(self, seed: bytes) -> Voiceprint:
        rng = np.random.default_rng(list(hashlib.sha256(seed).digest()))
        return self.scoring.system.decoy(rng)

    def standing(self, voiceprint: Voiceprint) -> Standing:
        if self._lacks_network(voiceprint):
            return "model_needed"
        scoring = self._usable_scoring(voiceprint)
        if scoring is None:
            return "reenroll_needed"
        return "ok" if scoring is self.scoring else "worth_reenrolling"

    def can_stand_in_for_pack(self, voiceprint: Voiceprint) -> bool:
        """Whether the current pack has the extractors of the one that made the voiceprint."""
        neural = LARGE in voiceprint.parts and self.network is not None
        return _fits(self._scoring_on(self.pack, neural), voiceprint)

    def index_vector(self, voiceprint: Voiceprint) -> Floats | None:
        scoring = self._usable_scoring(voiceprint)
        return scoring.system.index_vector(voiceprint) if scoring else None

    def _lacks_network(self, voiceprint: Voiceprint) -> bool:
        part = voiceprint.parts.get(LARGE)
        return part is not None and not (self.network and self.network.extractor == part.extractor)

    def _scoring_for(self, voiceprint: Voiceprint) -> CalibratedSystem:
        if self._lacks_network(voiceprint):
            raise VoxgateError(
                "model_needed",
                "this speaker was enrolled with a neural model that the daemon is not using; run"
                " `voxgate models pull` or give --model, and serve a preset that uses it",
            )
        if scoring := self._usable_scoring(voiceprint):
            return scoring
        raise VoxgateError(
            "reenroll_needed",
            f"this speaker's voiceprint lacks what the preset {self.preset_name} needs;"
            " enroll them again, with replace",
        )

    def _usable_scoring(self, voiceprint: Voiceprint) -> CalibratedSystem | None:
        """The current pack's system if its extractors made the parts, else the kept pack's."""
        if self._lacks_network(voiceprint):
            return None
        neural = LARGE in voiceprint.parts
        if _fits(current := self._scoring_on(self.pack, neural), voiceprint):
            return current
        kept = self._scorings.get((voiceprint.pack_id, neural))
        if kept is None and (data := self._kept_pack(voiceprint.pack_id)):
            pack = read_pack(data, f"{voiceprint.pack_id} in the store")
            try:
                kept = self._scoring_on(pack, neural)
            except VoxgateError:  # it was another preset's pack
                return None
        return kept if kept and _fits(kept, voiceprint) else None

    def _scoring_on(self, pack: Pack, neural: bool) -> CalibratedSystem:
        if (pack.id, neural) not in self._scorings:
            system = build_system(self.preset, pack, self.network if neural else None)
            calibration = calibration_in(pack, system.recipe)
            scoring = CalibratedSystem(system, calibration, self.preset.target_far)
            self._scorings.setdefault((pack.id, neural), scoring)
        return self._scorings[pack.id, neural]


def _stream(scoring: CalibratedSystem, rate_hz: int, prompt: tuple[str, ...]) -> Stream:
    check_rate(rate_hz)
    return scoring.system.stream(rate_hz, prompt)


def _fits(scoring: CalibratedSystem, voiceprint: Voiceprint) -> bool:
    # Free speech would skip the word check, and is calibrated on other enrollments than digits.
    if WORDS in voiceprint.parts and not scoring.system.vocabulary:
        return False
    made_by = {name: part.extractor for name, part in voiceprint.parts.items()}
    return scoring.system.extractors.items() <= made_by.items()
