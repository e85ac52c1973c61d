"""A perceptron on ONNX Runtime, which lays its weights out once. BLAS would at every call."""

from collections.abc import Sequence

from onnx import TensorProto
from onnx.helper import make_tensor_value_info

from voxgate_models.arrays import Floats
from voxgate_models.network.codes import Graph
from voxgate_models.network.runtime import open_session


class Perceptron:
    """Layers of weights [inputs, outputs] and biases, with a ReLU between each two."""

    def __init__(self, layers: Sequence[tuple[Floats, Floats]]) -> None:
        graph, values = Graph(), "inputs"
        for depth, (weights, biases) in enumerate(layers):
            values = graph.node("Relu", values) if depth else values
            values = graph.node("Gemm", values, graph.constant(weights), graph.constant(biases))
        inputs = make_tensor_value_info("inputs", TensorProto.FLOAT, ["rows", len(layers[0][0])])
        self._session = open_session(graph.serialize([inputs], values))

    def __call__(self, inputs: Floats) -> Floats:
        outputs: Floats = self._session.run(None, {"inputs": inputs.astype("f4", copy=False)})[0]
        return outputs
