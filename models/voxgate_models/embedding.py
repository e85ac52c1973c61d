"""The neural scorer: a network's embedding of the speech, compared with the enrollment's."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from voxgate_models import acoustics
from voxgate_models.arrays import Arrays, Floats
from voxgate_models.backend import Backend, Side, compare, unit
from voxgate_models.calibration import Evidence
from voxgate_models.scorer import same_parts, stack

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

    name = "embedding"

    def __init__(self, network: Embedder, backend: Arrays | None) -> None:
        self.extractor = network.extractor
        self._network = network
        self._decoys = backend and {
            name.removeprefix("decoy "): rows for name, rows in backend.items() if "decoy " in name
        }
        # A network that has not been calibrated is compared by plain cosine.
        size = network.size
        plain = np.zeros(size), np.eye(size), np.zeros((1 + size + 160, size))
        fitted = backend and (backend["mean"], backend["whitening"], backend["to_site"])
        self.backend = Backend(*(fitted or plain))

    def enroll(self, banks: Floats, earlier: Arrays | None = None) -> Arrays:
        banks = acoustics.levelled(banks)
        pieces = np.array_split(banks, -(-len(banks) // _PIECE_FRAMES))
        embedding = np.mean([self._network.embed(piece) for piece in pieces], axis=0)
        part = {"embedding": embedding, **acoustics.describe(banks)}
        return part if earlier is None else acoustics.averaged(part, earlier)

    def index_vector(self, part: Arrays) -> Floats:
        return unit(part["embedding"])

    def tally(self) -> "EmbeddingTally":
        return EmbeddingTally(self)

    def decoy(self, rng: np.random.Generator) -> Arrays:
        """A blend of two training voices, so that it scores as a stranger's voiceprint would."""
        if not self._decoys:
            noise = rng.normal(size=self._network.size)
            return {"embedding": noise, "profile": np.ones(160), "frames": np.array(_DECOY_FRAMES)}
        pair = rng.choice(len(self._decoys["frames"]), 2, replace=False)
        return {name: rows[pair].mean(axis=0, dtype="f4") for name, rows in self._decoys.items()}


class EmbeddingTally:
    def __init__(self, scorer: EmbeddingScorer) -> None:
        self._scorer = scorer
        self._heard: Arrays = {"frames": np.array(0)}
        self._parts: Sequence[Arrays] = ()
        self._enrolled: Side | None = None

    def index_vector(self, banks: Floats) -> Floats:
        return self._scorer.index_vector(self._hear(banks))

    def evidence(self, banks: Floats, parts: Sequence[Arrays]) -> Evidence:
        backend = self._scorer.backend
        if self._enrolled is None or not same_parts(parts, self._parts):
            self._parts, self._enrolled = parts, backend.side(stack(parts))
        return compare(backend.side(stack([self._hear(banks)])), self._enrolled)

    def _hear(self, banks: Floats) -> Arrays:
        if self._heard["frames"] != len(banks):
            self._heard = self._scorer.enroll(banks)
        return self._heard
