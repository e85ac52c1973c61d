"""Preparing the 8-bit CAM++, checking it on this processor, and keeping it for the next start."""

import contextlib
import hashlib
import tempfile
from importlib.resources import files
from pathlib import Path

import numpy as np

from voxgate_models import archive
from voxgate_models.arrays import Arrays, Floats
from voxgate_models.network.probe import probe_banks
from voxgate_models.network.runtime import Int8Model

_RECIPE = b"5"  # part of the cache's key: change it whenever the built graph changes
_LEAST_COSINE = 0.98
_RANGES = files("voxgate_models.network") / "campplus.ranges"
_RANGES_KIND = "set of ranges"
_CACHE_KIND = "prepared network"


def encode_ranges(ranges: Arrays) -> bytes:
    return archive.encode(_RANGES_KIND, {}, {"ranges": ranges})


def cache_name(model_sha256: str) -> str:
    key = hashlib.sha256(model_sha256.encode() + _RECIPE + _RANGES.read_bytes())
    return f"campplus-{key.hexdigest()[:16]}.int8"


def prepare(model: bytes, expected: Floats, cache: Path | None) -> Int8Model | None:
    """None unless the rebuilt network's embedding of the probe agrees with `expected`."""
    # Late, because `onnx` is slow to import and a start from the cache does without it.
    import onnx

    from voxgate_models.network.int8 import build
    from voxgate_models.network.weights import read_weights

    ranges = archive.decode(_RANGES_KIND, _RANGES.read_bytes())[1]["ranges"]
    try:
        graph = build(read_weights(onnx.load_from_string(model)), ranges)
        network = Int8Model(graph)
        embedding = network(probe_banks())
    except Exception:  # an export laid out otherwise, or a runtime that lacks an operator
        return None
    cosine = embedding @ expected / np.linalg.norm(embedding) / np.linalg.norm(expected)
    if not cosine >= _LEAST_COSINE:
        return None
    if cache:
        _save(cache, {"graph": np.frombuffer(graph, np.uint8), "probe": embedding})
    return network


def restore(cache: Path) -> Int8Model | None:
    """What `prepare` kept, if it is intact and this processor still gets the same from it."""
    try:
        kept = archive.decode(_CACHE_KIND, cache.read_bytes())[1]["network"]
        network = Int8Model(kept["graph"].tobytes())
    except Exception:  # missing, damaged, or not for this version of the runtime
        return None
    return network if np.allclose(network(probe_banks()), kept["probe"], atol=1e-4) else None


def _save(cache: Path, arrays: Arrays) -> None:
    # A cache that cannot be written only costs each start a second.
    with contextlib.suppress(OSError):
        cache.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache.parent) as folder:
            draft = Path(folder, cache.name)
            draft.write_bytes(archive.encode(_CACHE_KIND, {}, {"network": arrays}))
            draft.replace(cache)
