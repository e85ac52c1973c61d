"""What a digit pack holds, and how its cohort is made from speakers' digits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_models.arrays import Arrays, Floats, unit
from voxgate_models.digits import triphone_gmm, word_check
from voxgate_models.digits.lexicon import Lexicon, triphones_of
from voxgate_models.digits.library import Library
from voxgate_models.digits.spoken import Phone
from voxgate_models.scorer import stack

# Voiceprints depend on these two. The others may be refitted under them.
HMMS = "digits/hmms"
AVERAGES = "digits/averages"

LIBRARY = "digits/library"
MIXTURES = "digits/mixtures"
WORD_LIMITS = "digits/word-limits"


def mean_embedding_section(extractor: str) -> str:
    """With `by_words` in it, the pack was calibrated on `word_embedding`'s enrollments."""
    return f"digits/mean-embedding/{extractor}"


def free_speech_section(extractor: str) -> str:
    """The embedding's calibration on free speech, whose ratio is one of the scores here."""
    return f"digits/free-speech/{extractor}"


def averages(
    speakers: Sequence[Sequence[Phone]], sexes: Sequence[str | None], lexicon: Lexicon
) -> Arrays:
    """What each triphone is like across speakers: its spectrum, variance and sounds."""
    phones = [phone for own in speakers for phone in own]
    centers = [center for _, center, _ in lexicon.triphones]
    check_coverage(speakers, lexicon)
    return {
        "spectra": Library.of(speakers).spectra,
        "floors": triphone_gmm.variance_floors(speakers, sexes, centers),
        "sounds": unit(word_check.enroll(phones, lexicon)["sounds"].astype(np.float32)),
    }


def check_coverage(speakers: Sequence[Sequence[Phone]], lexicon: Lexicon) -> None:
    """Against a cohort that never said a digit, anyone who says it would seem a match."""
    said = [{lexicon.triphones[phone.triphone] for phone in own} for own in speakers]
    for digit, way in lexicon.forms:
        if sum(set(triphones_of(way)) <= own for own in said) < 2:
            raise VoxgateError(
                "too_little_data",
                f"fewer than two cohort speakers say {digit} as `{' '.join(way)}`; add such speech,"
                " or take that line out of the lexicon",
            )


@dataclass(frozen=True, eq=False)
class CohortSpeaker:
    phones: Sequence[Phone]
    mixtures: Arrays
    embedding: Floats | None

    @classmethod
    def of(
        cls,
        phones: Sequence[Phone],
        floors: Floats,
        sex: str | None,
        embedding: Floats | None = None,
    ) -> CohortSpeaker:
        return cls(
            phones, triphone_gmm.enroll(phones, floors[triphone_gmm.SEXES.index(sex)]), embedding
        )


def cohort_sections(
    speakers: Sequence[CohortSpeaker], lexicon: Lexicon, extractor: str | None = None
) -> dict[str, Arrays]:
    """With the `extractor` that made the speakers' embeddings, their mean as well."""
    phones = [speaker.phones for speaker in speakers]
    check_coverage(phones, lexicon)
    mixtures = stack([speaker.mixtures for speaker in speakers])
    sections = {
        LIBRARY: Library.of(phones).to_arrays(),
        MIXTURES: {name: values.astype(np.float16) for name, values in mixtures.items()},
    }
    if extractor:
        mean = np.mean([each.embedding for each in speakers if each.embedding is not None], axis=0)
        sections[mean_embedding_section(extractor)] = {
            "mean": mean,
            "by_words": np.ones(1, np.uint8),
        }
    return sections
