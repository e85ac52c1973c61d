"""A fixed signal whose embedding tells which weights a file holds, however it was exported."""

import numpy as np

from voxgate_models.arrays import Floats

BANDS = 80

# Whole pooling segments only: exports disagree about how to average a partial one.
_FRAMES = 400
_TOLERANCE = 0.01

# The start of CAM++'s embedding of the probe.
_CAMPPLUS = (
    -1.032, -0.216, 0.538, -1.345, -0.225, 0.055, -0.106, -0.397,
    0.089, 0.490, -0.660, 0.830, 0.503, 0.188, 0.449, 0.046,
    -0.199, -0.463, 0.297, 0.289, 1.562, -0.047, -0.800, 1.815,
)  # fmt: skip


def probe_banks() -> Floats:
    """Gliding ripples with about the spread of speech and no mean, [frames, 80]."""
    frame, band = np.ogrid[:_FRAMES, :BANDS]
    formants = np.sin(band / 4 + 2 * np.sin(frame / 11))
    harmonics = np.cos(band * (1.3 + 0.2 * np.sin(frame / 23)))
    syllables = np.sin(frame / 4)
    banks = 1.5 * formants + harmonics + 2 * syllables
    centred: Floats = (banks - banks.mean(axis=0)).astype(np.float32)
    return centred


def is_campplus(probe_embedding: Floats) -> bool:
    start = probe_embedding[: len(_CAMPPLUS)]
    return probe_embedding.shape == (192,) and np.allclose(start, _CAMPPLUS, atol=_TOLERANCE)
