"""Whether the prompt was said: no other digit string may fit the audio much better.

The HMMs mishear accents. So where they doubt, the search runs again on what each digit sounded
like to them when this speaker enrolled it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from voxgate_models.arrays import FRAMES_PER_SECOND, Arrays, Floats, unit
from voxgate_models.digits.alignment import NO_WORD, Graph, Viterbi, build_graph, transcript_arcs
from voxgate_models.digits.lexicon import SILENCE, STATES_PER_PHONE, Lexicon, triphones_of
from voxgate_models.digits.spoken import Phone, Reading

SHORTEST_WORD_FRAMES = 12
# Of the speaker's usual digit, once that is known. It makes a digit left out costly to explain.
_SHORTEST_WORD_SHARE = 0.6
# The cohort's share in a speaker's sounds, in takes. It is all there is for an "oh" never enrolled.
_COHORT_TAKES = 0.3
# These put the overlap of two sounds on the scale of the HMMs' own log likelihoods.
_SOFTENING = 2.0
_SHARPNESS = 8.0


def prompt_graph(lexicon: Lexicon, prompt: Sequence[str], usual_frames: float = 0) -> Graph:
    """The prompt, from junction 0 to the last but one; and at the last, a loop of any digits."""
    loop = len(prompt) + 1
    arcs = transcript_arcs(lexicon, prompt) + [(loop, loop, way) for _, way in lexicon.forms]
    shortest = max(SHORTEST_WORD_FRAMES, round(_SHORTEST_WORD_SHARE * usual_frames))
    return build_graph(lexicon, arcs, shortest)


def start_search(graph: Graph) -> Viterbi:
    return Viterbi(graph, starts=(0, -1))


def shortfall(search: Viterbi) -> float:
    """How much better the loop fits than the prompt. Infinite while the prompt cannot fit."""
    forced, free = search.junction_scores[-2:].tolist()
    return float(free - forced)


def sounds(likelihoods: Floats) -> Floats:
    """Each frame as the square roots of its shares in the HMM states, [frames, states]."""
    return unit(np.exp(likelihoods.clip(min=-80) / (2 * _SOFTENING)))


def enroll(phones: Sequence[Phone], lexicon: Lexicon, earlier: Arrays | None = None) -> Arrays:
    """The sounds of each triphone's states, summed over the takes."""
    sums = np.zeros((len(lexicon.triphones), STATES_PER_PHONE, lexicon.state_count), np.float32)
    if earlier is not None:
        sums += earlier["sounds"]
    for phone in phones:
        sums[phone.triphone] += phone.state_sounds
    return {"sounds": sums.astype(np.float16)}


def _on_triphones(graph: Graph, lexicon: Lexicon) -> Graph:
    """The same graph, with states numbered by triphone rather than by phone."""
    ways = [[lexicon.triphones.index(each) for each in triphones_of(way)] for way in graph.ways]
    phone, state = np.divmod(graph.places, STATES_PER_PHONE)
    triphone = np.array([ways[chain][at] for chain, at in zip(graph.chains, phone, strict=True)])
    states = np.where(graph.chains == NO_WORD, SILENCE, 1 + STATES_PER_PHONE * triphone + state)
    return replace(graph, states=states)


@dataclass(frozen=True, eq=False)
class WordCheck:
    lexicon: Lexicon
    cohort_sounds: Floats  # [triphones, 3, states], unit vectors

    def shortfall(self, reading: Reading, speaker: Arrays) -> float:
        """The shortfall of the prompt, given this speaker's way of saying the digits."""
        if reading.shortfall <= 0:
            return 0.0
        heard = sounds(reading.likelihoods)
        own = unit(speaker["sounds"] + _COHORT_TAKES * self.cohort_sounds)
        # Bhattacharyya coefficients: 1 for the same sound, 0 for two with nothing in common.
        overlaps = np.hstack([heard[:, [SILENCE]], heard @ own.reshape(-1, own.shape[-1]).T])
        usual_frames = min(len(reading.spoken.banks) / len(reading.prompt), FRAMES_PER_SECOND / 2)
        graph = prompt_graph(self.lexicon, reading.prompt, usual_frames)
        search = start_search(_on_triphones(graph, self.lexicon))
        search.advance(_SHARPNESS * np.log(overlaps + 1e-3))
        return shortfall(search)
