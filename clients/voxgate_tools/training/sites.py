"""Simulated sites: a microphone, a room, a band limit and noise, drawn at random."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy import signal

from voxgate_models.arrays import RATE_HZ, Floats
from voxgate_models.channel import add_noise, convolve

T = TypeVar("T")
KINDS = ("microphone", "room", "noise", "noisy room", "telephone", "8 kHz")


@dataclass(frozen=True, eq=False)
class Site:
    kind: str = "clean"
    response: Floats | None = None
    noise: Floats | None = None
    snr_db: float = 0
    band: Floats | None = None

    def record(self, samples: Floats, rng: np.random.Generator) -> Floats:
        if self.response is not None:
            samples = convolve(samples, self.response)
        if self.noise is not None:
            samples = add_noise(
                samples, self.noise, self.snr_db, rng.integers(len(self.noise)).item()
            )
        return samples if self.band is None else convolve(samples, self.band)


def pick(choices: Sequence[T], rng: np.random.Generator) -> T:
    return choices[int(rng.integers(len(choices)))]


def random_curve(rng: np.random.Generator, frequencies_hz: Floats, swing_db: float) -> Floats:
    """Gains that wander smoothly with frequency, about a random tilt."""
    knots = int(rng.integers(4, 14))
    gains_db = rng.normal(0, swing_db, knots) + np.linspace(-1, 1, knots) * rng.normal(0, swing_db)
    place = np.log1p(frequencies_hz / 150) / np.log1p(RATE_HZ / 2 / 150)
    gains: Floats = 10 ** (np.interp(place, np.linspace(0, 1, knots), gains_db) / 20)
    return gains


def colored_noise(rng: np.random.Generator, count: int) -> Floats:
    frequencies = np.fft.rfftfreq(count, 1 / RATE_HZ)
    slope = (frequencies + 50) ** -rng.uniform(0, 1.1) * random_curve(rng, frequencies, 4)
    return np.fft.irfft(np.fft.rfft(rng.normal(size=count)) * slope, count).astype(np.float32)


def _equalizer(rng: np.random.Generator, swing_db: float) -> Floats:
    frequencies = np.linspace(0, RATE_HZ / 2, 129)
    taps: Floats = signal.firwin2(
        255, frequencies, random_curve(rng, frequencies, swing_db), fs=RATE_HZ
    )
    return taps


def _room(rng: np.random.Generator) -> Floats:
    """A direct path, a few early echoes, and a tail whose highs die first."""
    decay_seconds = rng.uniform(0.2, 1.0)
    time = np.arange(int(decay_seconds * RATE_HZ)) / RATE_HZ
    hiss = rng.normal(size=len(time))
    lows = signal.sosfilt(signal.butter(1, rng.uniform(500, 3000), fs=RATE_HZ, output="sos"), hiss)
    envelope = 10 ** (-3 * time / decay_seconds)
    tail = lows * envelope + (hiss - lows) * envelope ** rng.uniform(1, 2)
    tail[rng.integers(30, 600, 10)] += rng.normal(0, 5, 10)
    tail[:30] = 0
    tail *= 10 ** (rng.uniform(-8, 12) / 20) / np.linalg.norm(tail)
    tail[0] = 1
    response: Floats = signal.fftconvolve(tail, _equalizer(rng, 3))
    return response


def _band(rng: np.random.Generator, low_hz: float, high_hz: float) -> Floats:
    window = ("kaiser", rng.uniform(3, 10))
    edges = [low_hz, high_hz] if low_hz else high_hz
    taps: Floats = signal.firwin(
        2 * int(rng.integers(50, 200)) + 1, edges, window=window, pass_zero=not low_hz, fs=RATE_HZ
    )
    return taps


def draw_site(
    rng: np.random.Generator, kind: str, microphones: Sequence[Floats], noises: Sequence[Floats]
) -> Site:
    """A site of one of the `KINDS`, from recorded microphones and noises and simulated ones."""
    response = noise = band = None
    snr_db = rng.uniform(3, 20) if "nois" in kind else rng.uniform(18, 40)
    if "room" in kind:
        response = _room(rng)
    elif kind == "microphone" or rng.random() < 0.4:
        recorded = microphones and rng.random() < 0.6
        response = pick(microphones, rng) if recorded else _equalizer(rng, 7)
    if "nois" in kind or rng.random() < 0.3:
        recorded = noises and rng.random() < 0.65
        noise = pick(noises, rng) if recorded else colored_noise(rng, 5 * RATE_HZ)
    if kind == "telephone":
        band = _band(rng, rng.uniform(150, 400), rng.uniform(3100, 3700))
    elif kind == "8 kHz":
        band = _band(rng, 0, rng.uniform(3600, 3950))
    elif rng.random() < 0.2:  # a codec's cut-off
        band = _band(rng, 0, rng.uniform(5000, 7800))
    return Site(kind, response, noise, snr_db, band)
