"""The small network's part of a pack: its weights, and which voices it learned from."""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_daemon.scoring.scorers import SMALL_NETWORK
from voxgate_models.embedding import Embedder
from voxgate_models.pack import Pack
from voxgate_tools.extras import needs_extra
from voxgate_tools.training.lessons import Lesson, lessons
from voxgate_tools.training.material import Material, Voice

_TAUGHT = f"{SMALL_NETWORK}/voices"
_LESSONS = 48_000
_STEPS = 20_000
_FEWEST_KEPT = 16


def _mark(voice: Voice) -> int:
    return zlib.crc32(f"{Path(voice.corpus).name}/{voice.name}".encode())


def taught_voices(pack: Pack, voices: Sequence[Voice]) -> set[Voice]:
    """Those of `voices` that the pack's small network learned from, and cannot be tried on."""
    marks = set(pack.sections[_TAUGHT]["marks"].tolist())
    return {voice for voice in voices if _mark(voice) in marks}


def network_of(pack: Pack) -> Pack:
    return Pack({name: pack.sections[name] for name in (SMALL_NETWORK, _TAUGHT)})


def voices_to_teach(voices: Sequence[Voice]) -> list[Voice]:
    """A fifth of each corpus is kept for calibration, and no fewer than can show a rate."""
    kept: set[Voice] = set()
    for corpus in {voice.corpus for voice in voices}:
        own = [voice for voice in voices if voice.corpus == corpus]
        own.sort(key=lambda voice: zlib.crc32(voice.name.encode()))
        kept.update(own[: max(_FEWEST_KEPT, len(own) // 5)])
    return [voice for voice in voices if voice not in kept]


def train_small_network(
    front_end: FrontEnd,
    teacher: Embedder | None,
    material: Material,
    rng: Callable[[str], np.random.Generator],
    effort: float,
    progress: Callable[[str, int, int], None],
) -> Pack:
    with needs_extra("distill"):
        from voxgate_tools.training.distillation import distill

    if teacher is None:
        raise VoxgateError("model_needed", "the small network learns from the neural model")
    if not (voices := voices_to_teach(material.voices)):
        raise VoxgateError(
            "too_little_data", f"the small network needs a corpus of over {_FEWEST_KEPT} speakers"
        )
    made: list[Lesson] = []
    wanted = math.ceil(_LESSONS * effort)
    source = lessons(front_end, teacher, replace(material, voices=voices), rng("small network"))
    while len(made) < wanted:
        made.append(next(source))
        progress("Inventing voices", len(made), wanted)
    report = partial(progress, "Teaching the small network")
    student = distill(made, math.ceil(_STEPS * effort), rng("distillation"), report)
    marks = np.array([_mark(voice) for voice in voices])
    return Pack({SMALL_NETWORK: student.to_arrays(), _TAUGHT: {"marks": marks}})
