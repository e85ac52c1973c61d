"""What a decision costs and how soon it comes, against sherpa-onnx on the same tests."""

import math
import time
from collections import Counter
from collections.abc import Iterator

import numpy as np

from sherpa import Sherpa
from speed_parts.rig import Rig, batches, cpu_meter, stream
from speed_parts.workload import Clip
from voxgate_models.arrays import FRAMES_PER_SECOND
from voxgate_models.frames import KALDI_BANKS, NATS_PER_DB, log_energy
from voxgate_tools.evaluation.exhibits import Table

PRESETS = {
    "emotion": "default",
    "emotion-short": "default",
    "cross-chapter": "default",
    "doorway": "default",
    "same-door": "default",
    "telephone": "default",
    "digits-en": "digits",
    "digits-ar": "digits",
}


def onset_seconds(clip: Clip) -> float:
    """The first frame within 20 dB of the loudest."""
    energy = log_energy(KALDI_BANKS(clip.samples))
    return int(np.argmax(energy > energy.max() - 20 * NATS_PER_DB)) / FRAMES_PER_SECOND


def _measure(rig: Rig, sherpa: Sherpa, protocol: str) -> tuple[list[str], list[str]]:
    workload, preset = rig.workload(protocol, rig.all_tests), PRESETS.get(protocol, "default")
    true, false = workload.true_claims, workload.false_claims
    spent, decisions = Counter(), []
    pack = {"pack": rig.arabic_pack} if protocol == "digits-ar" else {}
    with rig.daemon(preset, workload, **pack) as daemon, daemon.client() as client:
        daemon_cpu = cpu_meter(daemon)

        def decide(claims):
            return [stream(client, daemon.name_for(claim), claim.clip.chunks) for claim in claims]

        decide(true[:4])
        sherpa.embed(true[0].clip.samples)
        for own, others in zip(batches(true), batches(false), strict=True):
            began = daemon_cpu()
            decisions += decide(own)
            between = daemon_cpu()
            decide(others)
            spent.update(true=between - began, false=daemon_cpu() - between)
            began = time.process_time()
            for claim in own:
                sherpa.embed(claim.clip.samples)
            spent["sherpa"] += time.process_time() - began

    ours, impostor, peer = (spent[key] / len(true) for key in ("true", "false", "sherpa"))
    lengths = np.array([claim.clip.seconds for claim in true])
    onsets = np.array([onset_seconds(claim.clip) for claim in true])
    # Up to the end of the chunk that completes the last frame.
    heard = np.minimum([math.floor(10 * d.audio_seconds + 1.15) / 10 for d in decisions], lengths)
    our_delay, peer_delay = np.median(heard - onsets) + ours, np.median(lengths - onsets) + peer
    accepted = sum(decision.accepted for decision in decisions)
    costs = [f"{1000 * peer:.1f}", f"{1000 * ours:.1f}", f"{peer / ours:.1f}"]
    costs += [f"{1000 * impostor:.1f}", f"{peer / impostor:.1f}"]
    delays = [f"{peer_delay:.2f}", f"{our_delay:.2f}", f"{our_delay / peer_delay:.2f}"]
    name = f"`{protocol}`"
    return [name, f"`{preset}`", *costs], [name, *delays, f"{accepted} of {len(true)}"]


def cost_and_delay(rig: Rig) -> Iterator[Table]:
    sherpa = Sherpa(rig.model)
    usual = [name for name in PRESETS if name != "digits-ar" or rig.arabic_pack]
    rows = [_measure(rig, sherpa, protocol) for protocol in rig.protocols or usual]
    yield Table(
        "CPU per decision",
        "Mean CPU milliseconds. voxgate's are those of all the daemon's processes, with the audit"
        " log on, for one attempt at a time in unpaced 100 ms chunks. sherpa-onnx embeds the whole"
        " test with the same network.",
        [
            "Protocol",
            "Preset",
            "sherpa-onnx",
            "True speaker",
            "Times less",
            "Impostor",
            "Times less",
        ],
        [costs for costs, _ in rows],
    )
    yield Table(
        "Time to a decision",
        "Median seconds from a true speaker's first sound: the audio that has to be heard, plus"
        " the CPU time above. Every outcome counts.",
        ["Protocol", "sherpa-onnx", "voxgate", "Ratio", "Accepted"],
        [delays for _, delays in rows],
    )
