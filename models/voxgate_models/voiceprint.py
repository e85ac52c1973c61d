"""A voiceprint: what each scorer keeps of one speaker, and which extractor made it."""

from collections.abc import Mapping
from dataclasses import dataclass

from voxgate_models import archive
from voxgate_models.arrays import Arrays

WORDS = "words"  # the part that the word check uses, which every prompted voiceprint has
_MADE_BY = "extractor/"


@dataclass(frozen=True, eq=False)
class Part:
    """One scorer's model of the speaker. Only the same extractor may score it."""

    extractor: str
    arrays: Arrays


@dataclass(frozen=True, eq=False)
class Voiceprint:
    parts: Mapping[str, Part]
    pack_id: str

    def to_bytes(self) -> bytes:
        labels = {_MADE_BY + name: part.extractor for name, part in self.parts.items()}
        sections = {name: part.arrays for name, part in self.parts.items()}
        return archive.encode("voiceprint", {"pack": self.pack_id, **labels}, sections)

    @classmethod
    def from_bytes(cls, data: bytes) -> Voiceprint:
        labels, sections = archive.decode("voiceprint", data)
        try:
            parts = {name: Part(labels[_MADE_BY + name], sections[name]) for name in sections}
            return cls(parts, labels["pack"])
        except KeyError as error:
            raise ValueError(f"it lacks the label {error}") from error

    @classmethod
    def outline(cls, data: bytes) -> Voiceprint:
        """The parts and their extractors, without arrays. `data` has to be known to be whole."""
        labels = archive.labels_of(data)
        made_by = (label for label in labels if label.startswith(_MADE_BY))
        parts = {label.removeprefix(_MADE_BY): Part(labels[label], {}) for label in made_by}
        return cls(parts, labels["pack"])
