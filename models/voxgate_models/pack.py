"""A pack: the trained, speaker-independent parameters that a preset runs on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files

from voxgate_models import archive
from voxgate_models.arrays import Arrays


@dataclass(frozen=True, eq=False)
class Pack:
    sections: Mapping[str, Arrays] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_bytes(cls, data: bytes) -> Pack:
        labels, sections = archive.decode("pack", data)
        return cls(sections, labels)

    def to_bytes(self) -> bytes:
        return archive.encode("pack", self.labels, self.sections)

    @cached_property
    def id(self) -> str:
        return archive.checksum(self.to_bytes())

    def updated(self, other: Pack) -> Pack:
        """This pack, with the sections and labels of `other` added or put in place of its own."""
        return Pack({**self.sections, **other.sections}, {**self.labels, **other.labels})


@cache
def shipped_pack(name: str) -> Pack:
    return Pack.from_bytes((files("voxgate_models") / "packs" / f"{name}.pack").read_bytes())
