"""The speaker-embedding network, on ONNX Runtime."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime

from voxgate_models.arrays import Floats
from voxgate_models.network.probe import is_campplus, probe_banks

CAMPPLUS = "campplus"


@dataclass(frozen=True)
class Network:
    extractor: str
    _session: onnxruntime.InferenceSession

    @classmethod
    def load(cls, path: Path, cache_dir: Path | None = None) -> "Network":
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        if is_campplus(cls("", session).embed(probe_banks())):
            return cls(CAMPPLUS, session)
        return cls("onnx-" + hashlib.sha256(Path(path).read_bytes()).hexdigest()[:16], session)

    def embed(self, banks: Floats) -> Floats:
        centred = (banks - banks.mean(axis=0)).astype(np.float32)
        name = self._session.get_inputs()[0].name
        embedding: Floats = self._session.run(None, {name: centred[None]})[0][0]
        return embedding
