"""The browser as the microphone and the screen of the command line's own flows.

Over a WebSocket, the page sends one JSON request and then float32 chunks. The text `save` ends an
enrollment early. Closing the socket cancels.
"""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import msgspec
import numpy as np
from aiohttp import WSMsgType, web

from voxgate import Client, Progress, Running, VoxgateError
from voxgate.messages import MAX_MESSAGE_BYTES, Text, Words
from voxgate_tools.advice import explain
from voxgate_tools.audio import Audio, Samples
from voxgate_tools.enrolling import enroll_live
from voxgate_tools.listening import decide_live

IDLE_SECONDS = 10
TIME_TO_READ_SECONDS = 4


class Request(msgspec.Struct, forbid_unknown_fields=True):
    name: Text
    rate_hz: int
    consent: Text = ""
    replace: bool = False


class _SaveNow(Exception):
    pass


class Browser:
    """A `Source` and a `View`. The flows block, so they use it from a thread."""

    def __init__(self, socket: web.WebSocketResponse) -> None:
        self._socket = socket
        self._loop = asyncio.get_running_loop()
        self._shown: object = None
        self._seconds_since_prompt = 0.0
        self.rate_hz = 0

    def request(self) -> Request:
        try:
            request = msgspec.json.decode(self._receive(), type=Request)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise VoxgateError("bad_message", f"cannot read the request: {error}") from None
        self.rate_hz = request.rate_hz
        return request

    def tell(self, kind: str, **fields: object) -> None:
        self._wait(self._socket.send_str(msgspec.json.encode({"type": kind, **fields}).decode()))

    def listen(self, prompt: Words) -> AbstractContextManager[Audio]:
        return nullcontext(Audio("the browser's microphone", self.rate_hz, self._chunks()))

    def prompt(self, words: Words) -> None:
        self._seconds_since_prompt = 0.0
        self.tell("prompt", words=words)

    def heard(self, chunk: Samples) -> None:
        self._seconds_since_prompt += len(chunk) / self.rate_hz

    def running(self, look: Running) -> None:
        self.tell("look", look=look)

    def progress(self, progress: Progress) -> None:
        # The bar shows a lack of speech, and wrong words get a remark.
        unsaid = {"too_short", "wrong_words"}
        if self._seconds_since_prompt < TIME_TO_READ_SECONDS:
            unsaid.add("no_speech")
        problem = progress.problem
        advice = explain(problem) if problem and problem not in unsaid else None
        state = {"percent": progress.percent, "enough": progress.enough, "advice": advice}
        if state != self._shown:
            self._shown = state
            self.tell("progress", **state)

    def remark(self, text: str) -> None:
        self.tell("remark", text=text)

    def _chunks(self) -> Iterator[Samples]:
        while (data := self._receive()) != "save":
            if isinstance(data, str) or len(data) % 4:
                raise VoxgateError("bad_message", "expected float32 samples")
            yield np.frombuffer(data, "<f4")
        raise _SaveNow

    def _receive(self) -> str | bytes:
        try:
            message = self._wait(self._socket.receive(IDLE_SECONDS))
        except TimeoutError:
            raise VoxgateError("timeout", "no sound is arriving from the microphone") from None
        if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
            raise ConnectionResetError
        data: str | bytes = message.data
        return data

    def _wait[T](self, operation: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(operation, self._loop).result()


def verify(client: Client, browser: Browser) -> None:
    decision = decide_live(client, browser.request().name, browser, browser)
    browser.tell("decided", outcome=decision.outcome, advice=explain(decision.reason))


def enroll(client: Client, browser: Browser) -> None:
    asked = browser.request()
    with client.enrollment(asked.name, consent=asked.consent, replace=asked.replace) as enrollment:
        try:
            speaker = enroll_live(enrollment, browser, browser)
        except _SaveNow:
            enrollment.end_clip()
            speaker = enrollment.finish()
    browser.tell("enrolled", name=speaker.name)


async def record(
    flow: Callable[[Client, Browser], None], connect: Callable[[], Client], request: web.Request
) -> web.StreamResponse:
    socket = web.WebSocketResponse(max_msg_size=MAX_MESSAGE_BYTES, compress=False)
    await socket.prepare(request)
    browser = Browser(socket)

    def run() -> None:
        with suppress(ConnectionError, _SaveNow):
            try:
                with connect() as client:
                    flow(client, browser)
            except VoxgateError as error:
                browser.tell("error", code=error.code, message=error.message)

    await asyncio.to_thread(run)
    await socket.close()
    return socket
