"""Training the phone HMMs from transcripts alone: a flat start, then a perceptron."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from voxgate_models.arrays import Floats, Ints
from voxgate_models.digits.acoustics import FLOOR, AcousticModel, running_peak, windows
from voxgate_models.digits.alignment import (
    Graph,
    Viterbi,
    build_graph,
    run_starts,
    transcript_arcs,
)
from voxgate_models.digits.distortion import Random, distort
from voxgate_models.digits.lexicon import SILENCE, UNKNOWN, Lexicon
from voxgate_models.frames import log_energy

FLAT_START_PASSES = 12
FLAT_START_FRAMES = 200_000
ROUND_FRAMES = 50_000
EXCERPT_FRAMES = 150
# Any sooner, and the perceptron would align worse than the Gaussians did.
_REALIGN_AFTER_ROUND = 60
# How well any frame fits a word that is not in the lexicon: worse than a known word's frames do.
_UNKNOWN_FIT = -4.0


@dataclass(eq=False)
class Transcribed:
    """An utterance, and the best alignment of its words so far."""

    banks: Floats
    graph: Graph
    path: Ints

    @classmethod
    def flat(cls, banks: Floats, words: Sequence[str], lexicon: Lexicon) -> Transcribed | None:
        """The loud frames shared out evenly among the states. None if there are too few frames."""
        arcs = transcript_arcs(lexicon, words)
        graph = build_graph(lexicon, arcs)
        first_ways = run_starts(np.array([start for start, _, _ in arcs]))
        nodes = np.flatnonzero(np.isin(graph.chains, first_ways))
        if len(banks) < len(nodes):
            return None
        energy = log_energy(banks)
        low, high = np.quantile(energy, [0.05, 0.95])
        loud = energy >= max(low + 0.3 * (high - low), high - 8)
        path = np.zeros(len(banks), int)
        path[loud] = nodes[np.arange(loud.sum()) * len(nodes) // loud.sum()]
        return cls(banks, graph, path)

    @property
    def states(self) -> Ints:
        return self.graph.states[self.path]

    def realign(self, likelihoods: Floats) -> None:
        """From log likelihoods [frames, states] whose best is 0 in each frame."""
        viterbi = Viterbi(self.graph)
        viterbi.advance(np.pad(likelihoods, ((0, 0), (0, 1)), constant_values=_UNKNOWN_FIT))
        self.path = viterbi.path(len(viterbi.junction_scores) - 1)


def _plain_features(banks: Floats) -> Floats:
    """Each frame and its near neighbours, against the utterance's loudest frame."""
    around = (np.arange(len(banks))[:, None] + [-3, 0, 3]).clip(0, len(banks) - 1)
    nearby: Floats = np.maximum(banks - banks.max(), 0.7 * FLOOR)[around]
    return nearby.reshape(len(banks), -1)


def _fit_gaussians(utterances: Sequence[Transcribed], state_count: int) -> AcousticModel:
    """Each state's mean and one shared covariance, which make a linear model."""
    inputs = np.vstack([_plain_features(each.banks) for each in utterances])
    states = np.concatenate([each.states for each in utterances])
    overall = inputs.mean(axis=0)
    means = np.array(
        [np.vstack([inputs[states == state], overall]).mean(axis=0) for state in range(state_count)]
    )
    deviations = (inputs - means[states])[states != UNKNOWN]
    covariance = deviations.T @ deviations / len(deviations) + 0.1 * np.eye(inputs.shape[1])
    weights = np.linalg.solve(covariance, means.T).astype(np.float32)
    biases = -0.5 * (means.T * weights).sum(axis=0)
    return AcousticModel([(weights, biases)], np.zeros(state_count, np.float32))


def flat_start(utterances: Sequence[Transcribed], lexicon: Lexicon, random: Random) -> None:
    """Viterbi training on a sample of the utterances, and then a first alignment of them all."""
    shuffled = [utterances[i] for i in random.permutation(len(utterances)).tolist()]
    frames = np.cumsum([len(each.banks) for each in shuffled])
    sample = shuffled[: np.searchsorted(frames, FLAT_START_FRAMES) + 1]
    for remaining in reversed(range(FLAT_START_PASSES)):
        model = _fit_gaussians(sample, lexicon.state_count)
        for utterance in sample if remaining else utterances:
            utterance.realign(model(_plain_features(utterance.banks)))


def _excerpt(utterance: Transcribed, random: Random) -> tuple[Floats, Ints, Ints]:
    """A few whole words: their banks, their states, and the frames at which each begins."""
    states = utterance.states
    edges = np.append(run_starts(utterance.graph.chains[utterance.path]), len(states))
    start = random.choice(edges[:-1]) if len(states) > 2 * EXCERPT_FRAMES else 0
    edges = edges[edges >= start]
    edges = edges[: np.searchsorted(edges, start + EXCERPT_FRAMES) + 1]
    if len(edges) > 2 and states[edges[0]] == SILENCE and random.random() < 0.5:
        edges = edges[1:]
    if len(edges) > 2 and states[edges[-2]] == SILENCE and random.random() < 0.5:
        edges = edges[:-1]
    banks = utterance.banks[edges[0] : edges[-1]]
    return banks - utterance.banks.max(), states[edges[0] : edges[-1]], edges[:-1] - edges[0]


def _phrase(utterances: Iterator[Transcribed], random: Random) -> tuple[Floats, Ints, Ints]:
    """Excerpts run together, so that words recorded one by one are also learned connected."""
    excerpts = [_excerpt(next(utterances), random)]
    while sum(len(banks) for banks, _, _ in excerpts) < 0.8 * EXCERPT_FRAMES:
        excerpts.append(_excerpt(next(utterances), random))
    banks, states, starts = zip(*excerpts, strict=True)
    offsets = np.cumsum([0, *map(len, banks)])
    gaps = [own + offset for own, offset in zip(starts, offsets, strict=False)]
    return np.vstack(banks), np.concatenate(states), np.concatenate([*gaps, offsets[-1:]])


def _examples(
    utterances: Sequence[Transcribed], noises: Sequence[Floats], random: Random
) -> tuple[Floats, Ints]:
    """One round of freshly distorted frames, with their states."""
    lengths = np.array([len(each.banks) for each in utterances])
    order = random.choice(len(utterances), ROUND_FRAMES, p=lengths / lengths.sum())
    drawn = cycle(utterances[index] for index in order.tolist())
    inputs, targets, count = [], [], 0
    while count < ROUND_FRAMES:
        banks, states = distort(*_phrase(drawn, random), noises, random)
        # Neighbouring frames teach nearly the same, and silence is easy.
        share = np.where(states == SILENCE, 0.12, 0.3) * (states != UNKNOWN)
        frames = np.flatnonzero(random.random(len(states)) < share)
        inputs.append(windows(banks, running_peak(banks), frames))
        targets.append(states[frames])
        count += len(frames)
    return np.vstack(inputs), np.concatenate(targets)


def fit_perceptron(
    utterances: Sequence[Transcribed],
    lexicon: Lexicon,
    hidden: Sequence[int],
    rounds: int,
    noises: Sequence[Floats],
    random: Random,
    on_round: Callable[[int, int], None] = lambda done, total: None,
) -> AcousticModel:
    """Learn the states of aligned `utterances`, realigning them on the way if it is long."""
    # Imported here: it takes a second to load, and scoring never needs it.
    from sklearn.neural_network import MLPClassifier

    inputs, targets = _examples(utterances, noises, random)
    center = inputs.mean(axis=0)
    # Bands and frames are strongly correlated. Partly undoing that speeds learning severalfold.
    variances, axes = np.linalg.eigh(np.cov(inputs.T))
    whiten = (axes / (variances + 1) ** 0.4 * 0.7).astype(np.float32)
    counts = np.bincount(targets, minlength=lexicon.state_count) + 5
    log_priors = np.log(counts / counts.sum()).astype(np.float32)
    network = MLPClassifier(hidden, alpha=0.01, random_state=int(random.integers(2**31)))
    average: list[Floats] = []
    for done in range(1, rounds + 1):
        # Larger batches late in training, and averaged weights, do what a falling rate would.
        network.set_params(batch_size=512 if done < 0.6 * rounds else 2048)
        network.partial_fit((inputs - center) @ whiten, targets, classes=np.arange(len(counts)))
        latest = [*network.coefs_, *network.intercepts_]
        share = min(1, 8 / done)
        average = [a + share * (b - a) for a, b in zip(average or latest, latest, strict=True)]
        (weights, biases), *rest = zip(average, average[len(hidden) + 1 :], strict=False)
        first = (whiten @ weights, biases - center @ whiten @ weights)
        model = AcousticModel([first, *rest], log_priors)
        if done == _REALIGN_AFTER_ROUND:
            for utterance in utterances:
                utterance.realign(model.likelihoods(utterance.banks))
        inputs, targets = _examples(utterances, noises, random)
        on_round(done, rounds)
    return model
