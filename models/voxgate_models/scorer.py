"""What the pipeline asks of a scorer. `banks` is always speech only, [frames, bands]."""

import operator
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from voxgate_models.arrays import Arrays, Floats
from voxgate_models.calibration import Evidence


class Tally(Protocol):
    """One scorer's running state for one stream."""

    def evidence(self, banks: Floats, parts: Sequence[Arrays]) -> Evidence:
        """Compare all the speech so far with each part. Between calls, `banks` only grows."""


class Scorer(Protocol):
    @property
    def name(self) -> str:
        """The name of its part in a voiceprint."""

    @property
    def extractor(self) -> str:
        """Changes whenever parts made earlier could no longer be scored."""

    def enroll(self, banks: Floats, earlier: Arrays | None = None) -> Arrays:
        """A voiceprint part. With `earlier`, that part with this speech added."""

    def tally(self) -> Tally: ...

    def decoy(self, rng: np.random.Generator) -> Arrays:
        """A plausible part that belongs to no enrolled speaker."""


def stack(parts: Sequence[Arrays]) -> Arrays:
    """Parts as one, with a row for each."""
    return {name: np.array([part[name] for part in parts]) for name in parts[0]}


def same_parts(parts: Sequence[Arrays], others: Sequence[Arrays]) -> bool:
    return len(parts) == len(others) and all(map(operator.is_, parts, others))
