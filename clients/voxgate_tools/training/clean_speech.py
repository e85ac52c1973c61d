"""The recordings that the mixtures may decide on: as wide and as clear as unaltered speech.

Through a narrow band or a shared noise, strangers can fit a speaker's mixture better than the
speaker's own clean speech does, by an amount that no calibration foresees.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from voxgate_models import acoustics
from voxgate_models.arrays import Floats
from voxgate_models.calibration import Calibration
from voxgate_models.calibration_fit import Observations, fit_perceptron, fit_thresholds
from voxgate_models.scorer import stack
from voxgate_tools.training.scenes import PLAIN_KINDS, Heard, Scene

_SHARE_TURNED_AWAY = 0.03
_NO_FLOOR = -1e9


def _conditions(heard: Heard) -> Floats:
    described = stack([acoustics.describe(acoustics.levelled(heard.banks))])
    row: Floats = acoustics.conditions(described["frames"], described["profile"])[0]
    return row


@dataclass(frozen=True, eq=False)
class CleanSpeech:
    lowest: Floats  # of each of `acoustics.conditions`

    @classmethod
    def of(cls, scenes: Sequence[Scene]) -> "CleanSpeech":
        tests = [each for scene in scenes if scene.kind in PLAIN_KINDS for each in scene.tests]
        lowest = np.quantile([_conditions(each) for each in tests], _SHARE_TURNED_AWAY, axis=0)
        lowest[0] = _NO_FLOOR  # any length will do
        return cls(lowest)

    def holds(self, heard: Heard) -> bool:
        return bool((_conditions(heard) >= self.lowest).all())

    def calibration(self, seen: Observations, seed: int) -> Calibration:
        # The acoustics scorer's columns: the test's, the enrollment's, and their differences.
        floors = np.concatenate([self.lowest, self.lowest, np.zeros(len(self.lowest) - 1)])
        # Too few trials are clean enough to set a rate by corpus and family of sites as well.
        by_sharing = replace(seen, group=seen.group % 2)
        return fit_thresholds(fit_perceptron(seen, floors, seed), by_sharing)
