"""Weighing a prompted stream against voiceprints: the voice, and the words in that voice."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from voxgate_daemon.digits.scorers import Scorers
from voxgate_daemon.digits.stream import PromptedStream
from voxgate_models.arrays import Arrays, Floats
from voxgate_models.calibration import Evidence
from voxgate_models.digits.hmms import network_banks
from voxgate_models.digits.spoken import Reading, Spoken
from voxgate_models.digits.word_check import WordCheck
from voxgate_models.embedding import EmbeddingScorer, EmbeddingTally, unit
from voxgate_models.voiceprint import Voiceprint

WORDS = "words"  # the part of a voiceprint that the word check uses
_BATCH = 50  # voiceprints at a time, so that identification takes bounded memory


def _parts(voiceprints: Sequence[Voiceprint], name: str) -> list[Arrays]:
    return [voiceprint.parts[name].arrays for voiceprint in voiceprints]


def _column(scores: Floats) -> Evidence:
    return Evidence(scores[:, None], np.empty((len(scores), 0)))


class VoiceComparison:
    """Some digits, ready to be compared with voiceprints."""

    def __init__(self, scorers: Scorers, spoken: Spoken) -> None:
        self.spoken = spoken
        self._scorers = scorers
        self._banks = network_banks(spoken.banks)
        self._tallies = {name: scorer.tally() for name, scorer in scorers.on_speech.items()}

    def index_vector(self) -> Floats | None:
        tally = self._tallies.get(EmbeddingScorer.name)
        return tally.index_vector(self._banks) if isinstance(tally, EmbeddingTally) else None

    def evidence(self, voiceprints: Sequence[Voiceprint]) -> Evidence:
        return Evidence.joined([self.piece(name, voiceprints) for name in self._scorers.names])

    def piece(self, name: str, voiceprints: Sequence[Voiceprint]) -> Evidence:
        """What the scorer of that name says."""
        own = _parts(voiceprints, name)
        if scorer := self._scorers.on_phones.get(name):
            batches = (own[at : at + _BATCH] for at in range(0, len(own), _BATCH))
            return _column(np.concatenate([scorer.scores(self.spoken.phones, b) for b in batches]))
        evidence = self._tallies[name].evidence(self._banks, own)
        embedding, mean = self._scorers.embedding, self._scorers.mean_embedding
        if not embedding or name != embedding.name or mean is None:
            return evidence
        enrolled = np.array([embedding.index_vector(part) for part in own])
        centered = unit(enrolled - mean) @ unit(self.index_vector() - mean)
        return Evidence.joined([evidence, _column(centered)])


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
