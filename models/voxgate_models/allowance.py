"""How much of a likeness may be owed to distortion.

A network hears a codec, a whisper or a wrong speed as part of the voice. So strangers who share
one sound alike, by more than a fusion that was fitted on rooms and lines allows for.
"""

from dataclasses import dataclass, replace

import numpy as np

from voxgate_models.arrays import Arrays, Floats, unit

_MOST_FRAMES = 800  # longer speech is embedded in pieces, and looks no different


def descriptors(recordings: Arrays) -> Floats:
    """From rows of `embedding`, `profile` and `frames`: all that a voiceprint keeps of them."""
    embeddings = recordings["embedding"]
    sizes = np.log([np.vecdot(embeddings, embeddings), recordings["frames"].clip(max=_MOST_FRAMES)])
    return np.hstack([unit(embeddings), recordings["profile"], sizes.T])


@dataclass(frozen=True, eq=False)
class Allowance:
    """A perceptron with one hidden layer."""

    hidden_weights: Floats  # [descriptors, units]
    hidden_biases: Floats
    weights: Floats  # [units]
    bias: Floats

    def __call__(self, recordings: Arrays) -> Floats:
        """Nats for each recording: 0 for most, and more the worse its distortion."""
        hidden = np.maximum(descriptors(recordings) @ self.hidden_weights + self.hidden_biases, 0)
        nats: Floats = np.maximum(hidden @ self.weights + self.bias, 0)
        return nats

    def lowered(self, nats: float) -> Allowance:
        return replace(self, bias=self.bias - nats)


def shared(test: Floats, enrolled: Floats) -> Floats:
    """Distortion on one side alone makes nobody alike."""
    return np.minimum(test, enrolled)
