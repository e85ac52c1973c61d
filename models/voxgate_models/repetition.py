"""How much of an enrollment is new, and what its repeats cost.

A voiceprint of one phrase said over and over holds the phrase as well as the voice, and a stranger
who says it too gets some of the way to an accept.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxgate_models.arrays import FRAMES_PER_SECOND, Floats, unit
from voxgate_models.views import normalized
from voxgate_models.voiceprint import Part, Voiceprint

_PART, _EXTRACTOR = "repetition", "kaldi-80"
_STEP_FRAMES = 4
_STRETCH_STEPS = 12  # about half a second
_CEPSTRA = 12
_UNSCALED_FRAMES = 8 * FRAMES_PER_SECOND
_MOST_FRAMES = 40 * FRAMES_PER_SECOND
# Most of a stretch's own mean is taken out, so that it matches by how its sounds change.
_MEAN_REMOVED = 0.7
_SAID_BEFORE = 0.4  # a cosine that few stretches of free speech reach with an earlier one


def new_seconds(speech: Floats) -> float:
    """How much of the speech is unlike all that came before it, scaled down if it is long.

    Free speech brings new sounds as the root of its length. A few words said for longer do not.
    """
    steps = min(len(speech), _MOST_FRAMES) // _STEP_FRAMES
    if steps < _STRETCH_STEPS:
        return len(speech) / FRAMES_PER_SECOND
    frames = normalized(speech[: steps * _STEP_FRAMES], 2)[:, :_CEPSTRA]
    stretches = sliding_window_view(frames.reshape(steps, 2, -1).mean(1), _STRETCH_STEPS, axis=0)
    shapes = stretches - _MEAN_REMOVED * stretches.mean(axis=2, keepdims=True)
    shapes = unit(shapes.reshape(len(shapes), -1))
    repeats = np.tril(shapes @ shapes.T, -_STRETCH_STEPS).max(axis=1) >= _SAID_BEFORE
    scale = min(1, math.sqrt(_UNSCALED_FRAMES / (steps * _STEP_FRAMES)))
    return scale * float(steps - repeats.sum()) * _STEP_FRAMES / FRAMES_PER_SECOND


def shortfall(seconds: float, enough_seconds: float) -> float:
    """By how many factors of e that much new speech is less than enough."""
    return max(0.0, math.log(enough_seconds / seconds))


@dataclass(frozen=True)
class Repetition:
    """Only a voiceprint that falls short has the part, which holds its seconds of new speech."""

    nats_per_e_fold: float
    enough_seconds: float

    def noted(self, made: Voiceprint, speech: Floats, earlier: Voiceprint | None) -> Voiceprint:
        """Added speech may repeat what was enrolled before, so only the richer of them counts."""
        seconds = max(new_seconds(speech), self._seconds(earlier) if earlier else 0)
        if not self.nats_per_e_fold or seconds >= self.enough_seconds:
            return made
        part = Part(_EXTRACTOR, {"new seconds": np.array(seconds, np.float32)})
        return replace(made, parts={**made.parts, _PART: part})

    def nats(self, voiceprint: Voiceprint) -> float:
        """What comes off every score against it."""
        return self.nats_per_e_fold * shortfall(self._seconds(voiceprint), self.enough_seconds)

    def _seconds(self, voiceprint: Voiceprint) -> float:
        part = voiceprint.parts.get(_PART)
        return float(part.arrays["new seconds"]) if part else self.enough_seconds
