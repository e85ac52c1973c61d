"""Strangers who share a distortion sound alike, and must not get in for that."""

from functools import partial

import numpy as np
import pytest
import soxr
from scipy import signal

from verifiers import decide, enroll
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_models.channel import rms
from voxgate_models.pack import Pack
from voxgate_tools.evaluation.protocol import read_protocol
from voxgate_tools.training.observing import RememberingNetwork


def clipped(samples):
    return np.clip(2 * samples / rms(samples), -1, 1)


def faster(samples):
    return soxr.resample(samples, 1.35 * 16000, 16000)


def vocoded(samples, phases):
    """Each frame's lowest cepstra, with those phases."""
    cepstra = np.fft.irfft(np.log(abs(signal.stft(samples, nperseg=320)[2]) + 1e-7), axis=0)
    cepstra[24:-23] = 0
    outline = np.fft.rfft(cepstra, axis=0).real
    spectra = np.exp(outline + 1j * phases(outline.shape))
    return signal.istft(spectra, nperseg=320)[1].astype(np.float32)


def whispered(samples):
    return vocoded(samples, partial(np.random.default_rng(len(samples)).uniform, 0, 2 * np.pi))


def robotic(samples):
    """One pulse in the middle of each frame."""
    return vocoded(samples, lambda shape: np.pi * np.arange(shape[0])[:, None])


def holed(samples):
    arrived = np.random.default_rng(len(samples)).random(len(samples)) > 0.15
    return samples * arrived.repeat(320)[: len(samples)]


def without_allowance(verifier):
    emptied = {name: {} for name in verifier.pack.sections if name.startswith("allowance/")}
    return Verifier(verifier.preset, verifier.pack.updated(Pack(emptied)), verifier.network)


def speech_of(shared, name, speakers):
    """Each speaker's enrollment clips, and two tests, as samples and words."""
    protocol = read_protocol(shared / "protocols" / name)

    def heard(speech):
        return protocol.audio(speech), speech.words

    return [
        (
            [heard(clip) for clip in model.clips],
            [heard(t.speech) for t in protocol.tests if t.speaker == model.speaker][:2],
        )
        for model in protocol.models[:speakers]
    ]


@pytest.fixture(scope="module")
def readers(shared):
    return speech_of(shared, "cross-chapter", 16)


def trials_of(verifier, voiceprints, samples, words=()):
    trials = verifier.trials(voiceprints, 16000, words)
    decide(trials, samples)
    return trials.results()


@pytest.mark.parametrize(
    ("preset", "distort"),
    [
        ("default", faster),
        ("default", whispered),
        ("default", robotic),
        ("lite", faster),
        ("lite", holed),
    ],
)
def test_it_keeps_out_strangers_whom_a_shared_distortion_would_let_in(
    readers, network, preset, distort
):
    guarded = Verifier(load_preset(preset), network=RememberingNetwork(network))
    voiceprints = [enroll(guarded, [distort(clip) for clip, _ in clips]) for clips, _ in readers]

    def let_in(verifier):
        return sum(
            trial.outcome == "accept"
            for speaker, (_, tests) in enumerate(readers)
            for samples, _ in tests
            for claimed, trial in enumerate(trials_of(verifier, voiceprints, distort(samples)))
            if claimed != speaker
        )

    unguarded = let_in(without_allowance(guarded))
    assert unguarded >= 8
    assert let_in(guarded) <= unguarded / 6


def test_distortion_on_one_side_or_none_costs_nothing(readers, network):
    guarded = Verifier(load_preset("default"), network=network)
    clips, tests = readers[0]
    voiceprint = enroll(guarded, [clip for clip, _ in clips])
    for samples in (tests[0][0], clipped(tests[0][0])):
        with_it, without = (
            trials_of(verifier, [voiceprint], samples)[0].score
            for verifier in (guarded, without_allowance(guarded))
        )
        assert with_it == without


def test_prompted_digits_allow_for_it_too(shared, network):
    guarded = Verifier(load_preset("digits"), network=network)
    clips, tests = speech_of(shared, "digits-en", 1)[0]
    enrollment = guarded.enrollment()
    for samples, words in clips:
        enrollment.begin_clip(16000, words)
        enrollment.feed(clipped(samples))
        enrollment.end_clip()
    voiceprint, (samples, words) = enrollment.finish(), tests[0]
    with_it, without = (
        trials_of(verifier, [voiceprint], clipped(samples), words)[0].score
        for verifier in (guarded, without_allowance(guarded))
    )
    assert with_it < without - 1


def test_a_true_speaker_who_is_held_back_is_told_why(readers, network):
    guarded = Verifier(load_preset("default"), network=network)
    unguarded, held_back = without_allowance(guarded), 0
    for clips, tests in readers[:8]:
        voiceprint = enroll(guarded, [faster(clip) for clip, _ in clips])
        verdict, otherwise = (
            decide(verifier.verification(voiceprint, 16000), faster(tests[0][0]))
            for verifier in (guarded, unguarded)
        )
        assert trials_of(guarded, [voiceprint], faster(tests[0][0]))[0].reason == verdict.reason
        if verdict.reason == "distorted":
            assert (verdict.outcome, otherwise.outcome) == ("undecided", "accept")
            held_back += 1
    assert held_back >= 3
