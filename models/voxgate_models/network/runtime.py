"""Running a graph on ONNX Runtime: a model file as it is, or our 8-bit rebuild of CAM++."""

import os

# ONNX Runtime reports to Microsoft unless this is set before it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime

from voxgate_models.arrays import Arrays, Floats

# Banks within 24 nats of their mean, rounded four ways: together the copies carry ten bits.
INPUT_STEP = 24 / 127
DITHER = np.array([-3, -1, 1, 3], np.float32) / 8
# x86 without VNNI adds the products of two neighbouring inputs in 16 bits. Equal copies would
# overflow that all the time, and opposite ones never do.
SIGNS = np.array([1, -1, 1, -1])

_SEGMENT_FRAMES = 100  # after the network has halved the frame rate
_LONG_FRAMES = 1000
_FATAL_ONLY = 4  # errors reach the caller as exceptions; they need not be printed too


def open_session(model: bytes, *, optimize: bool = True) -> onnxruntime.InferenceSession:
    """One thread, because the daemon spreads whole attempts over the cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    options.enable_mem_pattern = False  # it would keep a plan for every length ever seen
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def _run(session: onnxruntime.InferenceSession, inputs: Arrays, frames: int) -> Floats:
    options = None
    if frames > _LONG_FRAMES:
        options = onnxruntime.RunOptions()
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    embedding: Floats = session.run(None, inputs, options)[0].ravel()
    return embedding


class PlainModel:
    def __init__(self, model: bytes) -> None:
        self._session = open_session(model)

    def __call__(self, centred: Floats) -> Floats:
        inputs = {self._session.get_inputs()[0].name: centred[None]}
        return _run(self._session, inputs, len(centred))


class Int8Model:
    def __init__(self, model: bytes) -> None:
        self._session = open_session(model, optimize=False)

    def __call__(self, centred: Floats) -> Floats:
        levels = (centred / np.float32(INPUT_STEP) + np.float32(128.5)).clip(1.5, 255.5)
        codes = np.empty((1, *centred.shape, len(DITHER)), np.uint8)
        for copy, offset in enumerate(DITHER):
            codes[0, :, :, copy] = levels + offset
        codes *= SIGNS.astype(np.uint8)  # it wraps, which mirrors a code about 128

        count = (len(centred) + 1) // 2
        segments = np.arange(count, dtype=np.int64) // _SEGMENT_FRAMES
        members = segments == np.arange(segments[-1] + 1)[:, None]
        # A frame's context is the mean of its segment plus the mean of the whole.
        pooling = members / members.sum(axis=1, keepdims=True) + 1 / count
        inputs: Arrays = {
            "banks": codes,
            "pooling": pooling.astype(np.float32),
            "segments": segments,
            "to mean": np.full(count, 1 / count, np.float32),
            "to variance": np.full(count, 1 / (count - 1), np.float32),
        }
        return _run(self._session, inputs, len(centred))
