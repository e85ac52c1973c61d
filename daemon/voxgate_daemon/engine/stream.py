"""What attempts, enrollments and imports have in common: numbered chunks under one id."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable

from voxgate import messages
from voxgate.errors import VoxgateError
from voxgate_daemon.engine import jobs
from voxgate_daemon.engine.callers import Caller, Peer
from voxgate_daemon.engine.context import Context
from voxgate_daemon.engine.scheduler import Work

_HEAD_BYTES = 12
_FILE_KINDS = {b"OggS": "an Ogg", b"fLaC": "a FLAC", b"\x1aE\xdf\xa3": "a WebM"}


class Stream(ABC):
    def __init__(self, context: Context, peer: Peer, id: int, caller: Caller) -> None:
        self.context = context
        self.peer = peer
        self.id = id
        self.caller = caller
        self.client: Hashable = caller.public_key or peer
        self.opened_at = self.heard_at = context.clock.steady()
        self.listening = True
        self.on_end: Callable[[Stream], None] = lambda _: None
        self._chunks = 0

    def send(self, reply: messages.Reply) -> None:
        self.context.send(self.peer, reply)

    def handle(self, request: messages.Streaming) -> None:
        if type(request) is messages.Cancel:
            self.abort(VoxgateError("abandoned", "the client gave up"))
        elif self.listening:
            self.heard_at = self.context.clock.steady()
            if type(request) is messages.Chunk:
                self._expect(request.seq)
                self._chunks += 1
                self.take(request)
            elif type(request) is messages.Finish:
                self._expect(request.chunks)
                self.listening = False
                self.finish()
            else:
                self.mark_clip(request)

    def _expect(self, number: int) -> None:
        if number != self._chunks:
            message = f"chunk number {self._chunks} was due, not {number}; audio was lost"
            raise VoxgateError("lost_audio", message)

    def check_times(self, now: float, idle_seconds: float, open_seconds: float) -> None:
        if self.listening and now - self.heard_at > idle_seconds:
            self.abort(VoxgateError("timeout", f"nothing arrived for {idle_seconds:g} s"))
        elif self.listening and now - self.opened_at > open_seconds:
            self.abort(VoxgateError("timeout", f"a stream may stay open for {open_seconds:g} s"))

    def refuse(self, error: VoxgateError) -> None:
        """The client did something wrong."""
        self.abort(error)

    def mark_clip(self, request: messages.Streaming) -> None:
        raise VoxgateError("bad_message", "only an enrollment has clips")

    @abstractmethod
    def take(self, chunk: messages.Chunk) -> None: ...

    @abstractmethod
    def finish(self) -> None: ...

    @abstractmethod
    def abort(self, cause: VoxgateError) -> None: ...

    @abstractmethod
    def check_time(self, now: float) -> None: ...


class AudioInput:
    """The raw samples of one recording, on their way to a worker."""

    def __init__(self, work: Work, rate_hz: int, most_seconds: float) -> None:
        self.seconds_left = most_seconds
        self.heard_any = False
        self._work = work
        self._rate_hz = rate_hz
        self._head = b""

    def add(self, chunk: messages.Chunk) -> bool:
        """False if the chunk ran past the limit, where it was cut."""
        format, data = chunk.format, chunk.data
        if format == "export":
            raise VoxgateError("bad_message", "audio is s16le or f32le")
        if len(self._head) < _HEAD_BYTES:
            self._head += data[:_HEAD_BYTES]
            self.heard_any = bool(self._head)
            _refuse_file_header(self._head)
        bytes_per_second = self._rate_hz * jobs.SAMPLE_BYTES[format]
        self.seconds_left -= len(data) / bytes_per_second
        excess = round(-self.seconds_left * bytes_per_second) if self.seconds_left < 0 else 0
        self._work.add_audio(format, data[:-excess] if excess else data, bytes_per_second)
        return not excess


def _refuse_file_header(head: bytes) -> None:
    advice = "header; decode the file and send only its samples"
    if head[:4] in (b"RIFF", b"RIFX", b"RF64") and head[8:12] == b"WAVE":
        raise VoxgateError("wav_header", f"the audio starts with a WAV {advice}")
    if kind := _FILE_KINDS.get(head[:4]):
        raise VoxgateError("bad_audio", f"the audio starts with {kind} {advice}")
