"""The paper's system through the socket, against two ways of scoring its models in a loop."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from sklearn.mixture import GaussianMixture

from speed_parts.load import Caller
from speed_parts.rig import Rig
from voxgate_daemon.scoring import load_preset
from voxgate_daemon.scoring.verifier import load_pack
from voxgate_models.arrays import FRAMES_PER_SECOND, Arrays, Floats
from voxgate_models.gmm import Mixture, frame_scores
from voxgate_models.pack import Pack
from voxgate_models.speaker_gmm import PAPER_BANKS, mfccs
from voxgate_tools.evaluation.exhibits import Table

PRESET = "paper-selection"
_COHORT = "cohort/speaker-gmm"
_MODELS = 36
_LINES = 300
_CHUNK_FRAMES = 10
# Settings, and whether paced. An unpaced attempt would send audio past its decision.
_WAYS = {
    "every frame (`gate=none`)": ({"to_the_end": True, "gate": "none"}, False),
    "whole tests": ({"to_the_end": True}, False),
    "until decided": ({}, True),
}


def _models(count: int) -> Arrays:
    cohort = load_pack(load_preset(PRESET)).sections[_COHORT]
    return {name: np.resize(rows, (count, *rows.shape[1:])) for name, rows in cohort.items()}


def pack_of_36(rig: Rig) -> Path:
    """A cohort of 35, as in the paper. The claimed speaker is the 36th."""
    path = rig.folder / "cohort-35.pack"
    path.write_bytes(Pack({_COHORT: _models(_MODELS - 1)}).to_bytes())
    return path


def _scikit_learn(weights: Floats, means: Floats, variances: Floats) -> GaussianMixture:
    model = GaussianMixture(len(weights), covariance_type="diag")
    model.weights_, model.means_, model.precisions_cholesky_ = weights, means, variances**-0.5
    return model


def _times_real_time(score: Callable[[Floats], object], frames: Floats) -> float:
    began = time.process_time()
    for start in range(0, len(frames), _CHUNK_FRAMES):
        score(frames[start : start + _CHUNK_FRAMES])
    return len(frames) / FRAMES_PER_SECOND / (time.process_time() - began)


def throughput(rig: Rig) -> Iterator[Table]:
    workload, stacked = rig.workload("emotion"), Mixture.from_arrays(_models(_MODELS))
    frames = np.concatenate([mfccs(PAPER_BANKS(c.clip.samples)) for c in workload.true_claims])
    members = zip(stacked.weights, stacked.means, stacked.variances, strict=True)
    loop, coefficients = [_scikit_learn(*member) for member in members], stacked.coefficients()

    def by_loop(chunk: Floats) -> list[Floats]:
        return [model.score_samples(chunk) for model in loop]

    def by_product(chunk: Floats) -> Floats:
        return frame_scores(coefficients, chunk)

    np.testing.assert_allclose(by_product(frames[:100]), by_loop(frames[:100]), rtol=1e-3)

    speeds, loop_speeds, product_speeds = {}, [], []
    for way, (settings, paced) in _WAYS.items():
        with rig.daemon(PRESET, workload, pack=pack_of_36(rig), workers=1, **settings) as daemon:
            caller = Caller(daemon, workload.true_claims, _LINES if paced else 8, paced=paced)
            load = caller.run(5, settle_seconds=8 if paced else 1)
        name = f"daemon, {way}, {'live' if paced else 'unpaced'}"
        speeds[name] = load.decided_seconds / load.daemon_cpu_seconds
        loop_speeds.append(_times_real_time(by_loop, frames[:1000]))
        product_speeds.append(_times_real_time(by_product, frames[:40_000]))
    slow, bare = np.median(loop_speeds), np.median(product_speeds)
    speeds = {"scikit-learn, `score_samples` per model": slow, "one matrix product": bare, **speeds}
    yield Table(
        "Gaussian mixtures",
        f"`{PRESET}` on `emotion`: {_MODELS} models of 32 components a stream, in 100 ms chunks."
        " The first two rows only score ready-made frames. The daemon also pays for its socket,"
        f" the features, the decisions and the audit log. Live is {_LINES} streams in real time.",
        ["Way", "Seconds of audio per CPU second", "Times the loop", "Share of the product"],
        [[way, f"{x:.0f}", f"{x / slow:.0f}", f"{x / bare:.2f}"] for way, x in speeds.items()],
    )
