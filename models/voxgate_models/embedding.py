"""The neural scorer: a network's embedding of the speech, compared with the enrollment's."""

from collections.abc import Sequence

import numpy as np

from voxgate_models.arrays import Arrays, Floats
from voxgate_models.calibration import Evidence
from voxgate_models.network import Network


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


class EmbeddingScorer:
    name = "embedding"

    def __init__(self, network: Network, backend: Arrays | None) -> None:
        self.extractor = network.extractor
        self._network = network

    def embed(self, banks: Floats) -> Floats:
        pieces = np.array_split(banks, -(-len(banks) // 800))
        return unit(sum(unit(self._network.embed(piece.clip(min=-16))) for piece in pieces))

    def enroll(self, banks: Floats, earlier: Arrays | None = None) -> Arrays:
        total = self.embed(banks) * len(banks)
        return {"sum": total if earlier is None else total + earlier["sum"]}

    def index_vector(self, part: Arrays) -> Floats:
        return unit(part["sum"])

    def tally(self) -> "EmbeddingTally":
        return EmbeddingTally(self)

    def decoy(self, rng: np.random.Generator) -> Arrays:
        return {"sum": rng.normal(size=192).astype(np.float32)}


class EmbeddingTally:
    def __init__(self, scorer: EmbeddingScorer) -> None:
        self._scorer = scorer
        self._frames = 0

    def index_vector(self, banks: Floats) -> Floats:
        if len(banks) != self._frames:
            self._frames, self._vector = len(banks), self._scorer.embed(banks)
        return self._vector

    def evidence(self, banks: Floats, parts: Sequence[Arrays]) -> Evidence:
        cosines = unit(np.stack([part["sum"] for part in parts])) @ self.index_vector(banks)
        return Evidence(cosines[:, None], np.full((len(parts), 1), np.log(len(banks))))
