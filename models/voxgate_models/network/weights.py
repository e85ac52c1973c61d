"""CAM++'s weights, read out of any export by following the data from layer to layer.

Layer names follow Wang et al. 2023, "CAM++: A Fast and Efficient Network for Speaker Verification
Using Context-Aware Masking". Nothing here proves that a file is CAM++: the probe does that.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import numpy_helper

from voxgate_models.arrays import Floats

LAYERS_PER_BLOCK = (12, 24, 16)
DILATIONS = (1, 2, 2)


@dataclass(frozen=True)
class Affine:
    """A convolution, weight [outputs, inputs, *kernel], or a batch norm, weight [channels]."""

    weight: Floats
    bias: Floats
    reads: str  # this export's names for the tensors on either side
    writes: str
    name: str = ""  # the same in every export

    def then(self, norm: Affine) -> Affine:
        weight, bias = (self.weight.T * norm.weight).T, self.bias * norm.weight + norm.bias
        return Affine(weight, bias, self.reads, norm.writes)


@dataclass(frozen=True)
class Residual:
    first: Affine
    second: Affine
    shortcut: Affine | None  # present where the block halves the bands


@dataclass(frozen=True)
class DenseLayer:
    norm: Affine
    bottleneck: Affine
    local: Affine
    mask_hidden: Affine
    mask_output: Affine


@dataclass(frozen=True)
class DenseBlock:
    layers: list[DenseLayer]
    dilation: int
    norm: Affine
    transit: Affine


@dataclass(frozen=True)
class Weights:
    stem: Affine
    residuals: list[Residual]
    neck: Affine
    tdnn: Affine
    blocks: list[DenseBlock]
    output: Affine


def read_weights(model: onnx.ModelProto) -> Weights:
    """Raises LookupError if the graph is not laid out as CAM++ is."""
    queues: dict[tuple[int, ...], list[Affine]] = defaultdict(list)
    for layer in named_layers(model):
        queues[layer.weight.shape].append(layer)

    def take(*shape: int) -> Affine:
        return queues[shape].pop(0)

    residuals = [
        Residual(take(32, 32, 3, 3), take(32, 32, 3, 3), take(32, 32, 1, 1) if halves else None)
        for halves in (True, False, True, False)
    ]
    blocks, width = [], 128
    for count, dilation in zip(LAYERS_PER_BLOCK, DILATIONS, strict=True):
        layers = []
        for _ in range(count):
            mask = take(64, 128, 1), take(32, 64, 1)
            layers.append(DenseLayer(take(width), take(128, width, 1), take(32, 128, 3), *mask))
            width += 32
        blocks.append(DenseBlock(layers, dilation, take(width), take(width // 2, width, 1)))
        width //= 2
    stem, neck, tdnn = take(32, 1, 3, 3), take(32, 32, 3, 3), take(128, 320, 5)
    return Weights(stem, residuals, neck, tdnn, blocks, take(192, 1024, 1))


def named_layers(model: onnx.ModelProto) -> Iterator[Affine]:
    """Names each layer by its shape and its rank among the layers of that shape.

    Those always feed one another, so every valid order of the nodes agrees on the rank.
    """
    seen: Counter[str] = Counter()
    for layer in _layers(model.graph):
        shape = "x".join(map(str, layer.weight.shape))
        seen[shape] += 1
        yield replace(layer, name=f"{shape}.{seen[shape]}")


def _layers(graph: onnx.GraphProto) -> Iterator[Affine]:
    """Convolutions and batch norms in running order, each norm folded where that is possible."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    readers: dict[str, list[onnx.NodeProto]] = defaultdict(list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)
        if node.op_type == "Constant" and node.attribute[0].HasField("t"):
            constants[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
        elif node.op_type == "Identity" and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]]

    def norm(node: onnx.NodeProto) -> Affine:
        gain, shift, mean, variance = (constants[name] for name in node.input[1:])
        epsilon = next((a.f for a in node.attribute if a.name == "epsilon"), 1e-5)
        weight = gain / np.sqrt(variance + epsilon)
        return Affine(weight, shift - mean * weight, node.input[0], node.output[0])

    def sole_norm_after(node: onnx.NodeProto) -> onnx.NodeProto | None:
        match readers[node.output[0]]:
            case [reader] if reader.op_type == "BatchNormalization":
                return reader
            case [reader] if reader.op_type in ("Squeeze", "Reshape", "Flatten", "Identity"):
                return sole_norm_after(reader)
        return None

    folded = set()
    for node in graph.node:
        if node.op_type == "Conv":
            weight, *given = (constants[name] for name in node.input[1:] if name)
            bias = given[0] if given else np.zeros(len(weight), weight.dtype)
            layer = Affine(weight, bias, node.input[0], node.output[0])
            if (follower := sole_norm_after(node)) is not None:
                folded.add(follower.output[0])
                layer = layer.then(norm(follower))
            yield layer
        elif node.op_type == "BatchNormalization" and node.output[0] not in folded:
            yield norm(node)
