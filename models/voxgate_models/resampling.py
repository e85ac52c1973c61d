"""A stream of samples at any rate, handed on at 16 kHz in blocks of whole frames."""

import numpy as np
import soxr

from voxgate_models.arrays import RATE_HZ, STEP_SAMPLES, Floats

LOWEST_RATE_HZ = 8_000
HIGHEST_RATE_HZ = 192_000


class SampleQueue:
    """Holds audio until a block is asked for, so that no result depends on how it was chunked."""

    def __init__(self, rate_hz: int, window_samples: int) -> None:
        self._resampler = None if rate_hz == RATE_HZ else soxr.ResampleStream(rate_hz, RATE_HZ, 1)
        self._overlap = window_samples - STEP_SAMPLES
        self._chunks: list[Floats] = []
        self._count = 0

    @property
    def frames(self) -> int:
        """How many whole frames are waiting."""
        return max(0, (self._count - self._overlap) // STEP_SAMPLES)

    @property
    def held_frames(self) -> int:
        """About how many more frames are inside the resampler."""
        return 0 if self._resampler is None else int(self._resampler.delay()) // STEP_SAMPLES + 1

    def push(self, samples: Floats, *, last: bool = False) -> None:
        samples = np.array(samples, np.float32)
        if self._resampler is not None:
            samples = self._resampler.resample_chunk(samples, last=last)
        self._chunks.append(samples)
        self._count += len(samples)

    def flush(self) -> None:
        """The audio has ended: take in what the resampler still holds."""
        self.push(np.empty(0, np.float32), last=True)

    def take(self, frames: int) -> Floats:
        """The samples under the next `frames` windows. The overlap stays for the next block."""
        samples = self._chunks[0] if len(self._chunks) == 1 else np.concatenate(self._chunks)
        step = frames * STEP_SAMPLES
        rest = samples[step:]
        # A view of a short remainder would keep the whole chunk in memory.
        self._chunks = [rest.copy() if len(rest) < step else rest]
        self._count = len(rest)
        return samples[: step + self._overlap]
