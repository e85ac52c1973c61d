"""The speaker-embedding network: filter banks in, one vector out."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from voxgate_models.arrays import Floats
from voxgate_models.network.prepared import cache_name, prepare, restore
from voxgate_models.network.probe import BANDS, is_campplus, probe_banks
from voxgate_models.network.runtime import Int8Model, PlainModel

CAMPPLUS = "campplus"
CAMPPLUS_SIZE = 192

_LEAST_FRAMES = 3  # fewer leave no deviation over time to pool


@dataclass(frozen=True)
class Network:
    """Read-only, so threads may share one."""

    extractor: str  # names the weights: only embeddings of one extractor can be compared
    size: int
    precision: Literal["int8", "float32"]
    _run: Callable[[Floats], Floats]

    @classmethod
    def load(cls, path: Path, cache_dir: Path | None = None, *, int8: bool = True) -> Network:
        """CAM++ runs in 8 bits where that passes its check, and any other model as it is.

        Raises ValueError if the file is not an ONNX model that embeds filter banks.
        """
        with Path(path).open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        cache = cache_dir / cache_name(sha256) if cache_dir else None
        fast: Int8Model | None = restore(cache) if cache and int8 else None
        if fast is None:
            model = Path(path).read_bytes()
            plain, embedding = _probe(model)
            if not is_campplus(embedding):
                return cls(f"onnx-{sha256[:16]}", len(embedding), "float32", plain)
            if not int8 or (fast := prepare(model, embedding, cache)) is None:
                return cls(CAMPPLUS, CAMPPLUS_SIZE, "float32", plain)
        return cls(CAMPPLUS, CAMPPLUS_SIZE, "int8", fast)

    def embed(self, banks: Floats) -> Floats:
        """The embedding [size] of `banks` [frames, 80]; NaN if they are too few or not finite."""
        # Rounding to 8 bits would turn a NaN into an ordinary number.
        if len(banks) < _LEAST_FRAMES or not np.isfinite(banks).all():
            return np.full(self.size, np.nan, np.float32)
        banks = np.ascontiguousarray(banks, np.float32)
        return self._run(banks - banks.mean(axis=0))


def _probe(model: bytes) -> tuple[PlainModel, Floats]:
    try:
        plain = PlainModel(model)
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base
        raise ValueError(f"it is damaged, or not an ONNX model ({error})") from error
    wanted = f"float32 filter banks [batch, frames, {BANDS}] into one embedding"
    try:
        embedding, shorter = plain(probe_banks()), plain(probe_banks()[:50])
    except Exception as error:
        raise ValueError(f"it does not turn {wanted} ({error})") from error
    if embedding.shape != shorter.shape or embedding.dtype != np.float32:
        raise ValueError(f"it does not turn {wanted}")
    if not np.isfinite(embedding).all():
        raise ValueError("its embeddings are not finite")
    return plain, embedding
