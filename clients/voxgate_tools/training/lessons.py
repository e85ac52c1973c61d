"""What the small network learns from: invented voices, and what the large one makes of them.

A few hundred real voices would be learned by heart. So each lesson first gives a real one
another pitch and another vocal tract.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import soxr
from scipy.fft import dct, idct

from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_models.acoustics import levelled
from voxgate_models.arrays import RATE_HZ, Floats
from voxgate_models.embedding import Embedder
from voxgate_models.frames import KALDI_BANKS
from voxgate_tools.training.material import Material, Voice
from voxgate_tools.training.scenes import ALL_KINDS, excerpt
from voxgate_tools.training.sites import Site, pick

LEAST_FRAMES = 120
_TEACHER_SECONDS = 7
_CLIP_SECONDS = 3
_CLIPS_PER_VOICE = 3
_VOICES_PER_SITE = 5
_SPEED_SPREAD = 0.1
_TRACT_SPREAD = 0.035
_OUTLINE_COEFFICIENTS = 16


@dataclass(frozen=True, eq=False)
class Lesson:
    banks: Floats  # a short clip at some site
    answer: Floats  # the large network's embedding of that voice, heard clean and for longer


def _with_tract(banks: Floats, stretch: float) -> Floats:
    """The formants moved by that factor, with the harmonics left where they are."""
    bands = banks.shape[1]
    low, high = np.log1p(KALDI_BANKS.low_hz / 700), np.log1p(KALDI_BANKS.high_hz / 700)
    mels, spacing = np.linspace(low, high, bands + 2, retstep=True)
    sources = (np.log1p(np.expm1(mels[1:-1]) / stretch) - mels[1]) / spacing
    outlines = idct(np.eye(bands)[:_OUTLINE_COEFFICIENTS], norm="ortho")
    moved = np.array([np.interp(sources, np.arange(bands), row) for row in outlines])
    shift: Floats = dct(banks, norm="ortho")[:, :_OUTLINE_COEFFICIENTS] @ (moved - outlines)
    return banks + shift.astype(np.float32)


def _one_voice(
    front_end: FrontEnd,
    teacher: Embedder,
    voice: Voice,
    sites: Sequence[Site],
    rng: np.random.Generator,
) -> Iterator[Lesson]:
    speed, stretch = np.exp(rng.normal(size=2).clip(-2, 2) * [_SPEED_SPREAD, _TRACT_SPREAD])

    def heard(seconds: float, site: Site) -> Floats:
        samples = excerpt(voice.takes, seconds * speed, rng)
        samples = site.record(soxr.resample(samples, RATE_HZ * speed, RATE_HZ, "MQ"), rng)
        banks = front_end.speech(samples)
        return _with_tract(levelled(banks), stretch) if len(banks) >= LEAST_FRAMES else banks[:0]

    if len(clean := heard(_TEACHER_SECONDS, Site())):
        answer = teacher.embed(clean)
        for site in sites:
            if len(banks := heard(_CLIP_SECONDS, site)):
                yield Lesson(banks.astype(np.float16), answer)


def lessons(
    front_end: FrontEnd, teacher: Embedder, material: Material, rng: np.random.Generator
) -> Iterator[Lesson]:
    """Without end. Voices with more to say come up more often."""
    odds = np.array([sum(map(len, voice.takes)) for voice in material.voices]) ** 0.4
    while True:
        sites = [material.site(rng, pick(ALL_KINDS, rng)) for _ in range(_CLIPS_PER_VOICE)]
        for index in rng.choice(len(odds), _VOICES_PER_SITE, p=odds / odds.sum()).tolist():
            yield from _one_voice(front_end, teacher, material.voices[index], sites, rng)
