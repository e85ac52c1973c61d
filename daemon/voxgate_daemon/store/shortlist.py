"""The nearest of many unit vectors, at a little over one byte a dimension."""

import numpy as np
from numpy.typing import NDArray

from voxgate_models.arrays import Floats

_COMPARED_IN_FULL = 4096


def pack_vector(vector: Floats | None) -> bytes | None:
    """The direction of a vector, as int8."""
    if vector is None or not np.isfinite(vector).all() or not vector.any():
        return None
    return bytes(np.round(vector * (127 / np.abs(vector).max())).astype(np.int8).tobytes())


def _signs(vectors: NDArray[np.generic]) -> NDArray[np.uint64]:
    """[n, d] to [ceil(d / 64), n]: one bit a dimension, a row for each word."""
    bits = np.packbits(np.greater(vectors, 0), axis=1)
    padded = np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8)))
    return np.ascontiguousarray(padded.view(np.uint64).T)


class Shortlist:
    """In a large gallery, the count of differing signs picks which vectors to compare in full."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self._rows: dict[str, int] = {}
        self._packed = bytearray()
        self._width = 0
        self._signs: NDArray[np.uint64] | None = None

    def __len__(self) -> int:
        return len(self.names)

    def add(self, name: str, packed: bytes) -> bool:
        """False for a vector of another length than the rest."""
        self._width = self._width if self.names else len(packed)
        if len(packed) != self._width:
            return False
        self._rows[name] = len(self.names)
        self.names.append(name)
        self._packed += packed
        self._signs = None
        return True

    def discard(self, name: str) -> None:
        if (row := self._rows.pop(name, None)) is None:
            return
        last, width = self.names.pop(), self._width
        if last != name:
            self.names[row], self._rows[last] = last, row
            self._packed[row * width : (row + 1) * width] = self._packed[-width:]
        del self._packed[-width:]
        self._signs = None

    def nearest(self, vector: Floats, limit: int) -> list[str]:
        if len(vector) != self._width or not self.names:
            return []
        vectors = np.frombuffer(self._packed, np.int8).reshape(-1, self._width)
        if len(vectors) <= _COMPARED_IN_FULL:
            rows = np.arange(len(vectors))
        else:
            if self._signs is None:
                self._signs = _signs(vectors)
            differing = np.bitwise_count(self._signs ^ _signs(vector[None])).sum(0, np.uint16)
            most = np.partition(differing, _COMPARED_IN_FULL)[_COMPARED_IN_FULL]
            nearer, tied = np.flatnonzero(differing < most), np.flatnonzero(differing == most)
            rows = np.concatenate([nearer, tied])[:_COMPARED_IN_FULL]
        near = vectors.take(rows, 0).astype(np.float32)
        cosines = near @ vector / np.sqrt(np.einsum("ij,ij->i", near, near))
        return [self.names[row] for row in rows[np.argsort(-cosines)[:limit]]]
