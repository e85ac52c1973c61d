import zlib

import numpy as np
import pytest

from corpora import hiss, write_tables, write_wav
from voxgate import VoxgateError
from voxgate_tools.evaluation.protocol import read_protocol

A, B, NOISE = hiss(1, 1), hiss(0.5, 2), hiss(0.3, 3)
ECHO = np.array([1, 0, 0, -0.5, 0.25], np.float32)


@pytest.fixture
def read(tmp_path):
    write_wav(tmp_path / "channels" / "echo.wav", ECHO)
    noise, speech = tmp_path / "corpora" / "noise", tmp_path / "corpora" / "speech"
    write_wav(noise / "rain.wav", NOISE)
    write_tables(noise, wav_scp="rain rain.wav", utt2spk="rain rain")
    write_wav(speech / "a.wav", A)
    write_wav(speech / "b.wav", B)
    write_tables(speech, wav_scp="a a.wav\nb b.wav", utt2spk="a ada\nb bo", text="a 1 2\nb 3")

    def read(**tables):
        usual = {"corpus": "../../corpora/speech", "enroll": "ada a\nbo b", "tests": "t ada - a"}
        return read_protocol(write_tables(tmp_path / "protocols" / "p", **usual | tables))

    return read


def degraded(samples, snr_db, start=0):
    """The definition of channel=echo,noise=rain, written out."""
    echoed = np.convolve(samples, ECHO)[: len(samples)]
    echoed *= np.linalg.norm(samples) / np.linalg.norm(echoed)
    noise = NOISE[(start + np.arange(len(samples))) % len(NOISE)]
    gain = np.linalg.norm(echoed) / np.linalg.norm(noise) / 10 ** (snr_db / 20)
    return np.clip(echoed + gain * noise, -1, 1)


def test_pieces_and_fractions_are_joined_in_order(read):
    protocol = read(tests="t ada kind=x b a@0.25:0.5")
    (test,) = protocol.tests
    np.testing.assert_array_equal(protocol.audio(test.speech), np.concatenate([B, A[4000:8000]]))
    assert (test.tags, test.speech.words) == ({"kind": "x"}, ("3", "1", "2"))


@pytest.mark.parametrize("snr_db", [5, -20])
def test_channel_then_noise_then_clipping(read, snr_db):
    protocol = read(tests=f"t ada channel=echo,noise=rain,snr={snr_db} a b")
    expected = degraded(np.concatenate([A, B]), snr_db)
    np.testing.assert_allclose(protocol.audio(protocol.tests[0].speech), expected, atol=1e-5)


def test_a_site_reaches_each_enrollment_piece_and_each_test(read):
    protocol = read(site="channel=echo,noise=rain,snr=15", enroll="ada a b", tests="t ada - b a")
    heard = [*protocol.models[0].clips, protocol.tests[0].speech]
    sources = [(A, b"a"), (B, b"b"), (np.concatenate([B, A]), b"b")]
    for speech, (samples, name) in zip(heard, sources, strict=True):
        expected = degraded(samples, 15, zlib.crc32(name))
        np.testing.assert_allclose(protocol.audio(speech), expected, atol=1e-5)


def test_every_test_meets_every_model(read):
    trials = read(tests="t bo - b\nu stranger - a").trials
    assert list(zip(*trials, strict=True)) == [(0, 0, 0), (1, 0, 1), (0, 1, 0), (1, 1, 0)]


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"tests": "t ada - c"}, "tests, line 1: 'c' is no utterance"),
        ({"tests": "t ada - a@0.5:0.2"}, "must rise"),
        ({"tests": "t ada a b"}, "expected tags"),
        ({"tests": "t ada noise=rain a"}, "needs snr"),
        ({"tests": "t ada noise=hail,snr=3 a"}, "'hail' is no clip"),
        ({"tests": "t ada channel=cave a"}, "no channels/cave.wav"),
        ({"tests": "\n"}, "tests is empty"),
        ({"enroll": "Ada Lovelace a"}, "double quotes"),
        ({"site": "chanel=echo"}, "not 'chanel'"),
        ({"cohort": "ada b"}, "also evaluated"),
        ({"corpus": "nowhere"}, "no wav.scp"),
    ],
)
def test_a_mistake_is_refused_by_cause(read, tables, cause):
    with pytest.raises(VoxgateError, match=cause):
        read(**tables)


def test_the_shared_protocols_have_their_stated_sizes(shared):
    protocols = map(read_protocol, (shared / "protocols" / name for name in ("emotion", "doorway")))
    sizes = [(len(each.models), len(each.cohort), len(each.tests)) for each in protocols]
    assert sizes == [(56, 35, 1568), (29, 0, 916)]
