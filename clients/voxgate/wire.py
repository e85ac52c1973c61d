"""One connection to a daemon, which never blocks unless asked to wait."""

import os
import sys
import time
from collections.abc import Iterator
from functools import cache
from typing import Protocol

import msgspec
import zmq

from voxgate.address import Address
from voxgate.errors import VoxgateError
from voxgate.messages import Error, Reply, Request, encode

CONNECT_SECONDS = 3.0
_decode = msgspec.msgpack.Decoder(Reply).decode
# As plain integers, since arithmetic on pyzmq's enums costs more than the calls themselves.
_EVENTS, _POLLIN, _NOBLOCK = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.NOBLOCK)


@cache
def _context(_process_id: int) -> zmq.Context[zmq.Socket[bytes]]:
    """One for each process, since none survives a fork."""
    context = zmq.Context()
    context.max_sockets = 30_000  # a connection takes three, and the usual limit is 1023
    return context


def _has_input(socket: zmq.Socket[bytes]) -> bool:
    return bool(int(socket.get(_EVENTS)) & _POLLIN)


class Wire(Protocol):
    def send(self, request: Request) -> bool:
        """False if there is no room yet."""

    def receive(self) -> Iterator[Reply]:
        """What has arrived. Raises VoxgateError once the connection is lost."""

    def wait(self, seconds: float) -> None:
        """Sleep until there may be something to receive."""

    def descriptors(self) -> list[int]:
        """What an event loop watches in place of `wait`."""

    def close(self) -> None: ...


class SocketWire:
    """A DEALER socket. It is never reused after a loss, since its streams died with the daemon."""

    def __init__(self, address: Address) -> None:
        self._endpoint = address.endpoint
        self._connect_by: float | None = time.monotonic() + CONNECT_SECONDS
        socket: zmq.Socket[bytes] = _context(os.getpid()).socket(zmq.DEALER)
        self._socket = socket
        socket.routing_id = os.urandom(16).hex().encode()
        socket.rcvhwm = socket.linger = 0
        if address.key:
            socket.curve_serverkey = address.key.server_key.encode()
            socket.curve_publickey = address.key.public_key.encode()
            socket.curve_secretkey = address.key.secret_key.encode()
            socket.ipv6 = "[" in address.endpoint
            socket.heartbeat_ivl, socket.heartbeat_timeout = 2_000, 6_000
        self._monitor = socket.get_monitor_socket(
            zmq.EVENT_HANDSHAKE_SUCCEEDED
            | zmq.EVENT_HANDSHAKE_FAILED_AUTH
            | zmq.EVENT_DISCONNECTED,
            f"inproc://monitor-{os.urandom(8).hex()}",
        )
        self._poller = zmq.Poller()
        self._poller.register(socket, zmq.POLLIN)
        self._poller.register(self._monitor, zmq.POLLIN)
        try:
            socket.connect(address.endpoint)
        except zmq.ZMQError as error:
            self.close()
            raise VoxgateError("bad_endpoint", f"{address.endpoint}: {error.strerror}") from None

    def send(self, request: Request) -> bool:
        try:
            self._socket.send(encode(request), _NOBLOCK)
        except zmq.Again:
            return False
        except (TypeError, UnicodeError, OverflowError) as error:
            raise VoxgateError("bad_message", f"cannot send this request: {error}") from None
        return True

    def receive(self) -> Iterator[Reply]:
        # The loss is noted first and raised last, so that a daemon's final replies still count.
        loss = self._loss()
        while _has_input(self._socket):
            try:
                reply = _decode(self._socket.recv())
            except msgspec.DecodeError as error:
                raise VoxgateError("bad_reply", f"{self._endpoint} answered: {error}") from None
            # ZeroMQ reconnects by itself, so a last chunk may have gone to another daemon.
            if not (loss and isinstance(reply, Error) and reply.code == "unknown_stream"):
                yield reply
        if loss:
            self._connect_by = 0.0
            raise loss

    def _loss(self) -> VoxgateError | None:
        while _has_input(self._monitor):
            # Not with zmq.utils.monitor, which imports asyncio.
            event = int.from_bytes(self._monitor.recv_multipart()[0][:2], sys.byteorder)
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                self._connect_by = None
            elif event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
                message = f"the daemon at {self._endpoint} does not know this key, or revoked it"
                return VoxgateError("unauthorized", message)
            elif self._connect_by is None:
                message = f"the daemon at {self._endpoint} stopped or restarted; try again"
                return VoxgateError("connection_lost", message)
        if self._connect_by is not None and time.monotonic() > self._connect_by:
            advice = "start one with `voxgate serve`"
            if self._endpoint.startswith("tcp://"):
                advice = "check its `listen` setting, and that the key was made for it"
            return VoxgateError("no_daemon", f"no daemon answers at {self._endpoint}; {advice}")
        return None

    def wait(self, seconds: float) -> None:
        self._poller.poll(max(1, round(1000 * seconds)))

    def descriptors(self) -> list[int]:
        return [self._socket.fileno(), self._monitor.fileno()]

    def close(self) -> None:
        self._socket.disable_monitor()
        self._monitor.close(linger=0)
        # A last `cancel` gets a moment to leave; a request that found no daemon must never arrive.
        self._socket.close(linger=200 if self._connect_by is None else 0)
