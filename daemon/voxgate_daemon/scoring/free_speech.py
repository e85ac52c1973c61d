"""The text-independent system: a front end, and the scorers that a preset names."""

from collections.abc import Sequence

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring.enrollment import ENOUGH_SECONDS, FreeSpeechEnrollment
from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_daemon.scoring.looks import FreeSpeechStream
from voxgate_daemon.scoring.one_speaker import weakest_split
from voxgate_daemon.scoring.policy import calibration_in
from voxgate_daemon.scoring.preset import Preset
from voxgate_daemon.scoring.scorers import build_scorers
from voxgate_daemon.scoring.system import Stream
from voxgate_models.arrays import Arrays, Floats
from voxgate_models.calibration import Evidence
from voxgate_models.embedding import LARGE, Embedder, index_vector
from voxgate_models.listener import Listener
from voxgate_models.pack import Pack
from voxgate_models.scorer import Scorer, SidedTally
from voxgate_models.speaker_gmm import SpeakerGmmScorer
from voxgate_models.voiceprint import Part, Voiceprint

_LIKELIER_A_STRANGER = -1.0
# The weakest of all splits is weak in one voice too: about one in a hundred falls this low.
_TWO_VOICES = -3.5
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
    def __init__(self, scorers: Sequence[Scorer], listener: Listener) -> None:
        self.tallies = Tallies(scorers)
        self._listener = listener

    def evidence(self, voiceprints: Sequence[Voiceprint]) -> Evidence:
        return self.tallies.evidence(self._listener.speech, voiceprints)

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
        self.recipe = " ".join(
            [f"{name}:{extractor}" for name, extractor in self.extractors.items()]
            + [f"{name}={getattr(preset, name)}" for name in _CALIBRATED_SETTINGS]
            + [f"min_enroll_seconds={min(preset.min_enroll_seconds, ENOUGH_SECONDS):g}"]
        )
        self.calibration = calibration_in(pack, self.recipe)

    def stream(self, rate_hz: int, prompt: tuple[str, ...] = ()) -> FreeSpeechStream:
        return self._front_end.stream(rate_hz)

    def judge(self, stream: Stream) -> FreeSpeechJudge:
        return FreeSpeechJudge(self.scorers, stream.listener)

    def enrollment(self, earlier: Voiceprint | None = None) -> FreeSpeechEnrollment:
        def build(clips: Sequence[Floats]) -> Voiceprint:
            voiceprint = self.voiceprint(np.concatenate(clips), earlier)
            self._check_one_speaker(clips, earlier)
            return voiceprint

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

    def _check_one_speaker(self, clips: Sequence[Floats], earlier: Voiceprint | None) -> None:
        calibration = self.calibration
        # The paper's models cannot be trained on pieces as short as the check needs.
        if calibration is None or SpeakerGmmScorer.name in self.extractors:
            return

        def scores(speech: Floats, voiceprints: Sequence[Voiceprint]) -> Floats:
            return calibration.fusion(Tallies(self.scorers).evidence(speech, voiceprints))

        def ratios(pieces: Sequence[Floats]) -> Floats:
            voiceprints = [self.voiceprint(piece) for piece in pieces]
            rows = []
            for piece, own in zip(pieces, voiceprints, strict=True):
                tallies = Tallies(self.scorers)
                tallies.remember(piece, own)
                rows.append(calibration.fusion(tallies.evidence(piece, voiceprints)))
            return np.stack(rows)

        # The small network often doubts a true speaker, so it takes more for it to refuse one.
        lowest = _LIKELIER_A_STRANGER if LARGE in self.extractors else calibration.reject_at
        if earlier and scores(np.concatenate(clips), [earlier])[0] <= lowest:
            raise VoxgateError(
                "mixed_speakers", "this does not sound like the speaker who is already enrolled"
            )
        if not (split := weakest_split(clips, ratios)):
            return
        as_wholes = scores(split.smaller, [self.voiceprint(split.larger)])[0]
        if (split.likeness + as_wholes) / 2 <= _TWO_VOICES:
            raise VoxgateError(
                "mixed_speakers",
                "the speech sounds like more than one person; enroll with clips of one speaker",
            )
