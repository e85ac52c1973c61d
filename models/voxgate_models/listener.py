"""The front end of one stream: samples in, frames of speech out."""

import numpy as np

from voxgate_models.arrays import Floats, Mask
from voxgate_models.frames import NATS_PER_DB, FilterBank
from voxgate_models.gate import Gate
from voxgate_models.resampling import SampleQueue

_FULL_SCALE = 0.99
_CLIPPED_SHARE = 0.01
_NOISY_BELOW_DB = 10
_LEAST_SURE_SHARE = 0.02
_CLEAR_SURE_SHARE = 0.27


class Listener:
    """Works only in the blocks that `advance` asks for; until then audio waits in `queue`."""

    def __init__(self, rate_hz: int, filter_bank: FilterBank, gate: Gate) -> None:
        self.queue = SampleQueue(rate_hz, filter_bank.window_samples)
        self.audio_frames = 0
        self.speech_frames = 0
        self.pause_frames = 0  # since the last speech
        self._filter_bank = filter_bank
        self._gate = gate
        self._unjudged = np.empty((0, filter_bank.bands), np.float32)
        self._judged_frames = -gate.delay_frames
        self._speech: list[Floats] = [self._unjudged]
        self._verdicts = [np.empty(0, bool)]
        self._levels: list[Floats] = [np.empty(0, np.float32)]
        self._samples = self._clipped_samples = 0

    @property
    def speech(self) -> Floats:
        """The banks of all the speech so far, [speech_frames, bands]."""
        if len(self._speech) > 1:
            self._speech = [np.concatenate(self._speech)]
        return self._speech[0]

    @property
    def is_speech(self) -> Mask:
        """The gate's verdict on every frame judged so far."""
        return np.concatenate(self._verdicts)

    @property
    def sure_share(self) -> float:
        """How much of the speech is beyond doubt. Stray frames of a noise hardly ever are."""
        return self._gate.sure_frames / max(1, self.speech_frames)

    @property
    def has_voice(self) -> bool:
        return self.speech_frames > 0 and self.sure_share >= _LEAST_SURE_SHARE

    @property
    def has_clear_voice(self) -> bool:
        return self.speech_frames > 0 and self.sure_share >= _CLEAR_SURE_SHARE

    def advance(self, frames: int) -> Floats:
        """Hear that many waiting frames. Returns the samples under their windows."""
        samples = self.queue.take(frames)
        self._samples += len(samples)
        self._clipped_samples += int(np.count_nonzero(np.abs(samples) > _FULL_SCALE))
        self.audio_frames += frames
        banks = self._filter_bank(samples)
        self._unjudged = np.concatenate([self._unjudged, banks])
        self._judge(banks)
        return samples

    def drain(self) -> None:
        """The audio has ended and the queue is empty: judge the frames that the gate held back."""
        self._judge(self._unjudged[-1:].repeat(self._gate.delay_frames, axis=0))

    def _judge(self, newest: Floats) -> None:
        if not len(newest):
            return
        # The gate's first verdicts are about the time before the stream began.
        is_speech = self._gate.push(newest)[max(0, -self._judged_frames) :]
        self._judged_frames += len(newest)
        banks = self._unjudged[: len(is_speech)]
        self._unjudged = self._unjudged[len(is_speech) :].copy()
        self._verdicts.append(is_speech)
        spoken = np.flatnonzero(is_speech)
        self.pause_frames += len(is_speech)
        self._levels.append(banks.max(axis=1))
        if len(spoken):
            self._speech.append(banks[spoken])
            self.speech_frames += len(spoken)
            self.pause_frames = len(is_speech) - 1 - int(spoken[-1])

    def problem(self) -> str | None:
        """What a person could mend about the audio: `no_speech`, `clipped` or `too_noisy`."""
        if not self.has_voice:
            return "no_speech"
        if self._clipped_samples > _CLIPPED_SHARE * self._samples:
            return "clipped"
        levels, is_speech = np.concatenate(self._levels), self.is_speech
        rest = levels[~is_speech]
        if len(rest) and levels[is_speech].mean() - rest.mean() < _NOISY_BELOW_DB * NATS_PER_DB:
            return "too_noisy"
        return None
