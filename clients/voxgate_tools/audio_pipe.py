"""What FFmpeg needs to be told so that it decodes a pipe as the audio arrives."""

import io
import select
import sys
import wave
from collections.abc import Callable

_PATIENCE_SECONDS = 0.05
_WAV_HEADER_BYTES = 44
_PCM_FORMATS = {1: "u8", 2: "s16le", 3: "s24le", 4: "s32le"}


class PipeInterruptedError(Exception):
    """Ctrl-C during a read. PyAV passes on an Exception, but swallows a KeyboardInterrupt."""


class Pipe:
    """A file object for `av.open`, with the `format` and `options` to open it with.

    FFmpeg searches the first 64 KiB of a PCM WAV for S/PDIF before it decodes any, and cannot be
    told not to. That is eight seconds of `arecord`. So a recorder's plain header is taken off
    here, and FFmpeg is handed raw samples.
    """

    def __init__(self, file: io.FileIO, enough: Callable[[], bool]) -> None:
        self._file = file
        self._enough = enough
        self._bytes_left = sys.maxsize
        self._head = b""
        while len(self._head) < _WAV_HEADER_BYTES and (more := file.read(1)):
            self._head += more
        self.empty = not self._head
        self.is_mp4 = self._head[4:8] == b"ftyp"
        self.format: str | None = None
        self.options = {"max_probe_packets": "1", "analyzeduration": "1"}
        try:
            with wave.open(io.BytesIO(self._head)) as header:
                channels, width, rate_hz, frames, *_ = header.getparams()
            self.format = _PCM_FORMATS[width]
        except wave.Error, EOFError, KeyError, RuntimeError:
            return
        self._head = b""
        self._bytes_left = frames * channels * width or sys.maxsize
        self.options |= {"sample_rate": str(rate_hz), "ch_layout": f"{channels}C"}

    def read(self, size: int) -> bytes:
        try:
            return self._read(size)
        except KeyboardInterrupt:
            raise PipeInterruptedError from None

    def _read(self, size: int) -> bytes:
        if self._head:
            data, self._head = self._head[:size], self._head[size:]
            return data
        while self._bytes_left and not select.select([self._file], [], [], _PATIENCE_SECONDS)[0]:
            if self._enough():
                return b""
        data = self._file.read(min(size, self._bytes_left))
        self._bytes_left -= len(data)
        return data
