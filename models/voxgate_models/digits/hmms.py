"""A language's speaker-independent phone HMMs."""

from dataclasses import dataclass

import numpy as np

from voxgate_models.arrays import Arrays, Floats
from voxgate_models.digits.acoustics import AHEAD, BANKS, AcousticModel
from voxgate_models.digits.lexicon import Lexicon
from voxgate_models.digits.recognizer import Recognizer
from voxgate_models.digits.spoken import Reading


@dataclass(frozen=True, eq=False)
class PhoneHmms:
    acoustics: AcousticModel
    lexicon: Lexicon

    def recognizer(self, prompt: tuple[str, ...]) -> Recognizer:
        return Recognizer(self.acoustics, self.lexicon, prompt)

    def read(self, samples: Floats, prompt: tuple[str, ...]) -> Reading | None:
        """Align a whole recording at once. None if it is too short to hold the prompt."""
        if not len(banks := BANKS(samples)):
            return None
        recognizer = self.recognizer(prompt)
        recognizer.push(np.vstack([banks, banks[-1:].repeat(AHEAD, axis=0)]))
        return recognizer.reading(samples)

    def to_arrays(self) -> Arrays:
        return {**self.acoustics.to_arrays(), **self.lexicon.to_arrays()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> PhoneHmms:
        return cls(AcousticModel.from_arrays(arrays), Lexicon.from_arrays(arrays))
