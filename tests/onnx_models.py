"""Tiny ONNX files, as stand-ins for other people's models."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper


def tiny_model(seed=0, bands=80, pooled=True):
    """A serialized model: each band's peak over time, projected to 16 values."""
    weight = np.random.default_rng(seed).normal(size=(bands, 16)).astype(np.float32)
    nodes = [
        helper.make_node("ReduceMax", ["feats"], ["peaks"], axes=[1], keepdims=0),
        helper.make_node("MatMul", ["peaks" if pooled else "feats", "weight"], ["embs"]),
    ]
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("feats", TensorProto.FLOAT, ["N", "T", bands])],
        [helper.make_tensor_value_info("embs", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(weight, "weight")],
    )
    opsets = [helper.make_opsetid("", 13)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=7).SerializeToString()
