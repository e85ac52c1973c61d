"""Measures how far CAM++'s activations range on speech, which the 8-bit network is scaled to."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import onnx

from voxgate_models.arrays import Arrays, Floats
from voxgate_models.frames import KALDI_BANKS, NATS_PER_DB, log_energy
from voxgate_models.network.prepared import encode_ranges
from voxgate_models.network.runtime import open_session
from voxgate_models.network.weights import named_layers, read_weights
from voxgate_tools.training.material import Material

# The share of looks that may exceed a range. The very extremes are too erratic to scale by.
_RARE = 0.02
_LOOKS = 400


def fit_ranges(model_path: Path, material: Material, report: Callable[[int, int], None]) -> bytes:
    """The contents of `voxgate_models/network/campplus.ranges`."""

    def looks() -> Iterator[Floats]:
        for done, banks in enumerate(draw_looks(material, np.random.default_rng(0), _LOOKS), 1):
            yield banks
            report(done, _LOOKS)

    return encode_ranges(measure_ranges(model_path, looks()))


def draw_looks(material: Material, rng: np.random.Generator, count: int) -> Iterator[Floats]:
    """Filter banks of 0.5 to 3 s of speech, each through a random site, pauses mostly dropped."""
    corpora = sorted({voice.corpus for voice in material.voices})
    for _ in range(count):
        corpus = rng.choice(corpora)
        voices = [voice for voice in material.voices if voice.corpus == corpus]
        takes = voices[rng.integers(len(voices))].takes
        speech = np.concatenate(
            [takes[index][:64_000] for index in rng.integers(len(takes), size=3).tolist()]
        )
        banks = KALDI_BANKS(material.site(rng).record(speech, rng))
        energy = log_energy(banks)
        loud = energy > energy.max() - rng.uniform(30, 60) * NATS_PER_DB
        yield banks[loud][: rng.integers(50, 300)]


def measure_ranges(model_path: Path, looks: Iterable[Floats]) -> Arrays:
    """[low, high, mean] per channel, on either side of each layer."""
    model = onnx.load(model_path)
    weights = read_weights(model)
    inner_norms = {layer.norm.name for block in weights.blocks for layer in block.layers}
    tensors = {
        f"{layer.name} {side}": tensor
        for layer in named_layers(model)
        if layer.name not in {*inner_norms, weights.output.name}
        for side, tensor in (("in", layer.reads), ("out", layer.writes))
    }
    names = sorted(set(tensors.values()))
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = open_session(model.SerializeToString())

    seen: dict[str, list[Floats]] = {name: [] for name in names}
    for banks in looks:
        feed = {session.get_inputs()[0].name: (banks - banks.mean(axis=0))[None]}
        for name, values in zip(names, session.run(names, feed), strict=True):
            rows = values.reshape(values.shape[1], -1)
            seen[name].append(np.stack([rows.min(axis=1), rows.max(axis=1), rows.mean(axis=1)]))

    def overall(name: str) -> Floats:
        low, high, mean = np.stack(seen[name], axis=1)
        ends = np.quantile(low, _RARE, axis=0), np.quantile(high, 1 - _RARE, axis=0)
        return np.stack([*ends, mean.mean(axis=0)]).astype(np.float16)

    return {key: overall(name) for key, name in tensors.items()}
