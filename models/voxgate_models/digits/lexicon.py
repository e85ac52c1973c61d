"""How words are pronounced, and the phones and within-word triphones that follow from it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxgate_models.arrays import Arrays

DIGITS = tuple("0123456789")
STATES_PER_PHONE = 3
SILENCE = 0  # the one HMM state that belongs to no phone
UNKNOWN = -1  # in training, stands for all of a word that the lexicon lacks

type Pronunciation = tuple[str, ...]
type Triphone = tuple[str, str, str]  # a word's edge is ""


def triphones_of(phones: Pronunciation) -> list[Triphone]:
    edged = ("", *phones, "")
    return list(zip(edged, edged[1:], edged[2:], strict=False))


@dataclass(frozen=True, eq=False)
class Lexicon:
    words: Mapping[str, Sequence[Pronunciation]]
    phones: tuple[str, ...]

    @classmethod
    def of(cls, entries: Iterable[Sequence[str]]) -> Lexicon:
        """From rows of a word and its phones. A word said in several ways has several rows."""
        words: dict[str, list[Pronunciation]] = {}
        for word, *phones in entries:
            if tuple(phones) not in words.setdefault(word, []):
                words[word].append(tuple(phones))
        used = {phone for ways in words.values() for way in ways for phone in way}
        return cls(words, tuple(sorted(used)))

    @property
    def state_count(self) -> int:
        return 1 + STATES_PER_PHONE * len(self.phones)

    def states(self, phones: Pronunciation) -> list[int]:
        firsts = [1 + STATES_PER_PHONE * self.phones.index(phone) for phone in phones]
        return [first + state for first in firsts for state in range(STATES_PER_PHONE)]

    @cached_property
    def forms(self) -> tuple[tuple[str, Pronunciation], ...]:
        """Every way of saying a digit: English has eleven, with "zero" and "oh"."""
        return tuple((digit, way) for digit in DIGITS for way in self.words[digit])

    @cached_property
    def triphones(self) -> tuple[Triphone, ...]:
        """The digits' triphones. A speaker has a model for each."""
        return tuple(dict.fromkeys(t for _, way in self.forms for t in triphones_of(way)))

    def to_arrays(self) -> Arrays:
        """The phones and the digits. No other word is needed once the HMMs are trained."""
        rows = [self.phones, *((digit, *way) for digit, way in self.forms)]
        text = "\n".join(" ".join(row) for row in rows)
        return {"lexicon": np.frombuffer(text.encode(), np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Lexicon:
        phones, *rows = (
            line.split(" ") for line in arrays["lexicon"].tobytes().decode().split("\n")
        )
        return cls(cls.of(rows).words, tuple(phones))
