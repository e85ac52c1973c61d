import numpy as np
import pytest

from voxgate_models.frames import KALDI_BANKS
from voxgate_models.gate import EnergyGate, VoiceGate
from voxgate_models.listener import Listener
from voxgate_models.pack import shipped_pack
from voxgate_tools.demo.voices import ADA

GATES = {"energy": EnergyGate, "voice": lambda: VoiceGate(shipped_pack("speech").sections["gate"])}
HISS = np.random.default_rng(0).normal(0, 1e-3, 32000)


def heard(samples, gate, block_frames=1000):
    listener = Listener(16000, KALDI_BANKS, GATES[gate]())
    listener.queue.push(samples)
    while listener.queue.frames:
        listener.advance(min(block_frames, listener.queue.frames))
    listener.drain()
    return listener


def scene():
    return np.concatenate([HISS, ADA.test() + np.resize(HISS, len(ADA.test())), HISS])


@pytest.mark.parametrize("gate", GATES)
def test_speech_passes_and_the_hiss_around_it_does_not(gate):
    listener = heard(scene(), gate)
    assert len(listener.is_speech) == listener.audio_frames
    assert not listener.is_speech[:190].any()
    assert not listener.is_speech[-180:].any()
    assert listener.is_speech[200:-200].mean() > 0.7
    assert listener.pause_frames >= 180
    np.testing.assert_allclose(listener.speech, KALDI_BANKS(scene())[listener.is_speech], atol=1e-3)


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize(("gain", "block_frames"), [(1e-3, 1000), (30, 1000), (1, 1), (1, 13)])
def test_neither_the_level_nor_the_block_size_matters(gate, gain, block_frames):
    differing = (
        heard(gain * scene(), gate, block_frames).is_speech != heard(scene(), gate).is_speech
    )
    assert differing.sum() <= 1


@pytest.mark.parametrize("gate", GATES)
def test_later_audio_changes_no_earlier_verdict(gate):
    early = heard(scene()[:64000], gate).is_speech[: -1 - GATES[gate]().delay_frames]
    np.testing.assert_array_equal(heard(scene(), gate).is_speech[: len(early)], early)


def test_the_problem_with_the_audio_is_named():
    roar = np.random.default_rng(1).normal(0, 0.4 * ADA.test().std(), len(scene()))
    assert heard(scene(), "voice").problem() is None
    assert heard(HISS, "voice").problem() == "no_speech"
    assert heard((20 * scene()).clip(-1, 1), "voice").problem() == "clipped"
    assert heard(scene() + roar, "voice").problem() == "too_noisy"
