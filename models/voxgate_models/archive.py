"""The file format of packs and voiceprints: named arrays in msgpack, behind a checksum."""

import hashlib
from collections.abc import Mapping
from typing import Literal

import msgspec
import numpy as np

from voxgate_models.arrays import Arrays

VERSION = 1
_CHECKSUM_BYTES = 32


class _Array(msgspec.Struct, array_like=True):
    dtype: Literal["<f2", "<f4", "<f8", "<i2", "<i4", "<i8", "|i1", "|u1", "|b1"]
    shape: tuple[int, ...]
    data: bytes


class _Head(msgspec.Struct):
    kind: str
    version: int
    labels: dict[str, str]


class _Archive(_Head):
    sections: dict[str, dict[str, _Array]]


def _pack_array(array: object) -> _Array:
    values = np.asarray(array)
    return _Array(values.dtype.str, values.shape, values.tobytes())  # type: ignore[arg-type]


def encode(kind: str, labels: Mapping[str, str], sections: Mapping[str, Arrays]) -> bytes:
    packed = {
        section: {name: _pack_array(array) for name, array in arrays.items()}
        for section, arrays in sections.items()
    }
    body = msgspec.msgpack.encode(_Archive(kind, VERSION, dict(labels), packed), order="sorted")
    return body + hashlib.sha256(body).digest()


def checksum(data: bytes) -> str:
    """A short name for what `encode` returned."""
    return data[-_CHECKSUM_BYTES:].hex()[:16]


def labels_of(data: bytes) -> dict[str, str]:
    """Of an archive that is known to be whole. The arrays are not read."""
    return msgspec.msgpack.decode(memoryview(data)[:-_CHECKSUM_BYTES], type=_Head).labels


def decode(kind: str, data: bytes) -> tuple[dict[str, str], dict[str, Arrays]]:
    """The labels and sections of an archive. Raises ValueError, naming what is wrong."""
    body = memoryview(data)[:-_CHECKSUM_BYTES]
    if hashlib.sha256(body).digest() != data[-_CHECKSUM_BYTES:]:
        raise ValueError(f"it is damaged, or not a voxgate {kind} (wrong checksum)")
    try:
        archive = msgspec.msgpack.decode(body, type=_Archive)
    except msgspec.DecodeError as error:
        raise ValueError(f"it is not a voxgate {kind} ({error})") from error
    if archive.kind != kind:
        raise ValueError(f"it is a {archive.kind}, not a {kind}")
    if archive.version > VERSION:
        raise ValueError(f"its format {archive.version} needs a newer voxgate")
    sections: dict[str, Arrays] = {
        section: {
            name: np.frombuffer(array.data, array.dtype).reshape(array.shape)
            for name, array in arrays.items()
        }
        for section, arrays in archive.sections.items()
    }
    if not all(np.isfinite(a).all() for arrays in sections.values() for a in arrays.values()):
        raise ValueError("it holds numbers that are not finite")
    return archive.labels, sections


def fingerprint(arrays: Arrays) -> str:
    """A short name that changes when any of the values does."""
    return checksum(encode("fingerprint", {}, {"": arrays}))
