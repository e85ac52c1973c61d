"""What a microphone, a room and its noise do to speech."""

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from voxgate_models.arrays import Floats


def rms(samples: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64)))) if samples.size else 0.0


def convolve(samples: Floats, impulse_response: Floats) -> Floats:
    """Filter `samples`, keeping their length and RMS."""
    size = next_fast_len(len(samples) + len(impulse_response), real=True)
    filtered: Floats = irfft(rfft(samples, size) * rfft(impulse_response, size), size)[
        : len(samples)
    ]
    return (filtered * (rms(samples) / max(rms(filtered), 1e-12))).astype(np.float32)


def add_noise(samples: Floats, noise: Floats, snr_db: float, start: int = 0) -> Floats:
    """Add `noise`, looped from sample `start`, `snr_db` below the RMS of `samples`."""
    looped = np.resize(np.roll(noise, -start), len(samples))
    gain = rms(samples) / max(rms(looped), 1e-12) * 10 ** (-snr_db / 20)
    noisy: Floats = samples + gain * looped
    return noisy.astype(np.float32)
