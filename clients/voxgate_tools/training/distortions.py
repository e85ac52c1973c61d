"""What no filter or added noise can imitate: codecs, overload, denoisers, whispers and so on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import soxr
from scipy import ndimage, signal

from voxgate_models.arrays import RATE_HZ, STEP_SAMPLES, Floats
from voxgate_models.channel import add_noise, convolve, rms
from voxgate_tools.training.effects import Effect, Spectra, on_spectra, through_codec
from voxgate_tools.training.material import Material
from voxgate_tools.training.scenes import excerpt
from voxgate_tools.training.sites import Site, colored_noise, log_uniform, pick

Random = np.random.Generator

# Encoder, container, sample rate, and bit rates from the lowest in use up to harmless ones.
_CODECS = (
    ("libopus", "ogg", 8_000, (6_000, 7_000, 9_000, 12_000)),
    ("libopus", "ogg", 16_000, (6_000, 8_000, 10_000, 14_000)),
    ("libmp3lame", "mp3", 8_000, (8_000, 16_000)),
    ("libmp3lame", "mp3", 16_000, (8_000, 16_000, 24_000)),
    ("aac", "adts", 16_000, (8_000, 12_000, 16_000)),
    ("g726", "wav", 8_000, (16_000, 24_000, 32_000)),
)


def _speed(material: Material, rng: Random) -> Effect:
    """Near 1, a child or a giant. Further off, a client that names the wrong sample rate."""
    speed = log_uniform(rng, *pick([(1.1, 1.6), (1.1, 1.6), (0.65, 0.9), (1 / 3, 3)], rng))
    return partial(soxr.resample, in_rate=RATE_HZ * speed, out_rate=RATE_HZ)


def _whisper(material: Material, rng: Random) -> Effect:
    """Breath in place of the voice: noise under each moment's spectral outline."""
    smoothing_bins, knee_hz = rng.uniform(2.5, 6), log_uniform(rng, 50, 1500)

    hertz = np.fft.rfftfreq(512, 1 / RATE_HZ)[:, None]

    def whispered(samples: Floats, spectra: Spectra) -> Spectra:
        outline = np.sqrt(ndimage.gaussian_filter1d(np.abs(spectra) ** 2, smoothing_bins, axis=0))
        breath = signal.stft(rng.normal(size=len(samples)), nperseg=512)[2]
        hissed: Spectra = outline * (hertz / np.hypot(hertz, knee_hz)) * breath / breath.std()
        return hissed

    return on_spectra(512, whispered)


def _crowd(material: Material, rng: Random) -> Effect:
    """Three or more. With fewer, the recording is of another voice, which no distortion is."""
    voices = [pick(material.voices, rng) for _ in range(rng.integers(3, 10))]
    talk = (np.resize(excerpt(voice.takes, 20, rng), 20 * RATE_HZ) for voice in voices)
    crowd, snr_db = np.sum([each / (rms(each) + 1e-9) for each in talk], 0), rng.uniform(3, 18)
    return lambda samples: add_noise(samples, crowd, snr_db, int(rng.integers(len(crowd))))


def _overload(material: Material, rng: Random) -> Effect:
    """A gain set too high, at times behind the narrow band of an intercom."""
    drive, bias = log_uniform(rng, 0.3, 6), pick([0, rng.uniform(0, 0.4)], rng)
    limits: list[Effect] = [np.tanh, partial(np.clip, min=-1, max=1)]
    limit = pick(limits, rng)
    edges = [rng.uniform(200, 700), rng.uniform(2400, 5000)]
    intercom = signal.firwin(63, edges, pass_zero=False, fs=RATE_HZ)
    band = pick([np.ones(1), np.ones(1), intercom], rng)
    return lambda samples: limit(convolve(samples, band) * drive / (rms(samples) + 1e-9) + bias) / 2


def _denoiser(material: Material, rng: Random) -> Effect:
    """Hiss, and then a spectral subtraction that leaves holes and stray tones."""
    hiss, snr_db = colored_noise(rng, 5 * RATE_HZ), rng.uniform(4, 25)
    strength, power = rng.uniform(2, 8), pick([0.5, 1], rng)
    least_gain, size = log_uniform(rng, 0.01, 0.3), pick([256, 320, 512, 1024], rng)

    def subtracted(samples: Floats, spectra: Spectra) -> Spectra:
        energy = np.abs(spectra) ** 2 + 1e-20
        excess = (1 - strength * np.quantile(energy, 0.3, axis=1, keepdims=True) / energy).clip(0)
        cleaned: Spectra = spectra * (excess**power).clip(least_gain)
        return cleaned

    denoise = on_spectra(size, subtracted)
    return lambda samples: denoise(add_noise(samples, hiss, snr_db, int(rng.integers(len(hiss)))))


def _codec(material: Material, rng: Random) -> Effect:
    name, container, rate_hz, bit_rates = pick(_CODECS, rng)
    bits = pick(bit_rates, rng)
    return lambda samples: through_codec(samples.clip(-1, 1), name, container, rate_hz, bits)


def _lost_packets(material: Material, rng: Random) -> Effect:
    share, size = rng.uniform(0.03, 0.25), STEP_SAMPLES * int(rng.integers(1, 7))

    def holed(samples: Floats) -> Floats:
        arrived = rng.random(len(samples) // size + 1) > share
        return samples * arrived.repeat(size)[: len(samples)]

    return holed


# Each with its chance, in the order in which sound meets them. The site comes between the two.
_BEFORE_THE_ROOM = ((_speed, 0.16), (_whisper, 0.08), (_crowd, 0.08))
_AFTER_THE_ROOM = ((_overload, 0.16), (_denoiser, 0.14), (_codec, 0.22), (_lost_packets, 0.07))


@dataclass(frozen=True, eq=False)
class DistortingSite:
    before: Sequence[Effect]
    site: Site
    after: Sequence[Effect]

    @property
    def distorts(self) -> bool:
        return bool(self.before or self.after)

    def record(self, samples: Floats, rng: Random) -> Floats:
        room: Effect = partial(self.site.record, rng=rng)
        for effect in (*self.before, room, *self.after):
            samples = effect(samples).astype(np.float32)
        return samples


def draw_distorting_site(material: Material, rng: Random, crowds: bool = True) -> DistortingSite:
    """Any kind of site. A third draw no distortion, and a quarter several."""
    before, after = (
        [
            effect(material, rng)
            for effect, chance in effects
            if rng.random() < chance and (crowds or effect is not _crowd)
        ]
        for effects in (_BEFORE_THE_ROOM, _AFTER_THE_ROOM)
    )
    kind = "clean" if rng.random() < 0.3 else None
    return DistortingSite(before, material.site(rng, kind), after)
