"""The cohort library: every phone that the cohort speakers said, as the means of its states."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from voxgate_models.arrays import Arrays, Floats, Ints
from voxgate_models.digits.spoken import Phone


@dataclass(frozen=True, eq=False)
class Library:
    """The phones take far less room than the covariances that are worked out from them."""

    state_means: Floats  # [phones, 3, 24]
    triphones: Ints  # [phones]; each triphone occurs
    speakers: Ints  # [phones]

    @classmethod
    def of(cls, speakers: Sequence[Sequence[Phone]]) -> Library:
        phones = [phone for own in speakers for phone in own]
        return cls(
            np.array([phone.state_means for phone in phones]),
            np.array([phone.triphone for phone in phones], np.int16),
            np.repeat(np.arange(len(speakers), dtype=np.int16), [len(own) for own in speakers]),
        )

    def to_arrays(self) -> Arrays:
        means = self.state_means.astype(np.float16)
        return {"state_means": means, "triphones": self.triphones, "speakers": self.speakers}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Library:
        return cls(
            arrays["state_means"].astype(np.float32), arrays["triphones"], arrays["speakers"]
        )

    @property
    def speaker_count(self) -> int:
        return int(self.speakers.max()) + 1

    @property
    def triphone_count(self) -> int:
        return int(self.triphones.max()) + 1

    @cached_property
    def spectra(self) -> Floats:
        """Each triphone's average frame, [triphones, 24]."""
        own = (self.state_means[self.triphones == each] for each in range(self.triphone_count))
        return np.array([means.mean(axis=(0, 1)) for means in own])

    def speaker_offsets(self, spectra: Floats) -> Floats:
        """`channel_offset` for each cohort speaker, [speakers, 24]."""
        own = (self.speakers == speaker for speaker in range(self.speaker_count))
        return np.array(
            [channel_offset(self.state_means[i], self.triphones[i], spectra) for i in own]
        )

    def equalized(self, spectra: Floats) -> Library:
        offsets = self.speaker_offsets(spectra)[self.speakers, None]
        return replace(self, state_means=self.state_means - offsets)


def channel_offset(state_means: Floats, triphones: Ints, spectra: Floats) -> Floats:
    """How far phones [n, 3, 24] lie from their triphones' usual `spectra` on average, [24].

    A microphone adds the same to every frame, so this is mostly its frequency response.
    """
    offset: Floats = (state_means.mean(axis=1) - spectra[triphones]).mean(axis=0)
    return offset


def equalized(phones: Sequence[Phone], spectra: Floats) -> list[Phone]:
    """The phones without their `channel_offset`."""
    means, triphones = (
        np.array([p.state_means for p in phones]),
        np.array([p.triphone for p in phones]),
    )
    offset = channel_offset(means, triphones, spectra)
    return [
        Phone(p.triphone, p.banks - offset, p.state_means - offset, p.state_sounds) for p in phones
    ]
