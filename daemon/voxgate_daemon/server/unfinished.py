"""Cuts off a TCP connection that keeps sending and never completes a message.

ZeroMQ limits the size of a frame but not the number of frames in a message, and buffers them all
before showing any. Only the kernel's byte count tells that this is going on, and only Linux's.
"""

import socket
import struct
import sys
from collections import Counter
from contextlib import suppress

import structlog
import zmq

MOST_UNFINISHED_BYTES = 32 << 20
"""Well above the whole messages that can be queued for one connection."""
_CHECK_SECONDS = 0.25
_HEARTBEAT_BYTES = 256
_FRAMING_BYTES = 64
_BYTES_RECEIVED = struct.Struct("=128xQ")  # tcpi_bytes_received, in struct tcp_info

log = structlog.get_logger()


class UnfinishedMessages:
    def __init__(self, router: zmq.Socket[bytes]) -> None:
        self._delivered: Counter[object] = Counter()
        self._monitor = router.get_monitor_socket(zmq.EVENT_ACCEPTED | zmq.EVENT_DISCONNECTED)
        self._counts: dict[int, tuple[int, int]] = {}  # bytes in all, and bytes unfinished
        self._check_at = 0.0

    def note(self, frame: zmq.Frame) -> None:
        """A message has been read. Any further frames of it stay counted against the sender."""
        self._delivered[frame.get(zmq.SRCFD)] += len(frame) + _FRAMING_BYTES

    def check(self, now: float) -> None:
        if now < self._check_at:
            return
        self._check_at = now + _CHECK_SECONDS
        while self._monitor.poll(0):
            event, descriptor = struct.unpack("=HI", self._monitor.recv_multipart()[0])
            self._counts.pop(descriptor, None)
            if event == zmq.EVENT_ACCEPTED and sys.platform == "linux":
                self._counts[descriptor] = 0, 0
        for descriptor in self._counts:
            with suppress(OSError):  # it may have closed just now
                connection = socket.socket(fileno=descriptor)
                try:
                    self._check_one(descriptor, connection)
                finally:
                    connection.detach()
        self._delivered.clear()

    def _check_one(self, descriptor: int, connection: socket.socket) -> None:
        info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _BYTES_RECEIVED.size)
        (total,), (before, unfinished) = _BYTES_RECEIVED.unpack(info), self._counts[descriptor]
        gain = total - before - self._delivered[descriptor] - _HEARTBEAT_BYTES
        unfinished = max(0, unfinished + gain)
        self._counts[descriptor] = total, unfinished
        if unfinished > MOST_UNFINISHED_BYTES:
            log.warning("endless_message", address=connection.getpeername()[0])
            connection.shutdown(socket.SHUT_RDWR)
