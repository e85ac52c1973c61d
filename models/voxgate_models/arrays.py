"""Names for the array types that the pipeline passes around."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Arrays: TypeAlias = Mapping[str, NDArray[Any]]

RATE_HZ = 16_000
STEP_SAMPLES = 160
FRAMES_PER_SECOND = RATE_HZ // STEP_SAMPLES


def unit(vectors: Floats) -> Floats:
    """Scaled to length one along the last axis."""
    scaled: Floats = vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-24)[..., None]
    return scaled
