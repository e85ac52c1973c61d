"""An attempt for evaluation: many claims at once, each also scored over the whole test."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxgate_daemon.scoring.attempt import Attempt, Match, Running, Verdict
from voxgate_daemon.scoring.free_speech import FreeSpeechJudge
from voxgate_daemon.scoring.policy import CalibratedSystem
from voxgate_daemon.scoring.system import Look, Stream, is_audio
from voxgate_models.arrays import Floats, Ints
from voxgate_models.calibration import Evidence, unprompted
from voxgate_models.speaker_gmm import SpeakerGmmScorer, SpeakerGmmTally
from voxgate_models.voiceprint import Voiceprint


@dataclass(frozen=True)
class Trial:
    score: float | None  # over the whole test; None if it could not be scored
    # What a live client claiming this voiceprint would have been told, and when.
    outcome: str
    seconds: float
    reason: str


class Trials(Attempt):
    """Hears the audio to its end, noting where the policy would have ended each claim."""

    def __init__(
        self, scoring: CalibratedSystem, stream: Stream, voiceprints: Sequence[Voiceprint]
    ) -> None:
        super().__init__(stream, lambda _: Match(None, scoring.verification_policy))
        self._scoring = scoring
        self._judge = scoring.system.judge(stream)
        self._voiceprints = voiceprints
        self._scores: Sequence[float | None] = [None] * len(voiceprints)
        self._decided: dict[int, tuple[str, float, str]] = {}
        # Each undecided claim's latest match, and the speech that it was for.
        unheard = Match(None, scoring.verification_policy), 0.0
        self._open = dict.fromkeys(range(len(voiceprints)), unheard)
        self._spoiled = False

    def feed(self, samples: Floats) -> list[Running]:
        if not self._spoiled and is_audio(samples):
            return super().feed(samples)
        self._spoiled = True
        return []

    def finish(self) -> Verdict:
        if not self.verdict:
            reason = "bad_audio"
            if self._spoiled:
                self._decided |= dict.fromkeys(
                    self._open, ("undecided", self.audio_seconds, reason)
                )
            else:
                self._stream.listener.queue.flush()
                self._weigh_looks()
                look = self._stream.finish()
                self._scores = self._score(look)
                reason = "inconclusive" if look.scorable else look.problem or "too_short"
            self._conclude("undecided", reason)
        return super().finish()

    def results(self) -> list[Trial]:
        """One per voiceprint, after `finish`."""
        return [
            Trial(score if score is None or math.isfinite(score) else None, *self._decided[index])
            for index, score in enumerate(self._scores)
        ]

    def frame_scores(self) -> tuple[Ints, Floats]:
        """The paper's scorer only: each speech frame's number, and its scores [frames, models]."""
        assert isinstance(self._judge, FreeSpeechJudge)
        tally, listener = self._judge.tallies.by_name[SpeakerGmmScorer.name], self._stream.listener
        assert isinstance(tally, SpeakerGmmTally)
        parts = [each.parts[SpeakerGmmScorer.name].arrays for each in self._voiceprints]
        scores = tally.buffer.update(listener.speech, parts)
        return np.flatnonzero(listener.is_speech), scores[: len(parts)].T

    def _weigh(self, look: Look) -> None:
        if any(look.final or self._is_worth(look, *each) for each in self._open.values()):
            self._score(look)

    def _score(self, look: Look) -> Sequence[float | None]:
        """The scores at this look, noting each claim that they decide."""
        scores: Sequence[float | None] = [None] * len(self._voiceprints)
        if not look.scorable or not self._voiceprints:
            self._note(scores, look)
            return scores
        evidence = self._judge.evidence(self._voiceprints)
        scores = np.ravel(self._scoring.scores(evidence)).tolist()
        self._note(scores, look, evidence)
        return scores

    def _note(
        self, scores: Sequence[float | None], look: Look, evidence: Evidence | None = None
    ) -> None:
        policy = self._scoring.verification_policy
        words_right = evidence.words_right if evidence else unprompted
        allowances = evidence.allowances.tolist() if evidence else [0] * len(scores)
        for index, (match, seconds) in list(self._open.items()):
            if self._is_worth(look, match, seconds):
                match = Match(scores[index], policy, None, words_right(index), allowances[index])
                self._open[index] = match, self.speech_seconds
            elif not look.final:
                continue
            if decided := match.decide(look):
                self._decided[index] = decided[0], self.audio_seconds, decided[1]
                del self._open[index]
