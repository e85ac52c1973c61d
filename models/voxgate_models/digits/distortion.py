"""Other voices, paces, rooms and microphones, imitated on filter banks, where it is cheap."""

from collections.abc import Sequence

import numpy as np
from scipy.signal import lfilter

from voxgate_models.arrays import FRAMES_PER_SECOND, Floats, Ints
from voxgate_models.digits.acoustics import BANKS
from voxgate_models.digits.lexicon import SILENCE
from voxgate_models.frames import NATS_PER_DB, log_energy

Random = np.random.Generator
_BANDS = np.arange(BANKS.bands)
_RIPPLES = np.cos(np.outer(np.arange(1, 9), _BANDS + 0.5) * np.pi / BANKS.bands)


def _curve(random: Random, depth: float) -> Floats:
    """A random smooth function of the band, [bands]."""
    curve: Floats = depth * random.normal(size=len(_RIPPLES)) / np.arange(1, 9) ** 0.8 @ _RIPPLES
    return curve


def _between(values: Floats, positions: Floats) -> Floats:
    """Rows of `values` at fractional `positions`."""
    positions = positions.clip(0, len(values) - 1)
    below, share = positions.astype(int), (positions % 1)[:, None]
    above = np.minimum(below + 1, len(values) - 1)
    mixed: Floats = (1 - share) * values[below] + share * values[above]
    return mixed


def _pause(banks: Floats, states: Ints, gaps: Ints, random: Random) -> tuple[Floats, Ints]:
    """Put silence at the word boundaries `gaps`, as when digits are said one by one."""
    quietest = np.argsort(log_energy(banks))[:5]
    hush = np.minimum(banks[quietest], banks.max() - random.uniform(35, 60) * NATS_PER_DB)
    at = np.repeat(gaps, random.geometric(1 / 12, len(gaps)) - 1)
    inserted = hush[random.integers(len(hush), size=len(at))]
    return np.insert(banks, at, inserted, axis=0), np.insert(states, at, SILENCE)


def _pace(banks: Floats, states: Ints, random: Random) -> tuple[Floats, Ints]:
    """Slow down or speed up, unevenly."""
    knots = np.arange(0, len(banks) + 8, 8)
    stretch = np.exp(random.uniform(-0.25, 0.55) + random.normal(0, 0.3, len(knots)))
    times = np.cumsum(8 * stretch) - 8 * stretch[0]
    positions = np.interp(np.arange(times[-1]), times, knots)
    positions = positions[positions <= len(banks) - 1]
    return _between(banks, positions), states[positions.round().astype(int)]


def _reverberate(power: Floats, random: Random) -> Floats:
    decay = 1e-6 ** (1 / (random.uniform(0.15, 0.9) * FRAMES_PER_SECOND))
    tail: Floats = lfilter([0, 1 - decay], [1, -decay], power, axis=0)
    wet = 10 ** random.uniform(-1.8, 0.2)
    echoing: Floats = power + wet * tail * np.exp(random.normal(0, 0.5, power.shape))
    return echoing


def _noise(frames: int, noises: Sequence[Floats], random: Random) -> Floats:
    """Band powers [frames, bands] that sum to 1 on average: a recorded noise, or a steady hiss."""
    if noises and random.random() < 0.5:
        clip = noises[int(random.integers(len(noises)))]
        banks = clip[(np.arange(frames) + random.integers(len(clip))) % len(clip)]
    else:
        # Narrow bands average few spectral bins, and so flutter more.
        banks = random.normal(size=(frames, BANKS.bands)) * np.linspace(0.8, 0.25, BANKS.bands)
    power: Floats = np.exp(banks - banks.max() + _curve(random, 1.5))
    return power / float(power.sum(axis=1).mean())


def _response(random: Random) -> Floats:
    """A microphone's log gain per band, often with the top or bottom cut off."""
    gain = _curve(random, random.uniform(0.2, 1.5))
    if random.random() < 0.4:
        gain -= random.uniform(2, 10) * (_BANDS - random.uniform(16, 19.5)).clip(0, 3)
    if random.random() < 0.3:
        gain -= random.uniform(0.5, 2.5) * (random.uniform(1, 4) - _BANDS).clip(0)
    return gain


def distort(
    banks: Floats, states: Ints, gaps: Ints, noises: Sequence[Floats], random: Random
) -> tuple[Floats, Ints]:
    """A random variant of `banks` [frames, bands], with the HMM state of each new frame."""
    banks, states = _pause(banks, states, gaps[random.random(len(gaps)) < random.random()], random)
    banks, states = _pace(banks, states, random)
    shift = random.normal(0, 0.55) * np.minimum((_BANDS + 2) / 10, 1) + _curve(random, 0.2)
    banks = _between(banks.T, _BANDS + shift).T
    # Voices differ in how sharp their formants are, and in how loud each sound is.
    level = banks.mean(axis=1, keepdims=True)
    swell = _between(random.normal(0, 0.6, (len(banks) // 10 + 2, 1)), np.arange(len(banks)) / 10)
    banks = level + swell + random.uniform(0.8, 1.15) * (banks - level)
    power = np.exp(banks - banks.max())
    if random.random() < 0.35:
        power = _reverberate(power, random)
    loudness = power.sum(axis=1).mean()
    power += loudness * 10 ** -random.uniform(0.5, 5) * _noise(len(power), noises, random)
    banks = np.log(power) + _response(random)
    if random.random() < 0.3:
        first = random.integers(BANKS.bands)
        masked = banks[:, first : first + random.integers(1, 5)]
        masked[:] = masked.mean() + (level - level.mean())
    return banks.astype(np.float32), states
