"""How well each frame fits each HMM state: a small perceptron on the frames around it."""

from collections.abc import Sequence

import numpy as np

from voxgate_models.arrays import FRAMES_PER_SECOND, Arrays, Floats, Ints
from voxgate_models.frames import NATS_PER_DB, FilterBank, log_energy
from voxgate_models.network.perceptron import Perceptron

BANKS = FilterBank(bands=24, window_samples=410)  # the paper's 25.6 ms Hamming window
CONTEXT = np.array([-24, -19, -15, -12, -9, -7, -5, -3, -2, -1, 0, 1, 2, 3, 5, 7, 10])
PAST, AHEAD = -int(CONTEXT[0]), int(CONTEXT[-1])
# Whatever lies this far below the loudest frame counts as silence, digital or not.
FLOOR = -60 * NATS_PER_DB
_PEAK_DECAY = 3 * NATS_PER_DB / FRAMES_PER_SECOND


def running_peak(banks: Floats, earlier: float = -np.inf) -> Floats:
    """The energy of the loudest recent frame, [frames]. It fades, so a bang is soon forgotten."""
    fade = _PEAK_DECAY * np.arange(1, len(banks) + 1, dtype=np.float32)
    peaks: Floats = np.maximum.accumulate(np.maximum(log_energy(banks) + fade, earlier)) - fade
    return peaks


def windows(banks: Floats, peaks: Floats, frames: Ints) -> Floats:
    """The perceptron's input at `frames`, [frames, context * bands]. It ignores gain."""
    relative: Floats = banks.take(frames[:, None] + CONTEXT, axis=0, mode="clip")
    relative -= peaks.take(frames + AHEAD, mode="clip")[:, None, None]
    np.maximum(relative, FLOOR, out=relative)
    return relative.reshape(len(frames), len(CONTEXT) * BANKS.bands)


class AcousticModel:
    """With no hidden layer, this is a Gaussian per state with one shared covariance."""

    def __init__(self, layers: Sequence[tuple[Floats, Floats]], log_priors: Floats) -> None:
        self.layers = layers  # weights and biases
        self.log_priors = log_priors  # [states]
        weights, biases = layers[-1]
        self._perceptron = Perceptron([*layers[:-1], (weights, biases - log_priors)])

    def __call__(self, inputs: Floats) -> Floats:
        """Log likelihoods [frames, states], each frame's best being 0."""
        likelihoods = self._perceptron(inputs)
        likelihoods -= likelihoods.max(axis=1, keepdims=True)
        return likelihoods

    def likelihoods(self, banks: Floats) -> Floats:
        return self(windows(banks, running_peak(banks), np.arange(len(banks))))

    def to_arrays(self) -> Arrays:
        arrays = {"log_priors": self.log_priors}
        for depth, (weights, biases) in enumerate(self.layers):
            arrays |= {f"weights{depth}": weights.astype(np.float16), f"biases{depth}": biases}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> AcousticModel:
        depths = range(sum(name.startswith("weights") for name in arrays))
        layers = [(arrays[f"weights{d}"].astype(np.float32), arrays[f"biases{d}"]) for d in depths]
        return cls(layers, arrays["log_priors"])
