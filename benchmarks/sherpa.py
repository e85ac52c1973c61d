"""The peer, sherpa-onnx, as its examples use it: one embedding of the whole test, and a cosine."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import sherpa_onnx

from voxgate_models.arrays import RATE_HZ, Floats

EXAMPLE_THRESHOLD = 0.6


class Sherpa:
    def __init__(self, model: Path) -> None:
        config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=str(model), num_threads=1)
        self._extractor = sherpa_onnx.SpeakerEmbeddingExtractor(config)

    def embed(self, samples: Floats) -> Floats:
        """A unit vector for 16 kHz samples."""
        return self.enroll([samples])

    def enroll(self, clips: Iterable[Floats]) -> Floats:
        """The clips' mean embedding, as a unit vector."""
        mean = np.mean([self._embedding(clip) for clip in clips], axis=0)
        return mean / np.linalg.norm(mean)

    def _embedding(self, samples: Floats) -> list[float]:
        stream = self._extractor.create_stream()
        stream.accept_waveform(RATE_HZ, samples)
        stream.input_finished()
        return self._extractor.compute(stream)
