"""A protocol's speakers and tests, decoded ahead so that no measurement pays for it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from voxgate_models.arrays import RATE_HZ, Floats
from voxgate_tools.evaluation.protocol import read_protocol

CHUNK_SAMPLES = RATE_HZ // 10


@dataclass(frozen=True, eq=False)
class Clip:
    samples: Floats
    words: tuple[str, ...]

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE_HZ

    @cached_property
    def chunks(self) -> list[np.ndarray]:
        """100 ms of 16-bit samples at a time, as a microphone gives them."""
        pcm = (self.samples * 32767).round().astype("<i2")
        return np.split(pcm, range(CHUNK_SAMPLES, len(pcm), CHUNK_SAMPLES))


@dataclass(frozen=True, eq=False)
class Claim:
    test: str
    speaker: str
    clip: Clip


@dataclass(frozen=True, eq=False)
class Workload:
    enrollments: dict[str, list[Clip]]
    true_claims: list[Claim]
    false_claims: list[Claim]

    def leave_out(self, speaker: str) -> None:
        del self.enrollments[speaker]
        for index in reversed(range(len(self.true_claims))):
            if speaker in (self.true_claims[index].speaker, self.false_claims[index].speaker):
                del self.true_claims[index], self.false_claims[index]


def read_workload(folder: Path, speakers: int | None, tests_each: int | None) -> Workload:
    """A seeded sample of the protocol; None takes all. Each test also claims someone else."""
    protocol, rng = read_protocol(folder), np.random.default_rng(0)

    def sample(items, count):
        return [items[index] for index in rng.permutation(len(items))[:count]]

    def clip(speech):
        return Clip(protocol.audio(speech), speech.words)

    enrollments, claims = {}, []
    for model in sample(protocol.models, speakers):
        enrollments[model.name] = [clip(speech) for speech in model.clips]
        own = [test for test in protocol.tests if test.speaker == model.speaker]
        claims += [Claim(t.name, model.name, clip(t.speech)) for t in sample(own, tests_each)]

    def falsified(claim):
        others = [name for name in enrollments if name != claim.speaker]
        return replace(claim, test=f"{claim.test}-false", speaker=sample(others, 1)[0])

    claims = sample(claims, None)
    return Workload(enrollments, claims, [falsified(claim) for claim in claims])
