"""Names for the array types that the pipeline passes around."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Mask = NDArray[np.bool_]
type Arrays = Mapping[str, NDArray[Any]]

RATE_HZ = 16_000
STEP_SAMPLES = 160
FRAMES_PER_SECOND = RATE_HZ // STEP_SAMPLES


def unit(vectors: Floats) -> Floats:
    """Scaled to length one along the last axis."""
    scaled: Floats = vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-24)[..., None]
    return scaled
