"""The two sets of cepstra that the mixtures model, made from the 80 Kaldi bands of speech."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from voxgate_models.arrays import Floats
from voxgate_models.frames import cepstra


def _filled_powers(banks: Floats, depth_nats: float) -> Floats:
    """Up to 7 kHz, with valleys filled to a depth under each frame's peak, as noise fills them."""
    peak = banks[:, 10:55].max(axis=1, keepdims=True)
    powers: Floats = np.exp(banks[:, :76] - peak) + np.float32(np.exp(-depth_nats))
    return powers


def fine(banks: Floats, stride: int = 1) -> Floats:
    """c3 to c56. They keep the pitch and the average spectrum, so they suit one microphone."""
    return cepstra(np.log(_filled_powers(banks[::stride], 7)), 3, 56)


def normalized(banks: Floats, stride: int = 1) -> Floats:
    """c1 to c20 and their slopes, standardized. They carry over to another day's recording."""
    powers, reach = _filled_powers(banks[::stride], 12), 2 // stride
    static = cepstra(np.log(powers[:, ::2] + powers[:, 1::2]), 1, 20)
    static -= static.mean(axis=0)
    static /= np.sqrt(np.square(static).mean(axis=0) + 1e-6)
    padded = np.vstack([static[[0] * reach], static, static[[-1] * reach]])
    return np.hstack([static, padded[2 * reach :] - padded[: -2 * reach]])


@dataclass(frozen=True)
class View:
    features: Callable[[Floats, int], Floats]  # of every frame, or with 2 of every other
    components: int


VIEWS = {"fine": View(fine, components=64), "normalized": View(normalized, components=128)}
