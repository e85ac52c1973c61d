"""Viterbi alignment of frames to words, advancing as the frames arrive."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from voxgate_models.arrays import Floats, Ints
from voxgate_models.digits.lexicon import SILENCE, UNKNOWN, Lexicon, Pronunciation

NO_WORD = -1
# What a word costs, in log likelihood. If words were free, one long "oh" would pass for two.
WORD_TOLL = 20.0
_UNKNOWN_WORD_STATES = 15


@dataclass(frozen=True, eq=False)
class Graph:
    """Left-to-right chains of HMM states, which meet at junctions that take no time.

    Every node may repeat. A chain is one way of saying one word, or a silence.
    """

    states: Ints  # [nodes]: the HMM state that scores each node
    sources: Ints  # [nodes]: the node before it, or the number of nodes plus a junction's
    chains: Ints  # [nodes]: an index into `ways`, or NO_WORD in a silence
    places: Ints  # [nodes]: which of its word's states the node is
    destinations: Ints  # [nodes]: the junction that its chain leads to
    arrivals: Ints  # the last nodes of the chains, ordered by the junction that they lead to
    bounds: Ints  # [junctions + 1]: where each junction's `arrivals` begin
    ways: tuple[Pronunciation, ...]


type Arc = tuple[int, int, Pronunciation]  # from one junction to another, by one word


@cache
def _spread(states: int, shortest_frames: int) -> list[int]:
    """Each node's state. They are doubled until the word is too long to hide in any pause."""
    nodes = max(states, shortest_frames)
    return [(2 * node + 1) * states // (2 * nodes) for node in range(nodes)]


def build_graph(lexicon: Lexicon, arcs: Sequence[Arc], shortest_word_frames: int = 0) -> Graph:
    """A graph of words, with optional silence at every junction."""
    junctions = 1 + max(max(start, end) for start, end, _ in arcs)
    # Node j is the silence at junction j.
    states, chains, places = [SILENCE] * junctions, [NO_WORD] * junctions, [0] * junctions
    destinations = list(range(junctions))
    entries = {junction: junction for junction in range(junctions)}
    arrivals = [[junction] for junction in range(junctions)]
    for chain, (start, end, way) in enumerate(arcs):
        own = lexicon.states(way) or [UNKNOWN] * _UNKNOWN_WORD_STATES
        spread = _spread(len(own), shortest_word_frames)
        length = len(spread)
        entries[len(states)] = start
        states += [own[place] for place in spread]
        places += spread
        chains += [chain] * length
        destinations += [end] * length
        arrivals[end].append(len(states) - 1)
    sources = np.arange(len(states)) - 1
    sources[list(entries)] = len(states) + np.array(list(entries.values()))
    return Graph(
        np.array(states),
        sources,
        np.array(chains),
        np.array(places),
        np.array(destinations),
        np.concatenate(arrivals),
        np.cumsum([0, *map(len, arrivals)]),
        tuple(way for _, _, way in arcs),
    )


def transcript_arcs(lexicon: Lexicon, words: Sequence[str]) -> list[Arc]:
    """Word i, said in any of its ways, leads from junction i to junction i + 1."""
    ways = [lexicon.words.get(word, [()]) for word in words]
    return [(i, i + 1, way) for i, own in enumerate(ways) for way in own]


class Viterbi:
    """The best path to every node, from any of the junctions in `starts`."""

    def __init__(self, graph: Graph, starts: Sequence[int] = (0,)) -> None:
        self._graph = graph
        self._nodes = len(graph.states)
        # A row per frame: the score of each node, then of each junction. Row 0 is before any.
        first = np.full(self._nodes + len(graph.bounds) - 1, -np.inf, np.float32)
        first[self._nodes :][list(starts)] = 0
        self._rows = [first]
        begins_word = (graph.sources >= self._nodes) & (graph.chains != NO_WORD)
        self._tolls = np.where(begins_word, WORD_TOLL, 0).astype(np.float32)

    def node_scores(self, frames: int) -> Floats:
        """The scores at each of the latest `frames`, [frames, nodes]."""
        return np.array(self._rows[-frames:])[:, : self._nodes]

    @property
    def junction_scores(self) -> Floats:
        return self._rows[-1][self._nodes :]

    def advance(self, likelihoods: Floats) -> None:
        """Take in more frames, as log likelihoods [frames, HMM states]."""
        graph, last = self._graph, self._rows[-1]
        rows = np.empty((len(likelihoods), len(last)), np.float32)
        before, firsts = last[: self._nodes], graph.bounds[:-1]
        steps = rows, rows[:, : self._nodes], rows[:, self._nodes :], likelihoods[:, graph.states]
        for row, nodes, junctions, emitted in zip(*steps, strict=True):
            np.maximum(before, last[graph.sources] - self._tolls, out=nodes)
            nodes += emitted
            np.maximum.reduceat(nodes[graph.arrivals], firsts, out=junctions)
            last, before = row, nodes
        self._rows.extend(rows)

    def path(self, junction: int) -> Ints:
        """The node at each frame, on the best path that now stands at `junction`."""
        graph, sources, tolls = self._graph, self._graph.sources.tolist(), self._tolls.tolist()
        node, path = self._nodes + junction, []
        for frame in range(len(self._rows) - 1, 0, -1):
            if node >= self._nodes:
                first, stop = graph.bounds[node - self._nodes :][:2]
                arrivals = graph.arrivals[first:stop]
                node = int(arrivals[self._rows[frame][arrivals].argmax()])
            path.append(node)
            before = self._rows[frame - 1].item
            if before(sources[node]) - tolls[node] > before(node):
                node = sources[node]
        return np.array(path[::-1], int)


def run_starts(values: Ints) -> Ints:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.diff(values, prepend=values[:1] - 1))


def word_spans(graph: Graph, path: Ints) -> list[tuple[Pronunciation, slice]]:
    """The words on a path through `transcript_arcs`, and the frames of each."""
    chains = graph.chains[path]
    edges = [*run_starts(chains).tolist(), len(path)]
    return [
        (graph.ways[chains[start]], slice(start, stop))
        for start, stop in pairwise(edges)
        if chains[start] != NO_WORD
    ]
