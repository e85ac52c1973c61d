"""The two sets of cepstra that `lite` models, made from the 80 Kaldi bands of speech."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from voxgate_models.arrays import Floats
from voxgate_models.frames import cepstra


def _filled(banks: Floats, depth_nats: float) -> Floats:
    """Up to 7 kHz, with valleys filled to a depth under each frame's peak, as noise fills them."""
    peak = banks[:, 10:55].max(axis=1, keepdims=True)
    filled: Floats = np.logaddexp(banks[:, :76] - peak, -depth_nats)
    return filled


def fine(banks: Floats) -> Floats:
    """c3 to c56. They keep the pitch and the average spectrum, so they suit one microphone."""
    return cepstra(_filled(banks, 7), 3, 56)


def normalized(banks: Floats) -> Floats:
    """c1 to c20 and their slopes, standardized. They carry over to another day's recording."""
    filled = _filled(banks, 12)
    static = cepstra(np.logaddexp(filled[:, ::2], filled[:, 1::2]), 1, 20)
    static = (static - static.mean(axis=0)) / np.maximum(static.std(axis=0), 1e-3)
    padded = np.pad(static, ((2, 2), (0, 0)), "edge")
    return np.hstack([static, padded[4:] - padded[:-4]])


@dataclass(frozen=True)
class View:
    features: Callable[[Floats], Floats]
    frame_by_frame: bool  # if not, more speech changes the earlier frames too
    components: int
    site_directions: int


VIEWS = {
    "fine-gmm": View(fine, frame_by_frame=True, components=64, site_directions=20),
    "normalized-gmm": View(normalized, frame_by_frame=False, components=128, site_directions=10),
}
