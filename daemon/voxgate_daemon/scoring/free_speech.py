"""The text-independent system: a front end, and the scorers that a preset names."""

from collections.abc import Sequence

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring.enrollment import FreeSpeechEnrollment
from voxgate_daemon.scoring.looks import FreeSpeechStream
from voxgate_daemon.scoring.preset import Preset
from voxgate_daemon.scoring.scorers import build_scorers, listen
from voxgate_daemon.scoring.system import Clip, Stream
from voxgate_models.arrays import RATE_HZ, Floats
from voxgate_models.calibration import Evidence
from voxgate_models.embedding import EmbeddingScorer, EmbeddingTally
from voxgate_models.frames import KALDI_BANKS
from voxgate_models.listener import Listener
from voxgate_models.network import Network
from voxgate_models.pack import Pack
from voxgate_models.scorer import Scorer
from voxgate_models.speaker_gmm import PAPER_BANKS, SpeakerGmmScorer, fit_speaker, stack
from voxgate_models.voiceprint import Part, Voiceprint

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


class FreeSpeechJudge:
    def __init__(self, scorers: Sequence[Scorer], listener: Listener) -> None:
        self.tallies = {scorer.name: scorer.tally() for scorer in scorers}
        self._listener = listener

    def evidence(self, voiceprints: Sequence[Voiceprint]) -> Evidence:
        speech = self._listener.speech
        return Evidence.joined(
            [
                tally.evidence(speech, [each.parts[name].arrays for each in voiceprints])
                for name, tally in self.tallies.items()
            ]
        )

    def index_vector(self) -> Floats | None:
        tally = self.tallies.get(EmbeddingScorer.name)
        if not isinstance(tally, EmbeddingTally):
            return None
        return tally.index_vector(self._listener.speech)


class FreeSpeechSystem:
    vocabulary: tuple[str, ...] = ()

    def __init__(self, preset: Preset, pack: Pack, network: Network | None) -> None:
        self._preset = preset
        self._pack = pack
        self.scorers = build_scorers(preset, pack, network)
        self.extractors = {scorer.name: scorer.extractor for scorer in self.scorers}
        paper = SpeakerGmmScorer.name in self.extractors
        self._filter_bank = PAPER_BANKS if paper else KALDI_BANKS
        self.front_end = repr(self._filter_bank)
        self.recipe = " ".join(
            [f"{name}:{extractor}" for name, extractor in self.extractors.items()]
            + [f"{name}={getattr(preset, name)}" for name in _CALIBRATED_SETTINGS]
        )

    def stream(self, rate_hz: int, prompt: tuple[str, ...] = ()) -> FreeSpeechStream:
        return FreeSpeechStream(self._listen(rate_hz), self._preset)

    def judge(self, stream: Stream) -> FreeSpeechJudge:
        return FreeSpeechJudge(self.scorers, stream.listener)

    def enrollment(self, earlier: Voiceprint | None = None) -> FreeSpeechEnrollment:
        return FreeSpeechEnrollment(self._listen, lambda clips: self.voiceprint(clips, earlier))

    def speech(self, samples: Floats) -> Floats:
        """The banks that enrollment would keep of a 16 kHz clip."""
        enrollment = self.enrollment()
        enrollment.begin_clip(RATE_HZ)
        enrollment.feed(samples)
        enrollment.end_clip()
        return np.concatenate([np.empty((0, self._filter_bank.bands), "f4"), *enrollment.clips])

    def voiceprint(self, clips: Sequence[Floats], earlier: Voiceprint | None = None) -> Voiceprint:
        speech = np.concatenate(clips)
        parts = {}
        for scorer in self.scorers:
            try:
                arrays = scorer.enroll(
                    speech, earlier.parts[scorer.name].arrays if earlier else None
                )
            except ValueError as error:
                raise VoxgateError("cannot_add", str(error)) from error
            parts[scorer.name] = Part(scorer.extractor, arrays)
        return Voiceprint(parts, self._pack.id)

    def decoy(self, rng: np.random.Generator) -> Voiceprint:
        parts = {each.name: Part(each.extractor, each.decoy(rng)) for each in self.scorers}
        return Voiceprint(parts, self._pack.id)

    def index_vector(self, voiceprint: Voiceprint) -> Floats | None:
        for scorer in self.scorers:
            if isinstance(scorer, EmbeddingScorer):
                return scorer.index_vector(voiceprint.parts[scorer.name].arrays)
        return None

    def with_cohort(self, cohort: Sequence[Sequence[Clip]]) -> Pack:
        speakers = [np.concatenate([self.speech(clip) for clip, _ in clips]) for clips in cohort]
        models = [fit_speaker(speech) for speech in speakers if len(speech) >= 100]
        if len(models) < 2:
            raise VoxgateError("too_little_data", "a cohort needs two speakers with 1 s of speech")
        return self._pack.updated(Pack({"cohort/speaker-gmm": stack(models)}))

    def _listen(self, rate_hz: int) -> Listener:
        return listen(self._preset, self._pack, rate_hz, self._filter_bank)
