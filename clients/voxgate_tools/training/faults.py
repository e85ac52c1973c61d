"""Rare ways to spoil a voice. Each is drawn over a wide range, and with so many kinds the
allowance learns what they have in common, which carries over to faults that are not here.
"""

from functools import partial

import numpy as np
from scipy import ndimage, signal
from scipy.fft import next_fast_len

from voxgate_models.arrays import RATE_HZ, Floats
from voxgate_models.channel import add_noise, convolve
from voxgate_tools.training.distortions import DistortingSite, Random
from voxgate_tools.training.effects import (
    LEVEL,
    Effect,
    Spectra,
    at_usual_level,
    on_spectra,
    through_filter,
)
from voxgate_tools.training.material import Material
from voxgate_tools.training.sites import log_uniform, pick


def _wave(samples: Floats, hertz: float) -> Floats:
    return np.sin(2 * np.pi * hertz / RATE_HZ * np.arange(len(samples)))


def _outline(spectra: Spectra, cepstra: int, power: float) -> Floats:
    """The magnitudes without their harmonics. The higher the power, the more the peaks count."""
    lags = np.fft.irfft(abs(spectra) ** power, axis=0)
    place = np.minimum(np.arange(len(lags)), np.arange(len(lags), 0, -1))
    smooth = np.fft.rfft(lags * np.exp(-((place / cepstra) ** 2))[:, None], axis=0).real
    outline: Floats = (abs(smooth) + 1e-30) ** (1 / power)
    return outline


def _vocoder(rng: Random) -> Effect:
    """A buzz or a breath in place of the voice, as from an electrolarynx or a radio's codec."""
    size, cepstra, power = (
        pick([256, 400, 512], rng),
        int(rng.integers(20, 60)),
        rng.uniform(0.3, 2),
    )
    pitch_hz, glide = log_uniform(rng, 60, 280), pick([0, rng.uniform(0, 0.2)], rng)
    breath = pick([0, 1, rng.uniform(0, 0.6)], rng)

    def vocoded(samples: Floats, spectra: Spectra) -> Spectra:
        cycles = np.cumsum(pitch_hz / RATE_HZ * (1 + glide * _wave(samples, 0.7)))
        pulses = np.diff(np.floor(cycles), prepend=0) * np.sqrt(RATE_HZ / pitch_hz)
        source = (1 - breath) * pulses + breath * rng.normal(size=len(samples))
        excited: Spectra = _outline(spectra, cepstra, power) * signal.stft(source, nperseg=size)[2]
        return excited

    return on_spectra(size, vocoded)


def _moved_formants(rng: Random) -> Effect:
    """A voice changer, or a diver's helium."""
    stretch = np.exp(pick([-1, 1], rng) * rng.uniform(0.1, 0.45))

    def moved(samples: Floats, spectra: Spectra) -> Spectra:
        outline, bins = _outline(spectra, 40, 0.5), np.arange(len(spectra))
        wanted = outline[(bins / stretch).astype(int).clip(max=bins[-1])]
        reshaped: Spectra = spectra * (wanted / outline).clip(max=30)
        return reshaped

    return on_spectra(512, moved)


def _lost_phases(rng: Random) -> Effect:
    """What a phase vocoder or a synthesizer does at its worst."""
    size, jitter = int(log_uniform(rng, 64, 1024)) * 2, rng.uniform(0.7, 3)
    kept, power = pick([0, 1, 1], rng), pick([1, log_uniform(rng, 0.5, 1.8)], rng)

    def rephased(samples: Floats, spectra: Spectra) -> Spectra:
        centred = np.pi * np.arange(len(spectra))[:, None]
        phases = np.angle(spectra) + rng.normal(0, jitter, spectra.shape) if kept else centred
        return abs(spectra) ** power * np.exp(1j * phases)

    return on_spectra(size, rephased)


def _modulation(rng: Random) -> Effect:
    """A poor power supply, a fan, or a ring modulator."""
    hertz, offset = log_uniform(rng, 4, 400), pick([0, rng.uniform(0, 1.5)], rng)
    return lambda samples: samples * (offset + _wave(samples, hertz))


def _mistuning(rng: Random) -> Effect:
    """Every frequency is off by the same amount, as on a single-sideband radio."""
    turn = pick([-2j, 2j], rng) * np.pi * log_uniform(rng, 15, 400) / RATE_HZ

    def shifted(samples: Floats) -> Floats:
        analytic = signal.hilbert(samples, next_fast_len(len(samples)))[: len(samples)]
        real: Floats = (analytic * np.exp(turn * np.arange(len(samples)))).real
        return real

    return shifted


def _flutter(rng: Random) -> Effect:
    """An unsteady clock."""
    hertz = log_uniform(rng, 2, 100)
    swing = log_uniform(rng, 0.02, 0.25) * RATE_HZ / (2 * np.pi * hertz)

    def fluttering(samples: Floats) -> Floats:
        times = np.arange(len(samples))
        read: Floats = np.interp(times + swing * _wave(samples, hertz), times, samples)
        return read

    return fluttering


def _bent_wave(rng: Random) -> Effect:
    """An amplifier or a converter with the wrong bias: it rectifies, folds or has a dead zone."""
    knots = LEVEL * np.array([-20, -2, -0.5, 0, 0.5, 2, 20]) * log_uniform(rng, 0.3, 1.5)
    slopes = rng.choice([0, 0.3, 1, 1, -0.5], 6)
    slopes[rng.integers(3, 5)] = 1
    heights = np.cumsum([0, *slopes * np.diff(knots)])
    return lambda samples: np.interp(samples, knots, heights - heights[3])


def _coarse_samples(rng: Random) -> Effect:
    """Too few samples, with no filter on either side, and at times too few bits."""
    hold, step = log_uniform(rng, 1.1, 4.5), LEVEL * pick([1e-3, log_uniform(rng, 0.05, 1)], rng)

    def coarse(samples: Floats) -> Floats:
        held = samples[(np.arange(len(samples)) // hold * hold).astype(int)]
        rounded: Floats = np.round(held / step) * step
        return rounded

    return coarse


def _dynamics(rng: Random) -> Effect:
    """A noise gate or a compressor, on the whole signal or band by band."""
    spread = pick([3, 15, 500], rng), log_uniform(rng, 0.3, 6)
    power, knee = pick([-0.45, -0.3, 0.5, 1, 4], rng), log_uniform(rng, 0.02, 0.4)

    def ridden(samples: Floats, spectra: Spectra) -> Spectra:
        energy = ndimage.uniform_filter1d(abs(spectra) ** 2, spread[0], axis=0)
        energy = ndimage.gaussian_filter1d(energy, spread[1], axis=1)
        share = energy / (knee * energy.mean(axis=1, keepdims=True) + 1e-30)
        gained: Spectra = spectra * (share.clip(0, 1) if power > 0 else share.clip(0.01)) ** power
        return gained

    return on_spectra(256, ridden)


def _slipped_buffers(rng: Random) -> Effect:
    """Blocks that are skipped or played twice."""
    size, share = int(log_uniform(rng, 32, 1024)), rng.uniform(0.08, 0.4)
    steps = pick([(0,), (2,), (0, 2)], rng)

    def slipped(samples: Floats) -> Floats:
        blocks = samples[: len(samples) // size * size].reshape(-1, size)
        slips = rng.random(len(blocks)) < share
        order = np.cumsum(np.where(slips, rng.choice(steps, len(blocks)), 1))
        played: Floats = blocks[order[order < len(blocks)]]
        return played.ravel()

    return slipped


def _tempo(rng: Random) -> Effect:
    tempo = np.exp(pick([-1, 1], rng) * rng.uniform(0.2, 0.68))
    return partial(through_filter, name="atempo", options=str(tempo))


def _ringing(rng: Random) -> Effect:
    """A hall, a pipe or a loudspeaker's feedback, longer or sharper than any room of a site."""
    size = int(log_uniform(rng, 0.3, 3.5) * RATE_HZ)
    response = rng.normal(size=size) * 10 ** (-3 * np.arange(size) / size)
    if rng.random() < 0.5:
        gap = int(log_uniform(rng, 20, 4000))
        response = np.zeros(size)
        response[::gap] = rng.uniform(0.6, 0.95) ** np.arange(len(response[::gap]))
    return partial(convolve, impulse_response=response)


def _tones(rng: Random) -> Effect:
    """A buzz, a whine or music."""
    notes, snr_db = pick([1, 40, 80], rng), rng.uniform(2, 16)
    note = np.zeros(20 * RATE_HZ // notes)
    lowest_hz, slope = log_uniform(rng, 50, 500), rng.uniform(0, 1.5)
    fading = np.exp(-np.linspace(0, rng.uniform(0, 3) * (notes > 1), len(note)))

    def played() -> Floats:
        chord = lowest_hz * 2 ** (rng.integers(0, 19, rng.integers(1, 4)) / 12)
        partials = [(hz * k, k**-slope) for hz in chord for k in range(1, 13) if hz * k < 7800]
        return fading * sum(gain * _wave(note, hz) for hz, gain in partials)

    tune = np.concatenate([played() for _ in range(notes)])
    return lambda samples: add_noise(samples, tune, snr_db, int(rng.integers(len(tune))))


# Those that move the voice most come up more often.
FAULTS = (
    *[_vocoder] * 3,
    *[_modulation, _mistuning, _bent_wave, _coarse_samples, _lost_phases] * 2,
    *[_moved_formants, _flutter, _dynamics, _slipped_buffers, _tempo, _ringing, _tones],
)


def draw_faulty_site(material: Material, rng: Random) -> DistortingSite:
    """One fault, or now and then two, before or after a site that is mostly clean."""
    faults = [pick(FAULTS, rng)(rng) for _ in range(pick([1, 1, 1, 2], rng))]
    chain = [effect for fault in faults for effect in (at_usual_level, fault, at_usual_level)]
    site = material.site(rng, "clean" if rng.random() < 0.6 else None)
    return (
        DistortingSite(chain, site, []) if rng.random() < 0.5 else DistortingSite([], site, chain)
    )
