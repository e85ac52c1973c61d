"""Claimed names, from a badge reader or keypad that types them, or from MQTT."""

import io
import queue
from collections.abc import Iterator
from contextlib import suppress
from time import monotonic
from typing import BinaryIO

_LONGEST_CLAIM = 1024
_MOST_WAITING = 4
STALE_SECONDS = 10.0
# Serial badge readers frame a number with STX and ETX; an editor may put a BOM first.
_FRAMING = "\x02\x03\ufeff \t\r\n"


def typed_claims(stream: BinaryIO) -> Iterator[str]:
    """One name a line, until the input ends. What is no valid name is for the client to refuse."""
    lines = io.TextIOWrapper(stream, "utf-8", errors="surrogateescape")
    while line := lines.readline(_LONGEST_CLAIM):
        rest = line
        while len(rest) == _LONGEST_CLAIM and not rest.endswith("\n"):
            rest = lines.readline(_LONGEST_CLAIM)  # the tail of a long line is not a new name
        if name := line.strip(_FRAMING):
            yield name


class SentClaims:
    """Names that arrive on another thread. One that has waited too long is dropped.

    Whoever sent it has left by then, and a prompt that nobody answers counts against the speaker.
    """

    def __init__(self) -> None:
        self._waiting: queue.Queue[tuple[float, bytes]] = queue.Queue(_MOST_WAITING)

    def add(self, payload: bytes) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait((monotonic(), payload[:_LONGEST_CLAIM]))

    def __iter__(self) -> Iterator[str]:
        while True:
            sent_at, payload = self._waiting.get()
            name = payload.decode(errors="surrogateescape").strip(_FRAMING)
            if name and monotonic() - sent_at < STALE_SECONDS:
                yield name
