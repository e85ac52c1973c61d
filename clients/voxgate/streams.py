"""The client's side of an attempt, an enrollment and an upload."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from voxgate import messages
from voxgate.conversation import Conversation, Steps
from voxgate.errors import VoxgateError
from voxgate.messages import Decision, Format, Progress, Reply, Running, Speaker, Started, Words

type Samples = NDArray[Any] | bytes
"""Mono int16, or floats within ±1. Bytes are little-endian int16."""

type OnRunning = Callable[[Running], None]

_CHUNK_BYTES = 1 << 17


def _pcm(samples: Samples) -> tuple[Format, bytes]:
    if isinstance(samples, bytes | bytearray):
        return "s16le", bytes(samples)
    array = np.asarray(samples)
    if array.ndim != 1 and not (array.ndim == 2 and 1 in array.shape):
        message = f"samples must be one channel, not shape {array.shape}; pick or mix the channels"
        raise VoxgateError("bad_audio", message)
    if array.dtype.kind == "f":
        return "f32le", array.astype("<f4", copy=False).tobytes()
    if array.dtype.kind == "i" and array.itemsize == 2:
        return "s16le", array.astype("<i2", copy=False).tobytes()
    raise VoxgateError("bad_audio", f"samples must be int16 or float32, not {array.dtype}")


def whole_rate(rate: float) -> int:
    """Sound libraries report rates as floats and as numpy numbers."""
    if not (isinstance(rate, int | float | np.number) and 8_000 <= rate <= 192_000):
        raise VoxgateError("bad_rate", f"the rate must be from 8000 to 192000 Hz, not {rate!r}")
    return round(float(rate))


class Stream:
    """Numbered chunks under one request id."""

    def __init__(self, conversation: Conversation) -> None:
        self.exchange = conversation.open()
        self.chunks = 0
        self.ended = False

    def open(self, request: messages.Opening) -> Steps[Started]:
        try:
            return (yield from self.exchange.ask(request, Started))
        except BaseException:
            self.close()
            raise

    def send(self, format: Format | Literal["export"], data: bytes) -> Steps[None]:
        # An empty chunk is sent too: it tells the daemon that the client is still there.
        for start in range(0, len(data) or 1, _CHUNK_BYTES):
            if self.ended:
                return
            part = data[start : start + _CHUNK_BYTES]
            self.chunks += 1
            yield from self.exchange.send(
                messages.Chunk(self.exchange.id, self.chunks - 1, format, part)
            )

    def save(self) -> Steps[Speaker]:
        finish = messages.Finish(self.exchange.id, self.chunks)
        reply = yield from self.exchange.ask(finish, messages.Speakers)
        self.ended = True
        self.close()
        return reply.speakers[0]

    def close(self) -> None:
        self.exchange.close(cancel=not self.ended)


class AttemptSteps:
    def __init__(self, conversation: Conversation, on_running: OnRunning | None) -> None:
        self.stream = Stream(conversation)
        self.stream.exchange.on_reply = self._on_reply
        self.started = Started(None)
        self.running: Running | None = None
        self.decision: Decision | None = None
        self._on_running = on_running
        self._unreported: list[Running] = []

    def _on_reply(self, reply: Reply) -> None:
        if isinstance(reply, Running):
            self.running = reply
            if self._on_running:
                self._unreported.append(reply)
        elif not isinstance(reply, Decision):
            self.stream.exchange.replies.append(reply)
        elif not self.stream.exchange.error:
            self.decision = reply
            self.stream.ended = True

    def open(self, request: Callable[[int], messages.Opening]) -> Steps[Self]:
        self.started = yield from self.stream.open(request(self.stream.exchange.id))
        return self

    def is_done(self) -> bool:
        if self.decision is None:
            self.stream.exchange.conversation.receive()
        self._report()
        return self.decision is not None or self.stream.exchange.error is not None

    def _report(self) -> None:
        while self._on_running and self._unreported:
            self._on_running(self._unreported.pop(0))

    def _unless_decided(self, steps: Steps[None]) -> Steps[None]:
        """A decision stands, even if the connection is lost just after it."""
        try:
            yield from steps
        except VoxgateError:
            if self.decision is None:
                raise
        self._report()

    def feed(self, samples: Samples) -> Steps[None]:
        """Send audio of any length. After the decision it is ignored."""
        return self._unless_decided(self.stream.send(*_pcm(samples)))

    def finish(self) -> Steps[Decision]:
        """Say that the audio has ended, and wait for the decision."""
        if self.decision is None:
            yield from self._unless_decided(self._finish())
        assert self.decision is not None
        self.stream.close()
        return self.decision

    def _finish(self) -> Steps[None]:
        exchange = self.stream.exchange
        yield from exchange.send(messages.Finish(exchange.id, self.stream.chunks))
        yield from exchange.until(self.is_done)
        exchange.check()


class EnrollmentSteps:
    def __init__(self, conversation: Conversation) -> None:
        self.stream = Stream(conversation)
        self.stream.exchange.on_reply = self._on_reply
        self.progress = Progress(None)
        self.prompt: Words = ()

    def _on_reply(self, reply: Reply) -> None:
        if isinstance(reply, Progress):
            self.progress = reply
            if not reply.clip_ended:
                return
        self.stream.exchange.replies.append(reply)

    def begin_clip(self, rate: float, words: Sequence[str] | str = ()) -> Steps[Words]:
        """Start a recording, and return the words to say in it, if the preset prompts.

        For a recording made earlier, give its transcript as `words`.
        """
        transcript = tuple(words.split() if isinstance(words, str) else words)
        request = messages.BeginClip(self.stream.exchange.id, whole_rate(rate), transcript)
        self.prompt = (yield from self.stream.exchange.ask(request, Started)).prompt
        return self.prompt

    def feed(self, samples: Samples) -> Steps[None]:
        """Send audio of any length to the open clip."""
        return self.stream.send(*_pcm(samples))

    def end_clip(self) -> Steps[Progress]:
        """End the recording. With the problem `wrong_words` it was dropped: ask again."""
        return self.stream.exchange.ask(messages.EndClip(self.stream.exchange.id), Progress)

    def finish(self) -> Steps[Speaker]:
        """Make the voiceprint. It is on disk when this returns."""
        return self.stream.save()
