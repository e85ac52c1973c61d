"""Following one stream through its prompt: where the words are, and whether they are finished."""

from itertools import pairwise

import numpy as np

from voxgate_models.arrays import Floats, Ints, Mask
from voxgate_models.digits import acoustics, word_check
from voxgate_models.digits.acoustics import AHEAD, BANKS, FLOOR, AcousticModel
from voxgate_models.digits.alignment import NO_WORD, run_starts, word_spans
from voxgate_models.digits.lexicon import (
    SILENCE,
    STATES_PER_PHONE,
    Lexicon,
    Pronunciation,
    triphones_of,
)
from voxgate_models.digits.spoken import Phone, Reading, Spoken, Word
from voxgate_models.frames import KALDI_BANKS, NATS_PER_DB, log_energy

_CLOSING_FRAMES = 5
_FADED = 20 * NATS_PER_DB
# A frame is speech when silence fits it this much worse than the best state.
_SPEECH_BELOW = -3.0
_SURELY_SPEECH_BELOW = -8.0


class Recognizer:
    """Forced alignment to the prompt and a free loop over the digits, in one Viterbi search.

    It serves a `Listener` as its gate, on the paper's banks.
    """

    delay_frames = AHEAD

    def __init__(self, model: AcousticModel, lexicon: Lexicon, prompt: tuple[str, ...]) -> None:
        self._model, self._lexicon, self._prompt = model, lexicon, prompt
        self._graph = word_check.prompt_graph(lexicon, prompt)
        self._search = word_check.start_search(self._graph)
        self._end, self._loop = len(prompt), len(prompt) + 1
        self._prompt_nodes = np.flatnonzero(self._graph.destinations != self._loop)
        self._closing_nodes = self._graph.arrivals[slice(*self._graph.bounds[-3:-1])].tolist()
        self.sure_frames = 0
        self._likelihoods: list[Floats] = []
        self._banks = np.empty((0, BANKS.bands), np.float32)
        self._peaks = np.empty(0, np.float32)

    def push(self, banks: Floats) -> Mask:
        known = len(self._banks)
        peaks = acoustics.running_peak(banks, float(self._peaks[-1]) if known else -np.inf)
        self._banks = np.concatenate([self._banks, banks])
        self._peaks = np.concatenate([self._peaks, peaks])
        frames = np.arange(max(known - AHEAD, 0), len(self._banks) - AHEAD)
        likelihoods = self._model(acoustics.windows(self._banks, self._peaks, frames))
        self._search.advance(likelihoods)
        self._likelihoods.append(likelihoods)
        is_speech = np.zeros(len(banks), bool)
        is_speech[len(banks) - len(frames) :] = likelihoods[:, SILENCE] < _SPEECH_BELOW
        self.sure_frames += int((likelihoods[:, SILENCE] < _SURELY_SPEECH_BELOW).sum())
        return is_speech

    def words_left(self) -> int:
        """How many of the prompt's words have not begun."""
        return self._end - int(self._graph.destinations[self._best_prompt_nodes(1)[0]])

    def finished(self) -> bool:
        """The prompt's last word is over, and the loop has heard enough words."""
        best = self._best_prompt_nodes(_CLOSING_FRAMES)
        # A word fades for long. Where the fade is deep, there is no need to hear it out.
        newest = log_energy(self._banks[-AHEAD - _CLOSING_FRAMES :]).max()
        faded = best[-1] in self._closing_nodes and newest < self._peaks[-1] - _FADED
        if not faded and (best != self._end).any():
            return False
        nodes = self._search.path(self._loop)
        nodes = nodes[run_starts(nodes)]
        begins_chain = self._graph.sources[nodes] != nodes - 1
        return int((begins_chain & (self._graph.chains[nodes] != NO_WORD)).sum()) >= self._end

    def reading(self, samples: Floats) -> Reading | None:
        """Of the `samples` that have been heard. None if they are too few to hold the prompt."""
        shortfall = word_check.shortfall(self._search)
        if not np.isfinite(shortfall):
            return None
        path = self._search.path(self._end)
        likelihoods, places = np.concatenate(self._likelihoods), self._graph.places[path]
        spans = word_spans(self._graph, path)
        phones = [
            phone
            for way, span in spans
            for phone in self._phones(way, places[span], self._banks[span], likelihoods[span])
        ]
        ways = [way for _, way in self._lexicon.forms]
        words = [Word(ways.index(way), KALDI_BANKS.within(samples, span)) for way, span in spans]
        return Reading(self._prompt, Spoken(phones, words), likelihoods, shortfall)

    def _best_prompt_nodes(self, frames: int) -> Ints:
        scores = self._search.node_scores(frames)[:, self._prompt_nodes]
        nodes: Ints = self._prompt_nodes[scores.argmax(axis=1)]
        return nodes

    def _phones(
        self, way: Pronunciation, places: Ints, banks: Floats, likelihoods: Floats
    ) -> list[Phone]:
        banks = np.maximum(banks - log_energy(banks).max(), FLOOR)
        edges = np.append(run_starts(places), len(banks))
        lengths = np.diff(edges)[:, None].astype(np.float32)
        means, sounds = (
            (np.add.reduceat(frames, edges[:-1]) / lengths).reshape(len(way), STATES_PER_PHONE, -1)
            for frames in (banks, word_check.sounds(likelihoods))
        )
        triphones = map(self._lexicon.triphones.index, triphones_of(way))
        frames = (banks[start:stop] for start, stop in pairwise(edges[::STATES_PER_PHONE]))
        return list(map(Phone, triphones, frames, means, sounds, strict=True))
