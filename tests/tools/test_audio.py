import contextlib
import io
import os
import sys
import wave

import av
import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from voxgate.errors import VoxgateError
from voxgate_tools.audio import open_audio, read_audio
from voxgate_tools.demo.voices import ADA, RATE_HZ


@pytest.fixture(scope="module")
def speech():
    return ADA.test()[: 2 * RATE_HZ]


def wav_bytes(channels, rate_hz=RATE_HZ):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((len(channels), 2, rate_hz, 0, "NONE", ""))
        writer.writeframes((np.stack(channels, axis=1) * 32767).astype("<i2").tobytes())
    return file.getvalue()


def encode(path, samples, codec, rate_hz):
    frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
    frame.rate, frame.pts = RATE_HZ, 0
    with av.open(path, "w") as container:
        track = container.add_stream(codec, rate=rate_hz, layout="mono")
        track.cctx.bit_rate = 32_000
        container.mux([*track.encode(frame), *track.encode(None)])


def likeness(path, speech):
    """The peak of the normalized cross-correlation, which forgives a codec's delay."""
    decoded = soxr.resample(*read_audio(path), RATE_HZ)
    size = len(decoded) + len(speech)
    correlation = np.fft.irfft(np.fft.rfft(decoded, size) * np.fft.rfft(speech, size).conj())
    return np.abs(correlation).max() / np.linalg.norm(decoded) / np.linalg.norm(speech)


@pytest.mark.parametrize(
    ("name", "codec", "rate_hz"),
    [
        ("memo.m4a", "aac", 44_100),
        ("memo.caf", "alac", 48_000),
        ("browser.webm", "libopus", 48_000),
        ("clip.mp3", "libmp3lame", 22_050),
        ("clip.wma", "wmav2", 32_000),
        ("studio.aiff", "pcm_s24be", 192_000),
        ("studio.wav", "pcm_f64le", 96_000),
        ("arecord.wav", "pcm_u8", 8_000),
        ("call.wav", "pcm_alaw", 8_000),
        ("call.au", "pcm_mulaw", 8_000),
        ("dictation.wav", "adpcm_ima_wav", 11_025),
        ("headerless.ul", "pcm_mulaw", 8_000),
        ("headerless.g722", "g722", 16_000),
    ],
)
def test_a_codec_gives_back_the_speech(tmp_path, speech, name, codec, rate_hz):
    encode(tmp_path / name, speech, codec, rate_hz)
    assert read_audio(tmp_path / name)[1] == rate_hz
    assert likeness(tmp_path / name, speech) > 0.75


@pytest.mark.parametrize(
    "gains", [(1, 1), (0, 1), (1, 0), (1, -1), (0, 0, 1, 0, 0, 0), (0,) * 11 + (1,)]
)
def test_dead_and_mirrored_channels_leave_the_speech(tmp_path, speech, gains):
    path = tmp_path / "channels.wav"
    path.write_bytes(wav_bytes([gain * speech for gain in gains]))
    assert likeness(path, speech) > 0.999


@pytest.mark.parametrize("name", ["wrong.mp3", "wrong.ul", "none", "tcp:名 é.WAV", "-"])
def test_the_content_decides_and_not_the_name(tmp_path, speech, name):
    (tmp_path / name).write_bytes(wav_bytes([speech]))
    assert likeness(tmp_path / name, speech) > 0.999


@pytest.mark.parametrize("tail", [b"TAG" + b"\xe9" * 125, b"LYRICSBEGIN" * 90, bytes(3000)])
def test_what_taggers_append_to_an_mp3_is_ignored(tmp_path, speech, tail):
    path = tmp_path / "tagged.mp3"
    encode(path, speech, "libmp3lame", 22_050)
    path.write_bytes(path.read_bytes() + tail)
    assert likeness(path, speech) > 0.9


def test_a_tag_that_is_not_utf_8_is_ignored(tmp_path, speech):
    wav, tags = wav_bytes([speech]), b"LIST\x10\0\0\0INFOIART\x04\0\0\0Zo\xeb\0"
    (tmp_path / "windows.wav").write_bytes(wav[:36] + tags + wav[36:])
    assert likeness(tmp_path / "windows.wav", speech) > 0.999


def test_a_recording_cut_off_in_the_middle_of_a_sample_keeps_the_rest(tmp_path, speech):
    path = tmp_path / "cut.wav"
    path.write_bytes(wav_bytes([speech, speech])[:-4001])
    assert likeness(path, speech) > 0.9


def test_a_hole_in_the_middle_is_refused(tmp_path, speech):
    path = tmp_path / "torn.m4a"
    encode(path, speech, "aac", 44_100)
    content = path.read_bytes()
    path.write_bytes(content[:3000] + b"\x55" * 1000 + content[4000:])
    with pytest.raises(VoxgateError, match="damaged"):
        read_audio(path)


@contextlib.contextmanager
def piped(content):
    """The reading and writing ends of a pipe that holds this content."""
    reading, writing = os.pipe()
    os.write(writing, content)
    with os.fdopen(reading) as reader, os.fdopen(writing) as writer:
        yield reader, writer


@pytest.mark.timeout(10)
@pytest.mark.filterwarnings("error")  # PyAV turns a timeout inside a read into a warning
def test_a_pipe_is_decoded_before_it_ends(monkeypatch, speech):
    with piped(wav_bytes([speech])[: 44 + RATE_HZ]) as (reader, _):  # half a second
        monkeypatch.setattr(sys, "stdin", reader)
        with open_audio("-") as audio:
            first = next(audio.chunks)
    np.testing.assert_allclose(first, speech[: len(first)], atol=1e-4)


@pytest.mark.parametrize("kind", ["stereo", "tagged", "no length", "ogg", "m4a"])
def test_a_pipe_gives_the_same_samples_as_a_file(tmp_path, monkeypatch, speech, kind):
    wav = wav_bytes([speech[:8000], speech[8000:16000]])
    encode(tmp_path / "memo.m4a", np.tile(speech, 5), "aac", 44_100)
    content = {
        "m4a": (tmp_path / "memo.m4a").read_bytes(),
        "stereo": wav,
        "tagged": wav + b"LIST\x04\0\0\0INFO",
        "no length": wav[:40] + bytes(4) + wav[44:],
        "ogg": ADA.test_file.read_bytes(),
    }[kind]
    (tmp_path / "file").write_bytes(content)
    with piped(content) as (reader, writer):
        writer.close()
        monkeypatch.setattr(sys, "stdin", reader)
        np.testing.assert_equal(read_audio("-"), read_audio(tmp_path / "file"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"dear diary\n", "not audio"),
        (wav_bytes([np.zeros(9)])[:30], "cut short"),
        (wav_bytes([np.zeros(0)]), "no samples"),
        (b"1\n00:00:01,000 --> 00:00:02,000\nhello\n", "no audio track"),
        (None, "no such file"),
    ],
)
def test_an_unreadable_file_is_named_with_the_cause(tmp_path, content, cause):
    path = tmp_path / "memo.wav"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(VoxgateError, match=f"memo.wav: .*{cause}"):
        read_audio(path)


def test_a_playlist_cannot_reach_other_files(tmp_path, monkeypatch, speech):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.wav").write_bytes(wav_bytes([speech]))
    (tmp_path / "upload.wav").write_text("ffconcat version 1.0\nfile private.wav\n")
    with pytest.raises(VoxgateError, match=r"upload\.wav"):
        read_audio("upload.wav")


@given(damage=st.dictionaries(st.integers(0, 43), st.integers(0, 255), max_size=4))
def test_a_damaged_header_gives_samples_or_a_refusal(tmp_path_factory, damage):
    content = bytearray(wav_bytes([np.linspace(-1, 1, 400)]))
    for position, byte in damage.items():
        content[position] = byte
    path = tmp_path_factory.getbasetemp() / "damaged.wav"
    path.write_bytes(content)
    try:
        samples, rate_hz = read_audio(path)
    except VoxgateError as error:
        refusal = error.code
    else:
        refusal = None
        assert (samples.ndim, samples.dtype, rate_hz > 0) == (1, np.float32, True)
    assert refusal in (None, "unreadable_audio")
