"""Readiness and the watchdog, as in sd_notify(3). Without systemd nothing is sent."""

import math
import os
import socket
from contextlib import suppress


class Systemd:
    def __init__(self) -> None:
        self._address = os.environ.get("NOTIFY_SOCKET", "")
        if self._address.startswith("@"):
            self._address = "\0" + self._address[1:]
        microseconds = os.environ.get("WATCHDOG_USEC")
        self.watchdog_seconds = int(microseconds) / 3e6 if microseconds else math.inf
        self._petted_at = 0.0

    def notify(self, state: str) -> None:
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as out, suppress(OSError):
                out.sendto(state.encode(), socket.MSG_DONTWAIT, self._address)

    def still_running(self, now: float) -> None:
        if now - self._petted_at >= self.watchdog_seconds:
            self._petted_at = now
            self.notify("WATCHDOG=1")
