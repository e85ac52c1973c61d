"""The neural scorers: a network's embedding of the speech, compared with the enrollment's."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from voxgate_models import acoustics
from voxgate_models.allowance import Allowance, shared
from voxgate_models.arrays import Arrays, Floats, unit
from voxgate_models.backend import Backend, Side, compare
from voxgate_models.calibration import Evidence
from voxgate_models.scorer import SidedTally

# The scorers' names: on the network that users download, and on the one that ships.
LARGE = "embedding"
SMALL = "small-embedding"

# Longer speech is embedded in pieces and averaged, which bounds the network's memory.
_PIECE_FRAMES = 800
_DECOY_FRAMES = 1000


class Embedder(Protocol):
    @property
    def extractor(self) -> str: ...

    @property
    def size(self) -> int: ...

    def embed(self, banks: Floats) -> Floats: ...


class EmbeddingScorer:
    """A part holds only what the network and the front end gave, so the backend may change."""

    def __init__(
        self,
        network: Embedder,
        references: Arrays | None,
        name: str = LARGE,
        allowance: Arrays | None = None,
    ) -> None:
        self.name = name
        self.extractor = network.extractor
        self._network = network
        self._allowance = Allowance(**allowance) if allowance else None
        self._decoys = references and {
            name.removeprefix("decoy "): rows
            for name, rows in references.items()
            if "decoy " in name
        }
        self.backend = (
            Backend.from_arrays(references) if references else Backend.plain(network.size)
        )

    def enroll(self, banks: Floats, earlier: Arrays | None = None) -> Arrays:
        banks = acoustics.levelled(banks)
        pieces = np.array_split(banks, -(-len(banks) // _PIECE_FRAMES))
        embedding = sum(map(self._network.embed, pieces)) / len(pieces)
        part = {"embedding": np.asarray(embedding), **acoustics.describe(banks)}
        return part if earlier is None else acoustics.averaged(part, earlier)

    def tally(self) -> SidedTally[tuple[Side, Floats]]:
        return SidedTally(self.enroll, self._side, _compare)

    def _side(self, recordings: Arrays) -> tuple[Side, Floats]:
        nats = self._allowance(recordings) if self._allowance else np.zeros(1)
        return self.backend.side(recordings), nats

    def decoy(self, rng: np.random.Generator) -> Arrays:
        """A blend of two training voices, so that it scores as a stranger's voiceprint would."""
        if not self._decoys:
            noise = rng.normal(size=self._network.size)
            profile = np.ones(acoustics.PROFILE_SIZE)
            return {"embedding": noise, "profile": profile, "frames": np.array(_DECOY_FRAMES)}
        pair = rng.choice(len(self._decoys["frames"]), 2, replace=False)
        return {name: rows[pair].mean(axis=0, dtype="f4") for name, rows in self._decoys.items()}


def _compare(test: tuple[Side, Floats], enrolled: tuple[Side, Floats]) -> Evidence:
    return replace(compare(test[0], enrolled[0]), allowance=shared(test[1], enrolled[1]))


def index_vector(part: Arrays) -> Floats:
    """What a gallery is searched by."""
    return unit(part["embedding"])
