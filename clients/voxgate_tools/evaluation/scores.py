"""What a replay found for each trial, and the `--scores` file."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

import numpy as np

from voxgate_models.arrays import Floats, Ints, Mask
from voxgate_tools.evaluation import metrics
from voxgate_tools.evaluation.protocol import Protocol, Trials

OUTCOMES = ("undecided", "reject", "accept")
UNDECIDED, REJECT, ACCEPT = range(3)


@dataclass(frozen=True)
class Scores:
    """Arrays with one entry per trial. `raw` is NaN where the engine gave no score."""

    protocol: Protocol
    trials: Trials
    raw: Floats
    outcome: Ints
    seconds: Floats
    refused_models: Mapping[str, str]
    unscored_tests: Mapping[str, str]
    engine_seconds_per_test: float = 0.0

    @cached_property
    def scored(self) -> Mask:
        return np.isfinite(self.raw)

    @cached_property
    def score(self) -> Floats:
        """No trial is dropped: one without a score gets the lowest score of the run."""
        lowest = self.raw[self.scored].min() if self.scored.any() else 0.0
        return np.where(self.scored, self.raw, lowest)

    def curve(self, chosen: Mask | bool = True) -> metrics.Curve | None:
        """The trade-off among the chosen trials, if they hold both targets and impostors."""
        targets = self.score[chosen & self.trials.target]
        impostors = self.score[chosen & ~self.trials.target]
        return metrics.curve(targets, impostors) if len(targets) and len(impostors) else None

    def problems(self) -> list[tuple[str, str]]:
        """What got no score, and why."""
        return [(f"model {name}", why) for name, why in self.refused_models.items()] + [
            (f"test {name}", why) for name, why in self.unscored_tests.items()
        ]

    def write(self, path: Path) -> None:
        """One line per trial: `model test score outcome seconds`."""
        models = [_one_field(model.name) for model in self.protocol.models]
        tests = [_one_field(test.name) for test in self.protocol.tests]
        columns = self.trials.model, self.trials.test, self.score, self.outcome, self.seconds
        with path.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(
                f"{models[model]} {tests[test]} {score:.6f} {OUTCOMES[outcome]} {seconds:.2f}\n"
                for model, test, score, outcome, seconds in zip(*columns, strict=True)
            )


def _one_field(name: str) -> str:
    return re.sub(r"\s", lambda space: quote(space[0]), name)
