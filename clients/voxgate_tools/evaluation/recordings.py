"""Stretches of audio files, decoded once and kept within a memory bound."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from voxgate.errors import VoxgateError
from voxgate_models.arrays import RATE_HZ, Floats
from voxgate_tools.audio import read_audio

CACHE_BYTES = 128 << 20


@dataclass(frozen=True, slots=True)
class Utterance:
    name: str
    speaker: str
    path: Path
    start_seconds: float = 0.0
    end_seconds: float | None = None
    text: str = ""
    emotion: str | None = None
    sex: str | None = None

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(self.text.split())


class Recordings:
    """Decodes files to 16 kHz, and forgets the least recently used past `cache_bytes`."""

    def __init__(self, cache_bytes: int = CACHE_BYTES) -> None:
        self._cache_bytes = cache_bytes
        self._held_bytes = 0
        self._decoded: dict[Path, Floats] = {}

    def whole(self, path: Path) -> Floats:
        """A file's float32 samples, read-only."""
        samples = self._decoded.pop(path, None)
        if samples is None:
            samples = _decode(path)
            self._held_bytes += samples.nbytes
            while self._decoded and self._held_bytes > self._cache_bytes:
                self._held_bytes -= self._decoded.pop(next(iter(self._decoded))).nbytes
        self._decoded[path] = samples
        return samples

    def samples(self, utterance: Utterance) -> Floats:
        """An utterance's float32 samples: a copy, so that holding it does not hold the file."""
        recording = self.whole(utterance.path)
        start = round(utterance.start_seconds * RATE_HZ)
        if start > len(recording):
            raise VoxgateError(
                "bad_audio",
                f"{utterance.name} starts at {utterance.start_seconds:g} s, but {utterance.path}"
                f" lasts {len(recording) / RATE_HZ:.2f} s",
            )
        end = None if utterance.end_seconds is None else round(utterance.end_seconds * RATE_HZ)
        return recording[start:end].copy()


def _decode(path: Path) -> Floats:
    samples, rate_hz = read_audio(path)
    if rate_hz != RATE_HZ:
        samples = soxr.resample(samples, rate_hz, RATE_HZ)
    decoded = np.asarray(samples, dtype=np.float32)
    decoded.flags.writeable = False
    return decoded
