"""Speech gates: which frames hold a voice. Each is causal and ignores the overall level."""

from typing import Protocol

import numpy as np

from voxgate_models.arrays import FRAMES_PER_SECOND, Arrays, Floats, Mask
from voxgate_models.frames import NATS_PER_DB, log_energy


class Gate(Protocol):
    @property
    def delay_frames(self) -> int:
        """How many later frames it waits for before it judges one."""

    @property
    def sure_frames(self) -> int:
        """How many frames so far were speech beyond doubt."""

    def push(self, banks: Floats) -> Mask:
        """Verdicts on as many frames as `banks` holds, `delay_frames` behind them."""


class Envelope:
    """A running peak that sinks at a steady rate. Negate the input to follow a floor."""

    def __init__(self, sink_db_per_second: float) -> None:
        self._sink = sink_db_per_second * NATS_PER_DB / FRAMES_PER_SECOND
        self._last: Floats | float = -np.inf

    def push(self, values: Floats) -> Floats:
        """[frames, bands] in, the same shape out."""
        ramp = np.arange(1, len(values) + 1, dtype=np.float32)[:, None] * self._sink
        peaks: Floats = np.maximum(np.maximum.accumulate(values + ramp), self._last) - ramp
        self._last = peaks[-1].copy()
        return peaks


class Hangover:
    """Keeps a gate open for some frames after it would have closed."""

    def __init__(self, frames: int) -> None:
        self._recent: Mask = np.zeros(frames, bool)

    def push(self, is_open: Mask) -> Mask:
        frames = len(self._recent)
        known = np.concatenate([self._recent, is_open])
        self._recent = known[-frames:]
        held: Mask = np.convolve(known, np.ones(frames + 1), "valid") > 0
        return held


class OpenGate:
    """Passes everything, as the score-selection paper may have."""

    delay_frames = 0
    sure_frames = 0

    def push(self, banks: Floats) -> Mask:
        self.sure_frames += len(banks)
        return np.ones(len(banks), bool)


class EnergyGate:
    """Passes frames that are near the recent peak and clear of the recent floor."""

    delay_frames = 0
    BELOW_PEAK_DB = 30
    ABOVE_FLOOR_DB = 6
    # It stays open a little, for the quiet ends of syllables.
    HANGOVER_FRAMES = 5

    def __init__(self) -> None:
        self._peak, self._floor = Envelope(3), Envelope(3)
        self._previous: Floats = np.full((1, 1), np.inf, np.float32)
        self._hangover = Hangover(self.HANGOVER_FRAMES)
        self.sure_frames = 0

    def push(self, banks: Floats) -> Mask:
        energy = log_energy(banks)[:, None]
        # A 50 Hz buzz falls between every other pair of windows, and that dip is not the floor.
        before: Floats = np.concatenate([self._previous, energy[:-1]])
        steady = np.maximum(energy, before)
        self._previous = energy[-1:].copy()
        lowest: Floats = np.maximum(
            self._peak.push(energy) - self.BELOW_PEAK_DB * NATS_PER_DB,
            self.ABOVE_FLOOR_DB * NATS_PER_DB - self._floor.push(-steady),
        )
        loud = (energy > lowest)[:, 0]
        self.sure_frames += int(np.count_nonzero(loud))
        return self._hangover.push(loud)


class VoiceFeatures:
    """What the voice gate sees of a frame: its neighbours and the noise floor, against the peak."""

    OFFSETS = np.array([-26, -18, -11, -6, -3, 0, 3, 6, 9])
    DELAY_FRAMES = int(OFFSETS[-1])
    _RANGE = 70 * NATS_PER_DB
    # The lower 40 of 80 bands resolve a voice's harmonics; the context needs only the outline.
    _FINE_BANDS = 40

    def __init__(self) -> None:
        self._peak, self._floor = Envelope(6), Envelope(15)
        self._history: Floats | None = None

    def push(self, banks: Floats) -> Floats:
        span = int(self.OFFSETS[-1] - self.OFFSETS[0])
        history = banks[:1].repeat(span, axis=0) if self._history is None else self._history
        known = np.concatenate([history, banks])
        self._history = known[-span:].copy()
        coarse = np.maximum(known[:, ::2], known[:, 1::2])
        peak = self._peak.push(banks.max(axis=1, keepdims=True))
        floor = -self._floor.push(-np.maximum(coarse[span:], peak - self._RANGE))
        centers = np.arange(len(banks)) - self.OFFSETS[0]
        context = coarse[centers[:, None] + self.OFFSETS].reshape(len(banks), -1)
        features = np.hstack([context, known[centers, : self._FINE_BANDS], floor])
        features -= peak - self._RANGE / 2
        features *= 4 / self._RANGE
        return np.maximum(features, -2, out=features)


class VoiceGate:
    """A small network that tells speech from other sounds, however loud they are.

    It errs toward passing frames, since the weak edges of speech in noise say a lot about the
    speaker. Whether there is a voice at all is a stricter question, which `sure_frames` answers.
    """

    _BEFORE_FRAMES = 8
    _AFTER_FRAMES = 10
    delay_frames = VoiceFeatures.DELAY_FRAMES + _BEFORE_FRAMES
    # Log odds of speech.
    _SURE_AT = 2.0
    _OPEN_AT = 0.0
    _CLOSE_AT = -2.0

    def __init__(self, layers: Arrays) -> None:
        self.sure_frames = 0
        self._layers = [
            (layers[f"weights{n}"], layers[f"bias{n}"]) for n in range(len(layers) // 2)
        ]
        self._features = VoiceFeatures()
        self._padding = Hangover(self._BEFORE_FRAMES + self._AFTER_FRAMES)
        self._open = False

    def push(self, banks: Floats) -> Mask:
        values = self._features.push(banks)
        for weights, bias in self._layers[:-1]:
            values = np.maximum(values @ weights + bias, 0)
        weights, bias = self._layers[-1]
        odds = (values @ weights + bias)[:, 0]
        self.sure_frames += int(np.count_nonzero(odds > self._SURE_AT))
        opens = odds > self._OPEN_AT
        steps = np.arange(1, len(odds) + 1)
        last_change = np.maximum.accumulate(steps * (opens | (odds < self._CLOSE_AT)))
        is_open: Mask = np.concatenate([[self._open], opens])[last_change]
        self._open = bool(is_open[-1])
        return self._padding.push(is_open)
