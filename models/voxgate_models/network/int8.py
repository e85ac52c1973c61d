"""CAM++ rebuilt from its weights as a lean 8-bit graph.

Besides the integer arithmetic, it drops the exporter's shape arithmetic and computes each
context-aware mask once per segment instead of once per frame.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from onnx import TensorProto
from onnx.helper import make_tensor_value_info

from voxgate_models.arrays import Arrays, Floats
from voxgate_models.network.codes import CONTRIB, Codes, Graph, Grid
from voxgate_models.network.probe import BANDS
from voxgate_models.network.runtime import DITHER, INPUT_STEP, SIGNS
from voxgate_models.network.weights import Affine, DenseBlock, DenseLayer, Residual, Weights

# How far beyond its measured range a tensor may go before it clips. The stacks have long tails.
_HEADROOM = 1.25
_STACK_HEADROOM = 2.4
_BRANCH_HEADROOM = 0.8  # applies only to the channel that fits its residual sum's grid worst
_STACK_ZERO = 32

# Steps that follow each channel's own peak (1) round activations best, but the next layer's
# weights then spread out and round worse than with one step for all (0).
_PLANE_FIT = 0.5
_FRAME_FIT = 0.25


def _grid(peak: Floats, fit: float) -> Grid:
    """For a ReLU's output, whose channels reach `peak`."""
    top = peak.max()
    return Grid(_HEADROOM * top * np.maximum(peak / top, 0.02) ** fit / 255)


class _Builder:
    def __init__(self, ranges: Arrays) -> None:
        self.graph = Graph()
        self._ranges = {name: rows.astype(np.float64) for name, rows in ranges.items()}

    def _peak_into(self, layer: Affine) -> Floats:
        peak: Floats = self._ranges[f"{layer.name} in"][1]
        return peak

    def _mean_into(self, layer: Affine) -> Floats:
        mean: Floats = self._ranges[f"{layer.name} in"][2]
        return mean

    def _span_after(self, layer: Affine) -> Floats:
        return self._ranges[f"{layer.name} out"][:2]

    def _convolve(self, source: Codes, layer: Affine, grid: Grid, **geometry: Any) -> Codes:
        mean = self._mean_into(layer)
        return self.graph.convolve(source, layer.weight, layer.bias, mean, grid, **geometry)

    def _convolve_2d(self, source: Codes, layer: Affine, grid: Grid, halve: bool = False) -> Codes:
        """Our planes are [frames, bands]; the export's are [bands, frames]."""
        turned = replace(layer, weight=layer.weight.swapaxes(2, 3))
        pads = [layer.weight.shape[-1] // 2] * 4
        return self._convolve(source, turned, grid, pads=pads, strides=[1, 2 if halve else 1])

    def stem(self, layer: Affine, reader: Affine) -> Codes:
        """The weights are dithered over the input's four copies too, for two more bits."""
        weight = layer.weight.swapaxes(2, 3)
        unit = abs(weight).max(axis=(1, 2, 3), keepdims=True) / 127
        weight = np.rint(weight / unit + DITHER[:, None, None]) * unit / len(DITHER)
        source = Codes("banks", Grid(SIGNS * INPUT_STEP, 128))
        grid = _grid(self._peak_into(reader), _PLANE_FIT)
        return self.graph.convolve(source, weight, layer.bias, 0 * DITHER, grid, pads=[1] * 4)

    def stage(self, source: Codes, blocks: list[Residual], reader: Affine) -> Codes:
        """Residual blocks that share one grid, so that their sums need no scale per channel."""
        peak = np.maximum(self._peak_into(blocks[1].first), self._peak_into(reader))
        grid = _grid(peak, _PLANE_FIT)

        def branch(source: Codes, layer: Affine, halve: bool) -> tuple[str, ...]:
            scale = _BRANCH_HEADROOM * float((abs(self._span_after(layer)) / grid.step).max() / 127)
            codes = self._convolve_2d(source, layer, Grid(grid.step * scale, 128), halve)
            return codes.name, *self.graph.scale_and_zero(codes.grid, scale)

        for block in blocks:
            inner_grid = _grid(self._peak_into(block.second), _PLANE_FIT)
            inner = self._convolve_2d(source, block.first, inner_grid, block.shortcut is not None)
            plain = self.graph.scale_and_zero(grid)
            skip = branch(source, block.shortcut, True) if block.shortcut else (source.name, *plain)
            operands = *branch(inner, block.second, False), *skip, *plain
            source = Codes(self.graph.node("QLinearAdd", *operands, domain=CONTRIB), grid)
        return source

    def neck(self, source: Codes, neck: Affine, tdnn: Affine, grid: Grid) -> Codes:
        """From planes to frames at half the rate. Our 320 features are ordered band first."""
        channels = len(neck.weight)
        order = np.arange(tdnn.weight.shape[1]).reshape(channels, -1).T
        plane_grid = _grid(self._peak_into(tdnn)[order].max(axis=0), _PLANE_FIT)
        planes = self._convolve_2d(source, neck, plane_grid, halve=True)
        frames = Codes(
            self.graph.reshape(planes.name, 1, -1, order.size),
            Grid(np.tile(plane_grid.step, len(order))),
        )
        weight, mean = tdnn.weight[:, order.ravel()], self._mean_into(tdnn)[order.ravel()]
        return self.graph.convolve(frames, weight, tdnn.bias, mean, grid, pads=[2, 2], strides=[2])

    def stack_steps(self, block: DenseBlock) -> Floats:
        """Steps for a block's growing stack of features.

        Every reader starts with a norm and a ReLU, so no codes go to values that all of them cut.
        """
        low, high, _ = self._ranges[f"{block.norm.name} in"] * _STACK_HEADROOM
        cut = np.full(len(low), np.inf)
        for norm in [*(layer.norm for layer in block.layers), block.norm]:
            own = np.where(norm.weight > 0, -norm.bias / norm.weight, -np.inf)
            cut[: len(own)] = np.minimum(cut[: len(own)], own)
        steps: Floats = np.maximum(high / (255 - _STACK_ZERO), -np.maximum(low, cut) / _STACK_ZERO)
        return steps.clip(min=np.median(steps) / 1000)

    def block(self, stack: Codes, steps: Floats, block: DenseBlock, grid: Grid) -> Codes:
        # The first block starts on a ReLU's codes, whose zero differs from that of the rest.
        zeros = np.full(len(steps), _STACK_ZERO)
        zeros[: len(stack.grid.step)] = stack.grid.zero

        def normalize(norm: Affine, reader: Affine) -> Codes:
            width = len(norm.weight)
            shift = (stack.grid.zero - zeros[:width]) * steps[:width]
            grid = _grid(self._peak_into(reader), _FRAME_FIT)
            return self.graph.rescale(stack, norm.weight, norm.bias + shift * norm.weight, grid)

        for layer in block.layers:
            start = len(layer.norm.weight)
            end = start + len(layer.local.weight)
            normalized = normalize(layer.norm, layer.bottleneck)
            grown = self._dense_layer(normalized, layer, block.dilation, steps[start:end])
            name = self.graph.node("Concat", stack.name, grown, axis=2)
            stack = Codes(name, Grid(steps[:end], stack.grid.zero))
        return self._convolve(normalize(block.norm, block.transit), block.transit, grid)

    def _dense_layer(self, source: Codes, layer: DenseLayer, dilation: int, steps: Floats) -> str:
        graph = self.graph
        hidden = self._convolve(
            source, layer.bottleneck, _grid(self._peak_into(layer.local), _FRAME_FIT)
        )
        peak = abs(self._span_after(layer.local)).max(axis=0)
        grid = Grid(2 * _grid(peak, fit=1).step, 128)  # both signs
        local = self._convolve(hidden, layer.local, grid, pads=[dilation] * 2, dilations=[dilation])

        context = graph.node(
            "MatMul", "pooling", graph.node("Cast", hidden.name, to=TensorProto.FLOAT)
        )
        context = graph.reshape(context, -1, len(hidden.grid.step))
        mask = self._dense(context, layer.mask_hidden, hidden.grid.step, "Relu")
        mask = self._dense(mask, layer.mask_output, 1, "Sigmoid")
        # The mask also carries each channel over from its own step to the stack's.
        mask = graph.node("Mul", mask, graph.constant(grid.step / steps))
        values = graph.node("DequantizeLinear", local.name, *graph.scale_and_zero(grid))
        masked = graph.node("Mul", values, graph.node("Gather", mask, "segments"))
        return graph.node("QuantizeLinear", masked, *graph.scale_and_zero(Grid(steps, _STACK_ZERO)))

    def _dense(self, source: str, layer: Affine, step: Floats | float, activation: str) -> str:
        weight = self.graph.constant((layer.weight[..., 0] * step).T)
        operands = source, weight, self.graph.constant(layer.bias)
        return self.graph.node("FusedGemm", *operands, domain=CONTRIB, activation=activation)

    def last_grid(self, transit: Affine) -> Grid:
        return _grid(self._span_after(transit)[1], _FRAME_FIT)

    def embedding(self, source: Codes, layer: Affine) -> str:
        """The mean and deviation over time, through the output layer.

        The sums are matrix products, which run several times as fast as the runtime's reductions.
        """
        graph = self.graph
        values = graph.node("Cast", source.name, to=TensorProto.FLOAT)
        mean = graph.node("MatMul", "to mean", values)
        centred = graph.node("Sub", values, mean)
        variance = graph.node("MatMul", "to variance", graph.node("Mul", centred, centred))
        deviation = graph.node("Sqrt", variance)
        weight = graph.constant((layer.weight[..., 0] * np.tile(source.grid.step, 2)).T)
        statistics = graph.node("Concat", mean, deviation, axis=1)
        return graph.node("Gemm", statistics, weight, graph.constant(layer.bias))


def build(weights: Weights, ranges: Arrays) -> bytes:
    """The serialized graph. `ranges` holds [low, high, mean] per channel around each layer."""
    builder = _Builder(ranges)
    residuals, blocks = weights.residuals, weights.blocks
    codes = builder.stem(weights.stem, residuals[0].first)
    codes = builder.stage(codes, residuals[:2], residuals[2].first)
    codes = builder.stage(codes, residuals[2:], weights.neck)

    steps = [builder.stack_steps(block) for block in blocks]
    first = [
        own[: len(block.layers[0].norm.weight)] for own, block in zip(steps, blocks, strict=True)
    ]
    codes = builder.neck(codes, weights.neck, weights.tdnn, Grid(first[0]))
    grids = [
        *(Grid(step, _STACK_ZERO) for step in first[1:]),
        builder.last_grid(blocks[-1].transit),
    ]
    for own, block, grid in zip(steps, blocks, grids, strict=True):
        codes = builder.block(codes, own, block, grid)

    inputs = [
        make_tensor_value_info("banks", TensorProto.UINT8, [1, "frames", BANDS, len(DITHER)]),
        make_tensor_value_info("pooling", TensorProto.FLOAT, ["segments", "halves"]),
        make_tensor_value_info("segments", TensorProto.INT64, ["halves"]),
        make_tensor_value_info("to mean", TensorProto.FLOAT, ["halves"]),
        make_tensor_value_info("to variance", TensorProto.FLOAT, ["halves"]),
    ]
    return builder.graph.serialize(inputs, builder.embedding(codes, weights.output))
