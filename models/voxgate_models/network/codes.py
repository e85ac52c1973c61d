"""An ONNX graph under construction, whose tensors are 8-bit codes with the channels last.

ONNX Runtime gives a tensor one scale. Ours have one per channel: the nodes all see a scale of 1,
and the true scales are folded into the weights on either side.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper, numpy_helper

from voxgate_models.arrays import Floats

CONTRIB = "com.microsoft"


@dataclass(frozen=True)
class Grid:
    """What a code stands for: (code - zero) * step[channel].

    With a zero of 0 the codes cannot go negative, so rounding to the grid is also a ReLU.
    """

    step: Floats
    zero: int = 0


@dataclass(frozen=True)
class Codes:
    name: str
    grid: Grid


def _round_taps(exact: Floats) -> Floats:
    """Rounds [outputs, inputs, taps] so that the errors of a kernel's taps cancel.

    Neighbouring frames and bands are alike, so the sum of those errors matters most.
    """
    rounded = np.rint(exact)
    error = exact - rounded
    missing = np.rint(error.sum(axis=2, keepdims=True))
    nearest_first = np.argsort(np.argsort(-error * np.sign(missing), axis=2), axis=2)
    nudged: Floats = rounded + np.sign(missing) * (nearest_first < abs(missing))
    return nudged.clip(-127, 127)


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[object, onnx.TensorProto] = {}

    def node(self, operator: str, *inputs: str, domain: str = "", **attributes: Any) -> str:
        output = f"t{len(self._nodes)}"
        self._nodes.append(
            helper.make_node(operator, inputs, [output], domain=domain, **attributes)
        )
        return output

    def constant(self, value: ArrayLike, dtype: type = np.float32) -> str:
        """Equal ones are stored once, since the runtime visits each of them at every call."""
        array: NDArray[Any] = np.asarray(value, dtype)
        if (key := (dtype, array.shape, array.tobytes())) not in self._constants:
            self._constants[key] = numpy_helper.from_array(array, f"c{len(self._constants)}")
        return self._constants[key].name

    def scale_and_zero(self, grid: Grid, scale: float = 1) -> tuple[str, str]:
        return self.constant(scale), self.constant(grid.zero, np.uint8)

    def reshape(self, tensor: str, *shape: int) -> str:
        return self.node("Reshape", tensor, self.constant(shape, np.int64))

    def convolve(
        self, source: Codes, weight: Floats, bias: Floats, mean: Floats, grid: Grid, **geometry: Any
    ) -> Codes:
        """`mean` is the usual input per channel; the bias cancels the rounding error there."""
        flat = weight.reshape(*weight.shape[:2], -1) * source.grid.step[:, None]
        # The floor keeps the bias of a dead channel within 32 bits.
        unit = np.maximum(abs(flat).max(axis=(1, 2)) / 127, (abs(bias) + grid.step) * 1e-7)
        exact = flat / unit[:, None, None]
        rounded = _round_taps(exact)
        offset = bias / unit + (exact - rounded).sum(axis=2) @ (mean / source.grid.step)
        return self._integer_convolution(
            source, rounded.reshape(weight.shape), offset, unit, grid, **geometry
        )

    def rescale(self, source: Codes, gain: Floats, bias: Floats, grid: Grid) -> Codes:
        """A batch norm, as a depthwise convolution."""
        gain = gain * source.grid.step
        unit = np.maximum(abs(gain) / 127, (abs(bias) + grid.step) * 1e-7)
        weight = np.rint(gain / unit)[:, None, None]
        return self._integer_convolution(source, weight, bias / unit, unit, grid, group=len(gain))

    def _integer_convolution(
        self, source: Codes, weight: Floats, bias: Floats, unit: Floats, grid: Grid, **geometry: Any
    ) -> Codes:
        name = self.node(
            "QLinearConv",
            source.name,
            *self.scale_and_zero(source.grid),
            self.constant(weight, np.int8),
            self.constant(unit / grid.step),
            self.constant(0, np.int8),
            *self.scale_and_zero(grid),
            self.constant(np.rint(bias), np.int32),
            domain=CONTRIB,
            channels_last=1,
            **geometry,
        )
        return Codes(name, grid)

    def serialize(self, inputs: list[onnx.ValueInfoProto], output: str) -> bytes:
        outputs = [helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)]
        constants = list(self._constants.values())
        graph = helper.make_graph(self._nodes, "voxgate", inputs, outputs, constants)
        opsets = [helper.make_opsetid("", 13), helper.make_opsetid(CONTRIB, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=7)
        return bytes(model.SerializeToString())
