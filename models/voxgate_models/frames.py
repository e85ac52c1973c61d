"""Log mel filter banks and cepstra, computed the way Kaldi does."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import numpy as np
from scipy.fft import dct, rfft

from voxgate_models.arrays import RATE_HZ, STEP_SAMPLES, Floats

FFT_SAMPLES = 512
# Far below Kaldi's floor, so that a quiet recording has the same banks as a loud one, shifted.
SILENT_POWER = 1e-20
NATS_PER_DB = float(np.log(10) / 10)


def _mel(frequency_hz: Floats) -> Floats:
    return 1127 * np.log1p(frequency_hz / 700)


@dataclass(frozen=True)
class FilterBank:
    """Triangular mel filters over windows that start every 10 ms."""

    bands: int
    window_samples: int
    window: Literal["povey", "hamming"] = "hamming"
    low_hz: float = 20
    high_hz: float = RATE_HZ / 2
    preemphasis: float = 0.97

    @cached_property
    def _taper(self) -> Floats:
        size = self.window_samples
        taper = np.hanning(size) ** 0.85 if self.window == "povey" else np.hamming(size)
        return taper.astype(np.float32)

    @cached_property
    def _filters(self) -> Floats:
        low, high = _mel(np.array([self.low_hz, self.high_hz]))
        centers, spacing = np.linspace(low, high, self.bands + 2, retstep=True)
        bins = _mel(np.fft.rfftfreq(FFT_SAMPLES, 1 / RATE_HZ))
        triangles: Floats = 1 - np.abs(bins[:, None] - centers[1:-1]) / spacing
        return triangles.clip(min=0).astype(np.float32)

    def frame_count(self, sample_count: int) -> int:
        return max(0, (sample_count - self.window_samples) // STEP_SAMPLES + 1)

    def within(self, samples: Floats, frames: slice) -> Floats:
        """The banks of only those frames."""
        end = (frames.stop - 1) * STEP_SAMPLES + self.window_samples
        return self(samples[frames.start * STEP_SAMPLES : end])

    def __call__(self, samples: Floats) -> Floats:
        """Log energies [frames, bands] of every whole window in 16 kHz `samples`."""
        samples = np.ascontiguousarray(samples, np.float32)
        count, size = self.frame_count(len(samples)), self.window_samples
        if not count:
            return np.empty((0, self.bands), np.float32)
        shape, strides = (count, size), (STEP_SAMPLES * samples.itemsize, samples.itemsize)
        windows = np.ndarray(shape, np.float32, samples, strides=strides)
        # Pre-emphasis is linear, so it runs once over the signal instead of once per window.
        emphasized = np.empty_like(samples)
        emphasized[0] = 0
        np.subtract(samples[1:], self.preemphasis * samples[:-1], out=emphasized[1:])
        leak = 1 - self.preemphasis
        offset = windows.sum(axis=1, keepdims=True) * (leak / size)
        padded = np.zeros((count, FFT_SAMPLES), np.float32)
        body = padded[:, :size]
        np.subtract(np.ndarray(shape, np.float32, emphasized, strides=strides), offset, out=body)
        body[:, :1] = leak * windows[:, :1] - offset
        body *= self._taper
        power = np.square(np.abs(rfft(padded)))
        banks: Floats = np.log(np.maximum(power @ self._filters, SILENT_POWER))
        return banks


KALDI_BANKS = FilterBank(bands=80, window_samples=400, window="povey")


@cache
def _cosines(bands: int) -> Floats:
    basis: Floats = dct(np.eye(bands, dtype=np.float32), norm="ortho")
    return basis


def cepstra(banks: Floats, first: int, last: int) -> Floats:
    """Coefficients c_first to c_last, [frames, last - first + 1], of `banks` [frames, bands]."""
    chosen: Floats = banks @ _cosines(banks.shape[1])[:, first : last + 1]
    return chosen


def log_energy(banks: Floats) -> Floats:
    """The log of each frame's summed band energies, [frames]."""
    energy: Floats = np.log(np.exp(banks).sum(axis=1))
    return energy
