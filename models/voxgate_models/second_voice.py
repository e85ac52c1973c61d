"""Listening for a second voice in some speech: behind the speaker, or in turns with them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxgate_models.acoustics import levelled
from voxgate_models.arrays import Arrays, Floats, Mask
from voxgate_models.small_network import SmallNetwork

BLOCK_FRAMES = 20
# Long speech is sampled, which bounds the work.
_PIECE_FRAMES, _MOST_PIECES = 400, 12
_MOST_COMPARED_FRAMES = 800
_SMOOTHED_BLOCKS = 4
_LEAST_SHARE = 0.15  # a voice with less of the speech leaves too little of itself in a voiceprint

# The log-likelihood ratio that some speech gets against a voiceprint of other speech.
Ratio = Callable[[Floats, Floats], float]


@dataclass(frozen=True, eq=False)
class Finding:
    behind: float  # the log odds that someone talks behind the speaker
    # The two parts of the speech that are least alike, and the variance between their voices.
    smaller: Floats
    larger: Floats
    apart: float

    def signs_of_turns(self, ratio: Ratio) -> Floats:
        """Judged by a network that did not part them, so that its own quirks count for less."""
        parts = self.smaller[:_MOST_COMPARED_FRAMES], self.larger[:_MOST_COMPARED_FRAMES]
        return np.array([ratio(*parts), np.log(self.apart + 1e-6)])


class SecondVoiceFinder:
    """The small network's layers, taught to give for each moment those odds and a voice vector."""

    def __init__(self, arrays: Arrays) -> None:
        self._network = SmallNetwork(arrays)

    def __call__(self, speech: Floats) -> Finding:
        banks = levelled(speech)[: len(speech) // BLOCK_FRAMES * BLOCK_FRAMES]
        count = -(-len(banks) // _PIECE_FRAMES)
        starts = _PIECE_FRAMES * np.linspace(0, count - 1, min(count, _MOST_PIECES), dtype=int)
        pieces, mean = [banks[at : at + _PIECE_FRAMES] for at in starts], banks.mean(axis=0)
        frames = np.concatenate([self._network.frames(piece - mean) for piece in pieces])
        pooled = frames.reshape(-1, BLOCK_FRAMES // 2, frames.shape[1]).mean(axis=1)
        blocks = self._network.output(pooled)
        minority, apart = split(_smoothed(blocks[:, 1:]))
        heard, smaller = np.concatenate(pieces), minority.repeat(BLOCK_FRAMES)
        return Finding(float(blocks[:, 0].mean()), heard[smaller], heard[~smaller], apart)


def _smoothed(vectors: Floats) -> Floats:
    reach = _SMOOTHED_BLOCKS // 2, (_SMOOTHED_BLOCKS - 1) // 2
    padded = np.pad(vectors, [reach, (0, 0)], "symmetric")
    means: Floats = sliding_window_view(padded, _SMOOTHED_BLOCKS, axis=0).mean(axis=2)
    return means


def split(vectors: Floats) -> tuple[Mask, float]:
    """The smaller group at the best cut across their main axis, and the variance between groups."""
    count, centred = len(vectors), vectors - vectors.mean(axis=0)
    order = np.argsort(np.linalg.svd(centred, full_matrices=False)[0][:, 0])
    least = max(1, round(_LEAST_SHARE * count))
    sizes = np.arange(least, count - least + 1)
    sums = np.cumsum(centred[order], axis=0)[sizes - 1]
    between = np.vecdot(sums, sums) / (sizes * (count - sizes))
    size = sizes[between.argmax()]
    return (np.argsort(order) < size) == (2 * size <= count), float(between.max())
