"""What the pipeline asks of a scorer. `banks` is always speech only, [frames, bands]."""

import operator
from collections.abc import Callable, Sequence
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
    return len(parts) == len(others) and all(map(operator.is_, parts, others, strict=True))


class SidedTally[Side]:
    """For scorers that describe a test just as they do an enrollment, and compare the two."""

    def __init__(
        self,
        describe: Callable[[Floats], Arrays],
        side: Callable[[Arrays], Side],
        compare: Callable[[Side, Side], Evidence],
    ) -> None:
        self._describe, self._side, self._compare = describe, side, compare
        self._heard: tuple[int, Arrays] = (0, {})
        self._enrolled: tuple[Sequence[Arrays], Side] | None = None

    def heard(self, banks: Floats) -> Arrays:
        """All the speech so far, as a part."""
        if self._heard[0] != len(banks):
            self.remember(banks, self._describe(banks))
        return self._heard[1]

    def remember(self, banks: Floats, part: Arrays) -> None:
        """Spares the work of describing speech that has been enrolled already."""
        self._heard = len(banks), part

    def evidence(self, banks: Floats, parts: Sequence[Arrays]) -> Evidence:
        if not self._enrolled or not same_parts(parts, self._enrolled[0]):
            self._enrolled = parts, self._side(stack(parts))
        return self._compare(self._side(stack([self.heard(banks)])), self._enrolled[1])
