"""Listening for a second voice in some speech: behind the speaker, or in turns with them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxgate_models.acoustics import levelled
from voxgate_models.arrays import Arrays, Floats, Ints, Mask
from voxgate_models.backend import group_means
from voxgate_models.small_network import SmallNetwork

BLOCK_FRAMES = 20
# Long speech is sampled, which bounds the work.
_PIECE_FRAMES, _MOST_PIECES = 400, 12
_MOST_COMPARED_FRAMES = 800
_LEAST_COMPARED_BLOCKS = 6  # a lone word can sound like anyone
_SMOOTHED_BLOCKS = 4
_LEAST_SHARE = 0.15  # a voice with less of the speech leaves too little of itself in a voiceprint

# The log-likelihood ratio that some speech gets against a voiceprint of other speech.
type Ratio = Callable[[Floats, Floats], float]


@dataclass(frozen=True, eq=False)
class Finding:
    """The arrays have a row for each block that was heard."""

    behind: float  # the log odds that someone talks behind the speaker
    banks: Floats
    voices: Floats
    clips: Ints
    minority: Mask  # the smaller of the two parts that are least alike

    @property
    def apart(self) -> float:
        """The variance between the parts' voices."""
        gap = self.voices[self.minority].mean(axis=0) - self.voices[~self.minority].mean(axis=0)
        return float(self.minority.var() * gap @ gap)

    def partings(self) -> Iterator[Finding]:
        """This one, and the nearest that keeps clips whole, since speakers change between them."""
        yield self
        whole = group_means(self.minority[:, None].astype(float), self.clips)[:, 0] > 0.5
        least = min(_LEAST_COMPARED_BLOCKS, _LEAST_SHARE * len(whole))
        if least <= whole.sum() <= len(whole) - least and (whole != self.minority).any():
            yield replace(self, minority=whole)

    def signs_of_turns(self, ratio: Ratio) -> Floats:
        """Judged by a network that did not part them, so that its own quirks count for less."""
        parts = (np.vstack([*self.banks[blocks]]) for blocks in (self.minority, ~self.minority))
        smaller, larger = (part[:_MOST_COMPARED_FRAMES] for part in parts)
        return np.array([ratio(smaller, larger), np.log(self.apart + 1e-6)])


class SecondVoiceFinder:
    """The small network's layers, taught to give for each moment those odds and a voice vector."""

    def __init__(self, arrays: Arrays) -> None:
        self._network = SmallNetwork(arrays)

    def __call__(self, *clips: Floats) -> Finding:
        speech = levelled(np.concatenate(clips))
        speech = speech[: len(speech) // BLOCK_FRAMES * BLOCK_FRAMES]
        pieces = np.split(np.arange(len(speech)), range(_PIECE_FRAMES, len(speech), _PIECE_FRAMES))
        spread = np.linspace(0, len(pieces) - 1, min(len(pieces), _MOST_PIECES), dtype=int)
        pieces, centred = [pieces[n] for n in spread], speech - speech.mean(axis=0)
        frames: Floats = np.concatenate([self._network.frames(centred[piece]) for piece in pieces])
        pooled = frames.reshape(-1, BLOCK_FRAMES // 2, frames.shape[1]).mean(axis=1)
        outputs = self._network.output(pooled)
        heard, voices = np.concatenate(pieces).reshape(-1, BLOCK_FRAMES), _smoothed(outputs[:, 1:])
        owners = np.searchsorted(
            np.cumsum([*map(len, clips)]), heard[:, BLOCK_FRAMES // 2], "right"
        )
        return Finding(float(outputs[:, 0].mean()), speech[heard], voices, owners, split(voices))


def _smoothed(vectors: Floats) -> Floats:
    reach = _SMOOTHED_BLOCKS // 2, (_SMOOTHED_BLOCKS - 1) // 2
    padded = np.pad(vectors, [reach, (0, 0)], "symmetric")
    means: Floats = sliding_window_view(padded, _SMOOTHED_BLOCKS, axis=0).mean(axis=2)
    return means


def split(vectors: Floats) -> Mask:
    """The smaller group at the best cut across their main axis."""
    count, centred = len(vectors), vectors - vectors.mean(axis=0)
    order = np.argsort(np.linalg.svd(centred, full_matrices=False)[0][:, 0])
    least = max(1, round(_LEAST_SHARE * count))
    sizes = np.arange(least, count - least + 1)
    sums = np.cumsum(centred[order], axis=0)[sizes - 1]
    between = np.vecdot(sums, sums) / (sizes * (count - sizes))
    size = sizes[between.argmax()]
    minority: Mask = (np.argsort(order) < size) == (2 * size <= count)
    return minority
