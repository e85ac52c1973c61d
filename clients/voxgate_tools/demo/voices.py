"""The demo's three synthetic speakers. `synthetic/synthesize.py` makes their clips."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import soxr

from voxgate_tools.audio import Samples, read_audio

FOLDER = Path(__file__).parent / "synthetic"
RATE_HZ = 16_000
DIGIT_TAKES = 4
DIGIT_SLOT_SECONDS = 1.0
_PAUSE_SECONDS = 0.1


@dataclass(frozen=True)
class Voice:
    name: str

    @property
    def enrollment_files(self) -> list[Path]:
        return [FOLDER / f"{self.name}-enroll-{number}.opus" for number in (1, 2)]

    @property
    def test_file(self) -> Path:
        return FOLDER / f"{self.name}-test.opus"

    @property
    def digits_file(self) -> Path:
        """Zero to nine, `DIGIT_TAKES` times over, each at the start of its own slot."""
        return FOLDER / f"{self.name}-digits.opus"

    def enrollment(self) -> list[Samples]:
        return [_read(path) for path in self.enrollment_files]

    def test(self) -> Samples:
        return _read(self.test_file)

    def say(self, digits: Sequence[str], take: int = DIGIT_TAKES - 1) -> Samples:
        """The digits "0" to "9", spliced. Enroll with the other takes, so that a test is new."""
        pause = self._digits[take, 0, -round(_PAUSE_SECONDS * RATE_HZ) :]
        spoken = [self._digits[take, int(digit)] for digit in digits]
        return np.concatenate([pause] * 3 + spoken + [pause] * 3)

    @cached_property
    def _digits(self) -> Samples:
        shape = (DIGIT_TAKES, 10, round(DIGIT_SLOT_SECONDS * RATE_HZ))
        return _read(self.digits_file)[: np.prod(shape)].reshape(shape)


ADA, BEN, CLEO = Voice("ada"), Voice("ben"), Voice("cleo")


def _read(path: Path) -> Samples:
    samples: Samples = soxr.resample(*read_audio(path), RATE_HZ)
    return samples
