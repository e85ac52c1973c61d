"""Simulated sites: a microphone, a room, a band limit and noise, drawn at random."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import signal

from voxgate_models.arrays import RATE_HZ, Floats
from voxgate_models.channel import add_noise, convolve

KINDS = ("microphone", "room", "noise", "noisy room", "telephone", "8 kHz")
AS_RECORDED = "as recorded"  # nothing simulated, on either side
# Kinds of site that are hard in the same way.
FAMILIES = {
    **dict.fromkeys(["clean", "microphone"], 0),
    **dict.fromkeys(["room", "noise", "noisy room"], 1),
    **dict.fromkeys(["telephone", "8 kHz"], 2),
    AS_RECORDED: 3,
}
_DAY_SWING_DB = 2.5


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


def pick[T](choices: Sequence[T], rng: np.random.Generator) -> T:
    return choices[int(rng.integers(len(choices)))]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_curve(rng: np.random.Generator, frequencies_hz: Floats, swing_db: float) -> Floats:
    """Gains that wander with frequency at every scale: a tilt, broad humps and narrow peaks."""
    place = np.log1p(frequencies_hz / 500) / np.log1p(RATE_HZ / 2 / 500)
    gains_db = np.zeros_like(place)
    for knots in (2, rng.integers(4, 12), rng.integers(15, 60)):
        heights = rng.normal(0, swing_db * rng.uniform(0.3, 1.2), knots)
        gains_db += np.interp(place, np.linspace(0, 1, knots), heights)
    gains: Floats = 10 ** (gains_db / 20)
    return gains


def colored_noise(rng: np.random.Generator, count: int) -> Floats:
    frequencies = np.fft.rfftfreq(count, 1 / RATE_HZ)
    # Hiss as often as rumble: it hides the top of a voice, and what is left is much alike.
    steepness = rng.choice([rng.uniform(-0.2, 0.2), rng.uniform(0.2, 1.1)])
    slope = (frequencies + 50) ** -steepness * random_curve(rng, frequencies, 3)
    return np.fft.irfft(np.fft.rfft(rng.normal(size=count)) * slope, count).astype(np.float32)


def _equalizer(rng: np.random.Generator, swing_db: float) -> Floats:
    frequencies = np.linspace(0, RATE_HZ / 2, 513)
    taps: Floats = signal.firwin2(
        511, frequencies, random_curve(rng, frequencies, swing_db), fs=RATE_HZ
    )
    return taps


def on_another_day(samples: Floats, rng: np.random.Generator) -> Floats:
    """Half the time, as if the speaker stood otherwise. Most corpora have just one sitting."""
    return convolve(samples, _equalizer(rng, _DAY_SWING_DB)) if rng.random() < 0.5 else samples


def _room(rng: np.random.Generator) -> Floats:
    """A direct path, a few early echoes, and a tail whose highs die first."""
    decay_seconds = log_uniform(rng, 0.2, 1.5)
    time = np.arange(int(decay_seconds * RATE_HZ)) / RATE_HZ
    hiss = rng.normal(size=len(time))
    lows = signal.sosfilt(signal.butter(1, rng.uniform(500, 3000), fs=RATE_HZ, output="sos"), hiss)
    envelope = 10 ** (-3 * time / decay_seconds)
    tail = lows * envelope + (hiss - lows) * envelope ** rng.uniform(1, 2)
    tail[rng.integers(30, 600, 10)] += rng.normal(0, 5, 10)
    tail[:30] = 0
    tail *= 10 ** (rng.uniform(-6, 20) / 20) / np.linalg.norm(tail)
    tail[0] = 1
    if rng.random() < 0.5:  # distance and soft walls take the treble
        tail = signal.sosfilt(
            signal.butter(1, rng.uniform(500, 4000), fs=RATE_HZ, output="sos"), tail
        )
    response: Floats = signal.fftconvolve(tail, _equalizer(rng, rng.uniform(2, 6)))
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
    snr_db = rng.uniform(4, 22) if "nois" in kind else rng.uniform(18, 40)
    if "room" in kind:
        response = _room(rng)
    elif kind == "microphone" or rng.random() < 0.4:
        recorded = microphones and rng.random() < 0.6
        response = pick(microphones, rng) if recorded else _equalizer(rng, 7)
    if "nois" in kind or rng.random() < 0.3:
        recorded = noises and rng.random() < 0.5
        noise = pick(noises, rng) if recorded else colored_noise(rng, 5 * RATE_HZ)
    if kind == "telephone":
        band = _band(rng, rng.uniform(150, 400), rng.uniform(3100, 3700))
    elif kind == "8 kHz":
        band = _band(rng, 0, rng.uniform(3600, 3950))
    elif rng.random() < 0.2:  # a codec's cut-off
        band = _band(rng, 0, rng.uniform(5000, 7800))
    return Site(kind, response, noise, snr_db, band)
