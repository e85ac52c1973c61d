"""Training the voice gate: speech at simulated sites, against every other sound we can make."""

import warnings
from collections.abc import Callable, Iterator

import numpy as np
import soxr
from scipy import ndimage
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from voxgate_models.arrays import RATE_HZ, Arrays, Floats, Mask
from voxgate_models.channel import rms
from voxgate_models.frames import KALDI_BANKS, NATS_PER_DB, log_energy
from voxgate_models.gate import VoiceFeatures
from voxgate_tools.training.material import Material
from voxgate_tools.training.sites import colored_noise, pick, random_curve

_SCENE_SAMPLES = 4 * RATE_HZ
_KEPT_SHARE = 0.15  # neighbouring frames teach the same thing
_ROUNDS = 3


def _spoken(clean: Floats) -> Mask:
    """Labels from the clean recording's energy, with stops closed and clicks dropped."""
    energy_db = log_energy(KALDI_BANKS(clean)) / NATS_PER_DB
    floor, peak = np.quantile(energy_db, [0.05, 0.95])
    loud = np.pad(energy_db > max(peak - 36, min(floor + 9, peak - 15)), 20)
    speech: Mask = ndimage.binary_opening(ndimage.binary_closing(loud, np.ones(12)), np.ones(8))
    return speech[20:-20]


def _played_at(samples: Floats, speed: float) -> Floats:
    changed: Floats = soxr.resample(samples, RATE_HZ * speed, RATE_HZ, "LQ")
    return changed


def _notes(rng: np.random.Generator) -> Floats:
    """Tones, hum, beeps, sirens and tunes: harmonic like a voice, and not one."""
    time = np.arange(_SCENE_SAMPLES) / RATE_HZ
    sound = np.zeros(_SCENE_SAMPLES, np.float32)
    for _ in range(rng.integers(1, 4)):
        beats = time / rng.choice([rng.uniform(0.1, 0.8), 10])
        steps = rng.integers(-7, 8, 41)[beats.astype(int)] * rng.integers(2)
        wobble = rng.choice([0, 0, 0.02, 0.3]) * np.sin(time * rng.uniform(2, 40))
        pitch_hz = np.exp(rng.uniform(np.log(50), np.log(rng.choice([300, 3000]))) + wobble)
        pitch_hz *= 2 ** (steps / 12)
        harmonics = np.arange(1, 1 + min(rng.choice([1, 5, 40]), RATE_HZ / 2 // pitch_hz.max()))
        gains = random_curve(rng, harmonics * pitch_hz.mean(), 6) / harmonics ** rng.uniform(0, 2)
        cycle = gains @ np.sin(np.outer(harmonics, np.linspace(0, 2 * np.pi, 4096, endpoint=False)))
        wave = cycle[(np.cumsum(pitch_hz) / RATE_HZ * 4096).astype(int) % 4096]
        envelope = np.exp(-(beats % 1) * rng.choice([0, 3])) * (beats % 1 < rng.choice([0.5, 1]))
        sound += wave * envelope / max(rms(wave), 1e-6)
    return sound


def _bursts(rng: np.random.Generator) -> Floats:
    """Hiss that is steady, swells or comes in knocks."""
    knots = rng.normal(0, rng.choice([0, 0.5, 2]), rng.integers(3, 60))
    swell = np.interp(np.linspace(0, len(knots) - 1, _SCENE_SAMPLES), range(len(knots)), knots)
    bursts: Floats = colored_noise(rng, _SCENE_SAMPLES) * np.exp(swell)
    return bursts


def other_sound(material: Material, rng: np.random.Generator) -> Floats:
    if not material.noises or rng.random() < 0.35:
        return _notes(rng) if rng.random() < 0.6 else _bursts(rng)
    clip = pick(material.noises, rng)
    clip = _played_at(clip, np.exp(rng.normal(0, 0.15)))
    return np.resize(np.roll(clip, rng.integers(len(clip))), _SCENE_SAMPLES)


def _speech(material: Material, rng: np.random.Generator) -> tuple[Floats, Mask]:
    corpus = pick(sorted({voice.corpus for voice in material.voices}), rng)
    voices = [v for v in material.voices if v.corpus == corpus or rng.random() < 0.1]
    takes = pick(voices, rng).takes
    joined = np.concatenate([takes[index] for index in rng.integers(len(takes), size=4).tolist()])
    start = rng.integers(max(1, len(joined) - _SCENE_SAMPLES))
    clean = _played_at(joined[start : start + _SCENE_SAMPLES], rng.uniform(0.85, 1.15))
    lead_frames = int(rng.choice([0, int(rng.integers(100))]))
    labels = np.pad(_spoken(clean), (lead_frames, 40))
    return np.pad(clean, (lead_frames * 160, 40 * 160)), labels


def _scenes(
    material: Material, rng: np.random.Generator, count: int
) -> Iterator[tuple[Floats, Mask]]:
    for _ in range(count):
        if rng.random() < 0.6:
            samples, labels = _speech(material, rng)
        else:
            samples = other_sound(material, rng)
            labels = np.zeros(KALDI_BANKS.frame_count(len(samples)), bool)
        samples = material.site(rng).record(samples, rng)
        if rng.random() < 0.1:
            ceiling = np.abs(samples).max() * rng.uniform(0.1, 0.6)
            samples = samples.clip(-ceiling, ceiling)
        features = VoiceFeatures().push(KALDI_BANKS(samples))[VoiceFeatures.DELAY_FRAMES :]
        yield features, labels[: len(features)]


def train_voice_gate(
    material: Material, rng: np.random.Generator, scenes: int, report: Callable[[int, int], None]
) -> Arrays:
    """In rounds. Each adds new scenes, and all the other sounds that were taken for speech."""
    network = MLPClassifier(
        (128, 64),
        batch_size=512,
        alpha=0.01,
        warm_start=True,
        random_state=rng.integers(2**31).item(),
    )
    examples = []
    for round_number in range(_ROUNDS):
        report(round_number, _ROUNDS)
        for features, labels in _scenes(material, rng, scenes // _ROUNDS):
            kept = rng.random(len(features)) < _KEPT_SHARE
            if round_number and not labels.any():
                kept |= network.predict_proba(features)[:, 1] > 0.2
            examples.append((features[kept], labels[kept]))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            table = [np.concatenate(column) for column in zip(*examples, strict=True)]
            network.set_params(learning_rate_init=1e-3, max_iter=3).fit(*table)
            network.set_params(learning_rate_init=1e-4, max_iter=1).fit(*table)
    report(_ROUNDS, _ROUNDS)
    layers = {f"weights{n}": weights for n, weights in enumerate(network.coefs_)}
    layers |= {f"bias{n}": bias for n, bias in enumerate(network.intercepts_)}
    # Weight decay leaves subnormal numbers, which are slow to multiply by.
    return {name: np.where(abs(v) < 1e-6, 0, v).astype(np.float32) for name, v in layers.items()}
