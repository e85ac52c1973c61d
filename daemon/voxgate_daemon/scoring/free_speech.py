"""The text-independent system: a front end, and the scorers that a preset names."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring.enrollment import ENOUGH_SECONDS, FreeSpeechEnrollment
from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_daemon.scoring.looks import FreeSpeechStream
from voxgate_daemon.scoring.one_speaker import check_one_voice
from voxgate_daemon.scoring.policy import calibration_in
from voxgate_daemon.scoring.preset import Preset
from voxgate_daemon.scoring.scorers import build_scorers, repetition_section
from voxgate_daemon.scoring.system import Stream
from voxgate_models.arrays import Arrays, Floats
from voxgate_models.calibration import Evidence
from voxgate_models.embedding import LARGE, Embedder, index_vector
from voxgate_models.listener import Listener
from voxgate_models.pack import Pack
from voxgate_models.repetition import Repetition
from voxgate_models.scorer import Scorer, SidedTally
from voxgate_models.speaker_gmm import SpeakerGmmScorer
from voxgate_models.voiceprint import Part, Voiceprint

_LIKELIER_A_STRANGER = -1.0
_CALIBRATED_SETTINGS = (
    "gate",
    "selection",
    "selection_level",
    "min_speech_seconds",
    "first_look_seconds",
    "look_growth",
    "max_speech_seconds",
    "look_pause_seconds",
)


class Tallies:
    """Every scorer's running state for one stream."""

    def __init__(self, scorers: Sequence[Scorer]) -> None:
        self.by_name = {scorer.name: scorer.tally() for scorer in scorers}

    def remember(self, speech: Floats, voiceprint: Voiceprint) -> None:
        for name, tally in self.by_name.items():
            if isinstance(tally, SidedTally):
                tally.remember(speech, voiceprint.parts[name].arrays)

    def evidence(self, speech: Floats, voiceprints: Sequence[Voiceprint]) -> Evidence:
        return Evidence.joined(
            [
                tally.evidence(speech, [each.parts[name].arrays for each in voiceprints])
                for name, tally in self.by_name.items()
            ]
        )


class FreeSpeechJudge:
    def __init__(
        self, scorers: Sequence[Scorer], repetition: Repetition, listener: Listener
    ) -> None:
        self.tallies = Tallies(scorers)
        self._repetition, self._listener = repetition, listener

    def evidence(self, voiceprints: Sequence[Voiceprint]) -> Evidence:
        evidence = self.tallies.evidence(self._listener.speech, voiceprints)
        return replace(evidence, discount=np.array([*map(self._repetition.nats, voiceprints)]))

    def index_vector(self) -> Floats | None:
        tally = self.tallies.by_name.get(LARGE)
        if not isinstance(tally, SidedTally):
            return None
        return index_vector(tally.heard(self._listener.speech))


class FreeSpeechSystem:
    vocabulary: tuple[str, ...] = ()

    def __init__(
        self, preset: Preset, pack: Pack, network: Embedder | None, small: Embedder | None = None
    ) -> None:
        self._preset = preset
        self._pack = pack
        self._front_end = FrontEnd(preset, pack)
        self.front_end = repr(self._front_end.filter_bank)
        self.scorers = build_scorers(preset, pack, network, small)
        self.extractors = {scorer.name: scorer.extractor for scorer in self.scorers}
        enough_seconds = min(preset.min_enroll_seconds, ENOUGH_SECONDS)
        fitted = pack.sections.get(repetition_section(self.scorers[0].name))
        self._repetition = Repetition(float(fitted["nats"]) if fitted else 0, enough_seconds)
        self.recipe = " ".join(
            [f"{name}:{extractor}" for name, extractor in self.extractors.items()]
            + [f"{name}={getattr(preset, name)}" for name in _CALIBRATED_SETTINGS]
            + [f"min_enroll_seconds={enough_seconds:g}"]
        )
        self.calibration = calibration_in(pack, self.recipe)

    def stream(self, rate_hz: int, prompt: tuple[str, ...] = ()) -> FreeSpeechStream:
        return self._front_end.stream(rate_hz)

    def judge(self, stream: Stream) -> FreeSpeechJudge:
        return FreeSpeechJudge(self.scorers, self._repetition, stream.listener)

    def enrollment(self, earlier: Voiceprint | None = None) -> FreeSpeechEnrollment:
        def build(clips: Sequence[Floats]) -> Voiceprint:
            speech = np.concatenate(clips)
            voiceprint = self.voiceprint(speech, earlier)
            self._check_one_speaker(clips, earlier)
            return self._repetition.noted(voiceprint, speech, earlier)

        # Speech that is added to a voiceprint need not be enough for one by itself.
        enough_seconds = self._preset.min_enroll_seconds / (2 if earlier else 1)
        return FreeSpeechEnrollment(self._front_end.listen, enough_seconds, build)

    def voiceprint(self, speech: Floats, earlier: Voiceprint | None = None) -> Voiceprint:
        def enrolled(scorer: Scorer) -> Arrays:
            try:
                return scorer.enroll(speech, earlier.parts[scorer.name].arrays if earlier else None)
            except ValueError as error:
                raise VoxgateError("cannot_add", str(error)) from error

        parts = {each.name: Part(each.extractor, enrolled(each)) for each in self.scorers}
        return Voiceprint(parts, self._pack.id)

    def decoy(self, rng: np.random.Generator) -> Voiceprint:
        parts = {each.name: Part(each.extractor, each.decoy(rng)) for each in self.scorers}
        return Voiceprint(parts, self._pack.id)

    def index_vector(self, voiceprint: Voiceprint) -> Floats | None:
        return index_vector(voiceprint.parts[LARGE].arrays) if LARGE in self.extractors else None

    def ratio(self, speech: Floats, enrolled: Floats | Voiceprint) -> float:
        """Before any allowance. It needs a calibration."""
        assert self.calibration
        voiceprint = enrolled if isinstance(enrolled, Voiceprint) else self.voiceprint(enrolled)
        evidence = Tallies(self.scorers).evidence(speech, [voiceprint])
        return float(self.calibration.fusion(evidence)[0])

    def _check_one_speaker(self, clips: Sequence[Floats], earlier: Voiceprint | None) -> None:
        # The paper's models cannot be trained on parts as short as the check needs.
        if self.calibration is None or SpeakerGmmScorer.name in self.extractors:
            return
        neural = LARGE in self.extractors
        # The small network often doubts a true speaker, so it takes more for it to refuse one.
        lowest = _LIKELIER_A_STRANGER if neural else self.calibration.reject_at
        if earlier and self.ratio(np.concatenate(clips), earlier) <= lowest:
            raise VoxgateError(
                "mixed_speakers", "this does not sound like the speaker who is already enrolled"
            )
        check_one_voice(clips, self.ratio, neural)
