"""An attempt: one stream, weighed at each look until there is exactly one verdict."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from voxgate_daemon.scoring.policy import CalibratedSystem, Policy
from voxgate_daemon.scoring.system import Judge, Look, Stream, is_audio
from voxgate_models.arrays import FRAMES_PER_SECOND, Floats
from voxgate_models.voiceprint import Voiceprint

SHORTLIST_SIZE = 8


@dataclass(frozen=True)
class Running:
    score: float
    accept_at: float
    reject_at: float
    audio_seconds: float
    speech_seconds: float


@dataclass(frozen=True)
class Verdict:
    outcome: str
    reason: str
    score: float | None
    audio_seconds: float
    speech_seconds: float
    prompt_checked: bool = False
    name: str | None = None  # who was identified


@dataclass(frozen=True)
class Match:
    """The best that a stream has done at one look, and the policy that applies to it."""

    score: float | None
    policy: Policy
    name: str | None = None
    words_right: bool = True
    allowance: float = 0  # for distortion; it is already off the score

    def decide(self, look: Look) -> tuple[str, str] | None:
        """As the policy does, but saying so if only the allowance keeps it from an accept."""
        decided = self.policy.decide(self.score, look, self.words_right)
        held_back = 0 < self.policy.accept_at - (self.score or 0) <= self.allowance
        if held_back and decided in (("undecided", "inconclusive"), ("undecided", "too_short")):
            return "undecided", "distorted"
        return decided


class Gallery(Protocol):
    """The enrolled speakers, as identification sees them."""

    def count(self) -> int: ...

    def candidates(self, vector: Floats | None, limit: int) -> Mapping[str, Voiceprint]:
        """The `limit` nearest to `vector`, and all who have no vector. For None, everyone."""


class Attempt:
    """Verification against one voiceprint. Identification and replay differ only in `match`."""

    def __init__(
        self, stream: Stream, match: Callable[[Look], Match], mismatch: str = "mismatch"
    ) -> None:
        self.verdict: Verdict | None = None
        self._stream = stream
        self._match = match
        self._mismatch = mismatch
        self._latest: tuple[Match, float] | None = None  # and the speech that it was for

    @property
    def audio_seconds(self) -> float:
        return self._stream.listener.audio_frames / FRAMES_PER_SECOND

    @property
    def speech_seconds(self) -> float:
        return self._stream.listener.speech_frames / FRAMES_PER_SECOND

    @property
    def wanted_seconds(self) -> float:
        """Less new audio than this changes nothing, so a caller may hold it back."""
        frames = self._stream.wanted_frames - self._stream.listener.queue.held_frames - 1
        return max(0, frames) / FRAMES_PER_SECOND

    def feed(self, samples: Floats) -> list[Running]:
        """Take more audio. Returns the score at each look that it brought about."""
        if self.verdict:
            return []
        if not is_audio(samples):
            self._conclude("undecided", "bad_audio")
            return []
        self._stream.listener.queue.push(samples)
        return self._weigh_looks()

    def finish(self) -> Verdict:
        """The audio has ended."""
        if not self.verdict:
            self._stream.listener.queue.flush()
            self._weigh_looks()
        if not self.verdict:
            self._weigh(self._stream.finish())
        assert self.verdict, "a final look always decides"
        return self.verdict

    def _weigh_looks(self) -> list[Running]:
        scores = []
        for look in self._stream.looks():
            if running := self._weigh(look):
                scores.append(running)
            if self.verdict:
                break
        return scores

    def _weigh(self, look: Look) -> Running | None:
        if self._latest is None or self._is_worth(look, *self._latest):
            self._latest = self._match(look), self.speech_seconds
        elif not look.final:
            return None
        match = self._latest[0]
        if decided := match.decide(look):
            outcome, reason = decided
            self._conclude(
                outcome,
                self._mismatch if reason == "mismatch" else reason,
                None if reason == "bad_audio" else match.score,
                prompt_checked=look.words_right is not None,
                name=match.name if outcome == "accept" else None,
            )
        if match.score is None:
            return None
        limits = match.policy.accept_at, match.policy.reject_at
        return Running(match.score, *limits, self.audio_seconds, self.speech_seconds)

    def _is_worth(self, look: Look, latest: Match, speech_seconds: float) -> bool:
        """Looks are costly. If the final one is not worth it, the latest score stands."""
        if latest.score is None:
            return True
        growth = self.speech_seconds / speech_seconds
        return latest.policy.is_worth_a_look(latest.score, growth, look.final)

    def _conclude(
        self,
        outcome: str,
        reason: str,
        score: float | None = None,
        prompt_checked: bool = False,
        name: str | None = None,
    ) -> None:
        seconds = self.audio_seconds, self.speech_seconds
        self.verdict = Verdict(outcome, reason, score, *seconds, prompt_checked, name)


def verification(scoring: CalibratedSystem, stream: Stream, voiceprint: Voiceprint) -> Attempt:
    judge = scoring.system.judge(stream)

    def match(look: Look) -> Match:
        if not look.scorable:
            return Match(None, scoring.verification_policy)
        evidence = judge.evidence([voiceprint])
        score = float(scoring.scores(evidence)[0])
        policy, allowance = scoring.verification_policy, float(evidence.allowances[0])
        return Match(score, policy, None, evidence.words_right(0), allowance)

    return Attempt(stream, match)


def identification(
    scoring: CalibratedSystem,
    stream: Stream,
    gallery: Gallery,
    scoring_for: Callable[[Voiceprint], CalibratedSystem | None],
) -> Attempt:
    """Each candidate is scored by the system that enrolled them, at that system's threshold."""
    speakers = max(1, gallery.count())
    # A crowd's threshold is out of a short look's reach, so the work of taking one is spared.
    earliest_frames = math.log10(speakers) * FRAMES_PER_SECOND
    judges: dict[CalibratedSystem, Judge] = {scoring: scoring.system.judge(stream)}

    def match(look: Look) -> Match:
        early = not look.final and stream.listener.speech_frames < earliest_frames
        if early or not look.scorable:
            return Match(None, scoring.policy(speakers))
        groups: dict[CalibratedSystem, dict[str, Voiceprint]] = {}
        shortlist = gallery.candidates(judges[scoring].index_vector(), SHORTLIST_SIZE)
        for name, voiceprint in shortlist.items():
            own = scoring_for(voiceprint)
            if own and own.system.front_end == scoring.system.front_end:
                groups.setdefault(own, {})[name] = voiceprint
        matches = []
        for own, voiceprints in groups.items():
            if own not in judges:
                judges[own] = own.system.judge(stream)
            evidence = judges[own].evidence(list(voiceprints.values()))
            scores = own.scores(evidence)
            best = int(scores.argmax())
            name, words_right = list(voiceprints)[best], evidence.words_right(best)
            score, allowance = float(scores[best]), float(evidence.allowances[best])
            matches.append(Match(score, own.policy(speakers), name, words_right, allowance))
        policy = scoring.policy(speakers)
        return max(matches, key=_margin, default=Match(min(policy.reject_at, 0.0), policy))

    return Attempt(stream, match, mismatch="nobody")


def _margin(match: Match) -> float:
    return (match.score or 0.0) - match.policy.accept_at
