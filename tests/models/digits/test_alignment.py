from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxgate_models.digits.alignment import (
    WORD_TOLL,
    Viterbi,
    build_graph,
    transcript_arcs,
    word_spans,
)
from voxgate_models.digits.lexicon import SILENCE, Lexicon

LEXICON = Lexicon.of([["a", "A"], ["b", "B"], ["b", "A", "B"]])
SEEDS = st.integers(0, 2**32 - 1)


def random_likelihoods(seed, frames):
    return np.random.default_rng(seed).normal(0, 5, (frames, LEXICON.state_count)).astype("f4")


def best_by_enumeration(words, likelihoods):
    """Try every pronunciation, every choice of silences and every placing of the boundaries."""
    frames, best = len(likelihoods), -np.inf
    for ways in product(*(LEXICON.words[word] for word in words)):
        for pauses in product([[], [SILENCE]], repeat=len(words) + 1):
            states = list(pauses[0])
            for way, pause in zip(ways, pauses[1:], strict=True):
                states += LEXICON.states(way) + pause
            for cuts in combinations(range(1, frames), len(states) - 1):
                path = np.repeat(states, np.diff([0, *cuts, frames]))
                best = max(best, likelihoods[np.arange(frames), path].sum())
    return best - WORD_TOLL * len(words)


@pytest.mark.parametrize("seed", range(8))
def test_the_path_is_the_best_of_all_alignments(seed):
    likelihoods = random_likelihoods(seed, 10)
    graph = build_graph(LEXICON, transcript_arcs(LEXICON, ["a", "b"]))
    search = Viterbi(graph)
    search.advance(likelihoods)
    along_path = likelihoods[np.arange(10), graph.states[search.path(2)]].sum() - 2 * WORD_TOLL

    assert search.junction_scores[2] == pytest.approx(best_by_enumeration("ab", likelihoods), 1e-5)
    assert along_path == pytest.approx(search.junction_scores[2], 1e-5)


@given(SEEDS, st.lists(st.integers(0, 60), max_size=6))
def test_any_chunking_gives_the_same_path(seed, cuts):
    likelihoods = random_likelihoods(seed, 60)
    graph = build_graph(LEXICON, transcript_arcs(LEXICON, "abba"))
    whole, chunked = Viterbi(graph), Viterbi(graph)
    whole.advance(likelihoods)
    for chunk in np.split(likelihoods, sorted(cuts)):
        chunked.advance(chunk)

    assert np.array_equal(whole.path(4), chunked.path(4))


@given(SEEDS)
def test_no_word_is_shorter_than_the_minimum(seed):
    graph = build_graph(LEXICON, transcript_arcs(LEXICON, "aba"), shortest_word_frames=12)
    search = Viterbi(graph)
    search.advance(random_likelihoods(seed, 50))
    lengths = [span.stop - span.start for _, span in word_spans(graph, search.path(3))]

    assert len(lengths) == 3
    assert min(lengths) >= 12


def test_words_that_cannot_fit_have_no_path():
    search = Viterbi(build_graph(LEXICON, transcript_arcs(LEXICON, "aa")))
    search.advance(random_likelihoods(0, 5))

    assert search.junction_scores[2] == -np.inf


def test_an_unknown_word_takes_up_the_frames_that_no_known_word_fits():
    states = np.repeat([1, 2, 3, -1, 4, 5, 6], [2, 2, 2, 20, 2, 2, 2])
    likelihoods = 10 * np.eye(LEXICON.state_count + 1)[states]
    graph = build_graph(LEXICON, transcript_arcs(LEXICON, ["a", "what", "b"]))
    search = Viterbi(graph)
    search.advance(likelihoods)

    assert np.array_equal(graph.states[search.path(3)], states)
