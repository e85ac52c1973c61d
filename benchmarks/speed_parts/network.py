"""The embedding network by itself, in 8 bits and in float32."""

import time
from collections.abc import Iterator

import numpy as np

from sherpa import Sherpa
from speed_parts.rig import Rig, median_ms
from voxgate_models.acoustics import levelled
from voxgate_models.arrays import STEP_SAMPLES, unit
from voxgate_models.frames import KALDI_BANKS
from voxgate_models.network import Network
from voxgate_tools.evaluation.exhibits import Table


def calls(rig: Rig) -> Iterator[Table]:
    fast, plain = Network.load(rig.model), Network.load(rig.model, int8=False)
    sherpa = Sherpa(rig.model)

    def timings(frames: int) -> list[str]:
        samples = rig.workload("cross-chapter").true_claims[0].clip.samples[: frames * STEP_SAMPLES]
        banks = KALDI_BANKS(samples)
        runs = lambda: sherpa.embed(samples), lambda: plain.embed(banks), lambda: fast.embed(banks)
        rounds = [[median_ms(run, 3, time.process_time) for run in runs] for _ in range(7)]
        return [f"{frames / 100:g} s", *(f"{ms:.1f}" for ms in np.median(rounds, axis=0))]

    def agreement(protocol: str) -> list[str]:
        claims = rig.workload(protocol).true_claims[:60]
        looks = [levelled(KALDI_BANKS(claim.clip.samples)[:200]) for claim in claims]
        cosines = [unit(fast.embed(banks)) @ unit(plain.embed(banks)) for banks in looks]
        return [f"`{protocol}`", f"{np.mean(cosines):.4f}", f"{np.min(cosines):.4f}"]

    yield Table(
        "One call of the network",
        "CPU milliseconds. sherpa-onnx's include its filter banks.",
        ["Audio", "sherpa-onnx", "float32", fast.precision],
        [timings(frames) for frames in (100, 200, 400)],
    )
    yield Table(
        "8 bits against float32",
        "The cosine between the two embeddings of a test's first 2 s, over 60 tests.",
        ["Protocol", "Mean", "Lowest"],
        [agreement(protocol) for protocol in ("emotion", "cross-chapter", "doorway", "telephone")],
    )
