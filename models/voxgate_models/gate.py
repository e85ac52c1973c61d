"""Speech gates: which frames hold a voice. Each is causal and ignores the overall level."""

from typing import Protocol

import numpy as np

from voxgate_models.arrays import FRAMES_PER_SECOND, Arrays, Floats, Mask
from voxgate_models.frames import NATS_PER_DB, log_energy


class Gate(Protocol):
    @property
    def delay_frames(self) -> int:
        """How many later frames it waits for before it judges one."""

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


class OpenGate:
    """Passes everything, as the score-selection paper may have."""

    delay_frames = 0

    def push(self, banks: Floats) -> Mask:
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
        self._recent: Mask = np.zeros(self.HANGOVER_FRAMES, bool)

    def push(self, banks: Floats) -> Mask:
        energy = log_energy(banks)[:, None]
        # A 50 Hz buzz falls between every other pair of windows, and that dip is not the floor.
        steady = np.maximum(energy, np.concatenate([self._previous, energy[:-1]]))
        self._previous = energy[-1:].copy()
        lowest = np.maximum(
            self._peak.push(energy) - self.BELOW_PEAK_DB * NATS_PER_DB,
            self.ABOVE_FLOOR_DB * NATS_PER_DB - self._floor.push(-steady),
        )
        loud = np.concatenate([self._recent, (energy > lowest)[:, 0]])
        self._recent = loud[-self.HANGOVER_FRAMES :]
        speech: Mask = np.convolve(loud, np.ones(self.HANGOVER_FRAMES + 1), "valid") > 0
        return speech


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
    """A small network that tells speech from other sounds, however loud they are."""

    delay_frames = VoiceFeatures.DELAY_FRAMES
    # Log odds of speech. Opening takes more than staying open, so that noise does not trickle in.
    OPEN_AT = 3.0
    CLOSE_AT = -0.5

    def __init__(self, layers: Arrays) -> None:
        self._layers = [
            (layers[f"weights{n}"], layers[f"bias{n}"]) for n in range(len(layers) // 2)
        ]
        self._features = VoiceFeatures()
        self._open = False

    def push(self, banks: Floats) -> Mask:
        values = self._features.push(banks)
        for weights, bias in self._layers[:-1]:
            values = np.maximum(values @ weights + bias, 0)
        weights, bias = self._layers[-1]
        odds = (values @ weights + bias)[:, 0]
        steps = np.arange(1, len(odds) + 1)
        last_sure = np.maximum.accumulate(steps * ((odds > self.OPEN_AT) | (odds < self.CLOSE_AT)))
        speech: Mask = np.concatenate([[self._open], odds > self.OPEN_AT])[last_sure]
        self._open = bool(speech[-1])
        return speech
