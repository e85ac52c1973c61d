"""Weighing a prompted stream against voiceprints: the voice, and the words in that voice."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from voxgate_daemon.digits.scorers import Scorers
from voxgate_daemon.digits.stream import PromptedStream
from voxgate_models.acoustics import AcousticsScorer
from voxgate_models.arrays import Arrays, Floats, unit
from voxgate_models.calibration import Evidence
from voxgate_models.digits.spoken import Reading, Spoken
from voxgate_models.digits.word_check import WordCheck
from voxgate_models.digits.word_embedding import SHIFTS, as_if_saying
from voxgate_models.embedding import LARGE, index_vector
from voxgate_models.scorer import SidedTally
from voxgate_models.voiceprint import WORDS, Voiceprint

_BATCH = 50  # voiceprints at a time, so that identification takes bounded memory


def _parts(voiceprints: Sequence[Voiceprint], name: str) -> list[Arrays]:
    return [voiceprint.parts[name].arrays for voiceprint in voiceprints]


def _column(scores: Floats) -> Evidence:
    return Evidence(scores[:, None], np.empty((len(scores), 0)))


def shared_conditions(conditions: Floats) -> Floats:
    """Both sides' lengths, and the treble, bass and contrast of the better side and the worse.

    Strangers sound alike only where even the better side is narrow or noisy.
    """
    test, enrolled = conditions[:, :4], conditions[:, 4:8]
    better, worse = np.maximum(test, enrolled), np.minimum(test, enrolled)
    return np.column_stack([test[:, 0], enrolled[:, 0], better[:, 1:], worse[:, [1, 3]]])


class VoiceComparison:
    """Some digits, ready to be compared with voiceprints."""

    def __init__(self, scorers: Scorers, spoken: Spoken) -> None:
        self.spoken = spoken
        self._scorers = scorers
        self._tallies = {name: scorer.tally() for name, scorer in scorers.on_speech.items()}

    def index_vector(self) -> Floats | None:
        tally = self._tallies.get(LARGE)
        if not isinstance(tally, SidedTally):
            return None
        return index_vector(tally.heard(self.spoken.banks))

    def evidence(self, voiceprints: Sequence[Voiceprint]) -> Evidence:
        return Evidence.joined([self.piece(name, voiceprints) for name in self._scorers.names])

    def piece(self, name: str, voiceprints: Sequence[Voiceprint]) -> Evidence:
        """What the scorer of that name says."""
        if name == LARGE:
            return self._neural([self._saying_these_words(each) for each in voiceprints])
        own = _parts(voiceprints, name)
        if scorer := self._scorers.on_phones.get(name):
            batches = (own[at : at + _BATCH] for at in range(0, len(own), _BATCH))
            return _column(np.concatenate([scorer.scores(self.spoken.phones, b) for b in batches]))
        evidence = self._tallies[name].evidence(self.spoken.banks, own)
        if name == AcousticsScorer.name:
            return Evidence(evidence.scores, shared_conditions(evidence.conditions))
        return evidence

    def _saying_these_words(self, voiceprint: Voiceprint) -> Arrays:
        part, shifts = voiceprint.parts[LARGE].arrays, voiceprint.parts.get(SHIFTS)
        if shifts is None or not self._scorers.embeds_by_words:
            return part
        return as_if_saying(self.spoken.words, part, shifts.arrays["shifts"])

    def _neural(self, parts: Sequence[Arrays]) -> Evidence:
        """Two columns: digit corpora have too few voices to fit a weight to each condition."""
        evidence = self._tallies[LARGE].evidence(self.spoken.banks, parts)
        scorers, vector = self._scorers, self.index_vector()
        assert vector is not None
        free_speech, mean = scorers.free_speech_calibration, scorers.mean_embedding
        ratios = free_speech.fusion(evidence) if free_speech else evidence.scores[:, 0]
        enrolled = np.array([index_vector(part) for part in parts])
        columns = _column(ratios), _column(unit(enrolled - mean) @ unit(vector - mean))
        return replace(Evidence.joined(columns), allowance=evidence.allowance)


class PromptedJudge:
    def __init__(
        self, scorers: Scorers, word_check: WordCheck, most_shortfall: float, stream: PromptedStream
    ) -> None:
        self._scorers, self._stream = scorers, stream
        self._word_check, self._most_shortfall = word_check, most_shortfall
        self._comparison: VoiceComparison | None = None

    def evidence(self, voiceprints: Sequence[Voiceprint]) -> Evidence:
        reading, speakers = self._reading(), _parts(voiceprints, WORDS)

        def words_right(model: int) -> bool:
            return self._word_check.shortfall(reading, speakers[model]) <= self._most_shortfall

        return replace(self._compared().evidence(voiceprints), words_right=words_right)

    def index_vector(self) -> Floats | None:
        return self._compared().index_vector()

    def _reading(self) -> Reading:
        assert self._stream.reading, "only a scorable look is judged"
        return self._stream.reading

    def _compared(self) -> VoiceComparison:
        spoken = self._reading().spoken
        if not self._comparison or not np.array_equal(self._comparison.spoken.banks, spoken.banks):
            self._comparison = VoiceComparison(self._scorers, spoken)
        return self._comparison
