"""The front end that a preset names, set up from a pack."""

from dataclasses import dataclass

import numpy as np

from voxgate_daemon.scoring.enrollment import SpeechClips
from voxgate_daemon.scoring.looks import FreeSpeechStream
from voxgate_daemon.scoring.preset import Preset
from voxgate_daemon.scoring.scorers import listen
from voxgate_models.arrays import RATE_HZ, Floats
from voxgate_models.frames import KALDI_BANKS, FilterBank
from voxgate_models.listener import Listener
from voxgate_models.pack import Pack
from voxgate_models.speaker_gmm import PAPER_BANKS, SpeakerGmmScorer


@dataclass(frozen=True)
class FrontEnd:
    preset: Preset
    pack: Pack

    @property
    def filter_bank(self) -> FilterBank:
        return PAPER_BANKS if SpeakerGmmScorer.name in self.preset.scorers else KALDI_BANKS

    def listen(self, rate_hz: int) -> Listener:
        return listen(self.preset, self.pack, rate_hz, self.filter_bank)

    def stream(self, rate_hz: int) -> FreeSpeechStream:
        return FreeSpeechStream(self.listen(rate_hz), self.preset)

    def speech(self, samples: Floats) -> Floats:
        """The banks that an enrollment keeps of a 16 kHz clip."""
        clips = SpeechClips(self.listen, self.preset.min_enroll_seconds)
        clips.begin_clip(RATE_HZ)
        clips.feed(samples)
        clips.end_clip()
        return np.concatenate([np.empty((0, self.filter_bank.bands), np.float32), *clips.kept])
