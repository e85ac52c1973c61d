"""Digits as they were spoken, cut into the phones that a speaker's models are built on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxgate_models.arrays import Floats


@dataclass(frozen=True, eq=False)
class Phone:
    triphone: int  # an index into the lexicon's triphones
    banks: Floats  # [frames, 24], measured from the loudest frame of the word
    state_means: Floats  # [3, 24]: the mean of the frames in each HMM state
    state_sounds: Floats  # [3, HMM states]: the mean of their `sounds`


@dataclass(frozen=True, eq=False)
class Word:
    form: int  # an index into the lexicon's forms
    banks: Floats  # [frames, 80], as the text-independent scorers take them


@dataclass(frozen=True, eq=False)
class Spoken:
    """All that the voice scorers see of some digits."""

    phones: Sequence[Phone]
    words: Sequence[Word]

    @classmethod
    def joined(cls, pieces: Sequence[Spoken]) -> Spoken:
        phones = [phone for piece in pieces for phone in piece.phones]
        return cls(phones, [word for piece in pieces for word in piece.words])

    @cached_property
    def banks(self) -> Floats:
        return np.concatenate([word.banks for word in self.words])


@dataclass(frozen=True, eq=False)
class Reading:
    """Some audio, taken as a prompt."""

    prompt: tuple[str, ...]
    spoken: Spoken
    likelihoods: Floats  # [frames, HMM states], silences included
    # How much better the likeliest digit string of any length fits. 0 if that is the prompt.
    shortfall: float
