"""Enrolling and claiming with audio that a benchmark has altered. A clip is (samples, words)."""

from contextlib import suppress

from accuracy import SHARED
from voxgate import VoxgateError
from voxgate_daemon.model_files import load_network
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_models.arrays import RATE_HZ


def verifier_for(preset, pack=None):
    return Verifier(load_preset(preset), pack, load_network(SHARED / "models" / "campplus.onnx"))


def enrolled(verifier, clips_by_speaker):
    """The voiceprints of those who were not refused."""
    voiceprints = {}
    for speaker, clips in clips_by_speaker.items():
        enrollment = verifier.enrollment()
        with suppress(VoxgateError):
            for samples, words in clips:
                enrollment.begin_clip(RATE_HZ, words)
                enrollment.feed(samples)
                enrollment.end_clip()
            voiceprints[speaker] = enrollment.finish()
    return voiceprints


def accepts(verifier, voiceprints, tests):
    """Whether each (speaker, clip) passed under its own name, and under each of the others."""
    own, others = [], []
    for speaker, (samples, words) in tests:
        trials = verifier.trials(list(voiceprints.values()), RATE_HZ, words)
        trials.feed(samples)
        trials.finish()
        outcomes = (trial.outcome == "accept" for trial in trials.results())
        passed = dict(zip(voiceprints, outcomes, strict=True))
        own.append(passed.pop(speaker, False))
        others += passed.values()
    return own, others
