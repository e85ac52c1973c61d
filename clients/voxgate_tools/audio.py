"""Audio files and pipes as mono float samples. FFmpeg, through PyAV, does all the decoding."""

import io
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from numpy.typing import NDArray

from voxgate.errors import VoxgateError
from voxgate_tools.audio_pipe import Pipe, PipeInterruptedError

type Samples = NDArray[np.float32]

STDIN = "-"
_FILE_CHUNK_SAMPLES = 1 << 15
_LARGEST_PIPED_MP4_BYTES = 256 << 20
_OPTIONS = {
    # A playlist that poses as a recording must not make FFmpeg open other files or the network.
    "protocol_whitelist": "none",
    # For headerless telephone audio (.ul, .al), which FFmpeg would take to be at 44.1 kHz.
    "sample_rate": "8000",
}


@dataclass(frozen=True)
class Audio:
    """A stream of mono samples in ±1, from a file, a pipe or a microphone."""

    name: str
    rate_hz: int
    chunks: Iterator[Samples]


def read_audio(path: str | Path) -> tuple[Samples, int]:
    """A whole recording and its rate in Hz."""
    with open_audio(path) as audio:
        return np.concatenate(list(audio.chunks)), audio.rate_hz


@contextmanager
def open_audio(path: str | Path, enough: Callable[[], bool] = lambda: False) -> Iterator[Audio]:
    """Decode a file, or standard input for the string "-", only as far as it is read.

    While a pipe is idle, `enough` is asked whether to stop waiting for more.
    Whatever goes wrong, now or among the chunks, is an `unreadable_audio` that names the file.
    """
    name = "standard input" if path == STDIN else str(path)
    with ExitStack() as stack:
        with _blaming(name):
            source = sys.stdin.fileno() if path == STDIN else path
            file = stack.enter_context(open(source, "rb", buffering=0, closefd=path != STDIN))
            container = stack.enter_context(_open_container(name, file, enough))
        if not container.streams.audio:
            raise _unreadable(name, "it has no audio track")
        track = container.streams.audio[0]
        if not track.cctx or not (rate_hz := track.cctx.rate):
            raise _unreadable(name, "its audio format is damaged or unknown")
        least_samples = _FILE_CHUNK_SAMPLES if file.seekable() else 1
        frames = _gathered(_frames(container, track), least_samples)
        yield Audio(name, rate_hz, _mono(name, frames, rate_hz))


class Downmix:
    """The mean of a stream's channels.

    A balanced microphone in a stereo socket gives two channels of opposite sign, whose plain mean
    is silence. So a channel that has mirrored the first one so far is turned over.
    """

    def __init__(self, channels: int) -> None:
        self._covariance = np.zeros((channels, channels))

    def __call__(self, block: Samples) -> Samples:
        """[samples, channels] to [samples]."""
        if block.shape[1] == 1:
            return block[:, 0]
        with np.errstate(all="ignore"):  # NaN passes through, for the daemon to refuse
            centred = block - block.mean(axis=0)
            self._covariance += centred.T @ centred
            power = self._covariance.diagonal()
            mirrored = self._covariance[0] < -0.5 * np.sqrt(power[0] * power)
            mono: Samples = np.where(mirrored, -block, block).mean(axis=1)
        return mono


def _open_container(name: str, file: io.FileIO, enough: Callable[[], bool]) -> InputContainer:
    if file.isatty():
        raise _unreadable(name, "it is a terminal; pipe audio into it")
    pipe = None if file.seekable() else Pipe(file, enough)
    if pipe.empty if pipe else not os.fstat(file.fileno()).st_size:
        raise _unreadable(name, "it is empty")
    source = (_gather_mp4(name, pipe) if pipe.is_mp4 else pipe) if pipe else file
    options = _OPTIONS | (pipe.options if pipe else {})
    # Only headerless formats have a use for `sample_rate`.
    with warnings.catch_warnings(action="ignore", category=av.error.UnusedOptionWarning):
        return av.open(source, "r", pipe.format if pipe else None, container_options=options)


def _gather_mp4(name: str, pipe: Pipe) -> io.BytesIO:
    """A phone memo has its index at the end, so it cannot be decoded as it arrives."""
    whole = io.BytesIO()
    while data := pipe.read(1 << 16):
        whole.write(data)
        if whole.tell() > _LARGEST_PIPED_MP4_BYTES:
            raise _unreadable(name, "an MP4 this large cannot be piped; name the file instead")
    whole.seek(0)
    return whole


def _mono(name: str, frames: Iterator[av.AudioFrame], rate_hz: int) -> Iterator[Samples]:
    to_float = av.AudioResampler(format="flt", rate=rate_hz)
    downmix = None
    with _blaming(name):
        for frame in frames:
            for converted in to_float.resample(frame):
                block = converted.to_ndarray().reshape(converted.samples, -1)
                downmix = downmix or Downmix(block.shape[1])
                yield downmix(block.astype(np.float32, copy=False))
    if downmix is None:
        raise _unreadable(name, "it holds no samples")


def _gathered(frames: Iterator[av.AudioFrame], least_samples: int) -> Iterator[av.AudioFrame]:
    """Converting a codec's 20 ms frames one by one would cost as much as decoding them."""
    waiting = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        waiting.write(frame)
        if waiting.samples >= least_samples and (gathered := waiting.read()):
            yield gathered
    if rest := waiting.read():
        yield rest


def _frames(container: InputContainer, track: AudioStream) -> Iterator[av.AudioFrame]:
    """Junk before or after the audio, as taggers leave it, is skipped. A hole in it is an error."""
    started, hole = False, None
    for packet in container.demux(track):
        try:
            frames = track.decode(packet)
        except av.InvalidDataError as error:
            hole = error if started else None
            continue
        if frames and hole:
            raise hole
        started = started or bool(frames)
        yield from frames


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except PipeInterruptedError:
        raise KeyboardInterrupt from None
    except av.FFmpegError as error:  # its own words mislead: "operation not permitted"
        raise _unreadable(name, "it is not audio, or is damaged or cut short") from error
    except OSError as error:
        raise _unreadable(name, str(error.strerror).lower()) from error
    except ValueError as error:  # from the FIFO
        raise _unreadable(name, "its rate or channels change midway") from error


def _unreadable(name: str, cause: str) -> VoxgateError:
    return VoxgateError("unreadable_audio", f"cannot read {name}: {cause}")
