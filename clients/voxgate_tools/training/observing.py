"""Running a system over development scenes, to get the trials that calibrate it."""

from collections.abc import Iterator, Sequence

import numpy as np

from voxgate_daemon.scoring.free_speech import FreeSpeechSystem
from voxgate_models.calibration import Evidence
from voxgate_models.calibration_fit import Observations
from voxgate_tools.training.scenes import Heard


def observe(
    system: FreeSpeechSystem,
    tests: Sequence[Heard],
    enrolled: Sequence[Heard],
    groups: Sequence[int],
) -> Iterator[Observations]:
    """Every test against every enrollment, at every look. `groups` has one entry an enrollment."""
    if not enrolled:
        return
    parts = [[scorer.enroll(each.banks) for each in enrolled] for scorer in system.scorers]
    for test in tests:
        tallies = [scorer.tally() for scorer in system.scorers]
        looks = [
            Evidence.joined(
                [t.evidence(test.banks[:frames], p) for t, p in zip(tallies, parts, strict=True)]
            )
            for frames in test.looks
        ]
        rows = len(enrolled) * len(looks)
        scores = np.stack([look.scores for look in looks], axis=1).reshape(rows, -1)
        conditions = np.stack([look.conditions for look in looks], axis=1).reshape(rows, -1)
        is_target = [each.voice is test.voice for each in enrolled]
        yield Observations(
            Evidence(scores, conditions),
            np.repeat(is_target, len(looks)),
            np.repeat(np.arange(len(enrolled)), len(looks)),
            np.repeat(groups, len(looks)),
        )
