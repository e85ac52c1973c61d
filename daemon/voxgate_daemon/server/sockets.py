"""The daemon's sockets: the owner's, the keyed one, the gate in front of that, and the mirror."""

import errno
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import structlog
import zmq
from zmq.utils import z85

from voxgate.address import local_endpoint
from voxgate.errors import VoxgateError
from voxgate.messages import MAX_MESSAGE_BYTES, Event, Reply, Request, encode
from voxgate_daemon.engine.callers import Peer
from voxgate_daemon.engine.parsing import Malformed, parse
from voxgate_daemon.server.unfinished import UnfinishedMessages
from voxgate_daemon.store.store import Store

LEAST_ROUTING_ID_BYTES = 16
_READ_SECONDS = 0.003
"""How long one socket is read before the others, and the workers, get their turn."""
_NOBLOCK, _FIRST_PART = int(zmq.NOBLOCK), int(zmq.NOBLOCK | zmq.SNDMORE)

log = structlog.get_logger()


class RequestSocket:
    """A ROUTER. With a `secret_key` it speaks only CURVE, to the keys that the gate lets in."""

    def __init__(
        self, context: zmq.Context[zmq.Socket[bytes]], endpoint: str, secret_key: bytes | None
    ) -> None:
        self.socket = socket = context.socket(zmq.ROUTER)
        self.drained = True
        self._keyed = secret_key is not None
        socket.router_mandatory = socket.router_handover = 1
        # Somewhat too large gets a coded refusal; past this, ZeroMQ drops the connection.
        socket.maxmsgsize = 4 * MAX_MESSAGE_BYTES
        socket.rcvhwm, socket.sndhwm = (16 if self._keyed else 256), 10_000
        socket.backlog = 1024
        if secret_key:
            socket.curve_server, socket.curve_secretkey = True, secret_key
            socket.zap_domain = b"voxgate"  # with a domain, no gate means no entry
            socket.ipv6 = "[" in endpoint
            socket.handshake_ivl = 5_000
            socket.heartbeat_ivl, socket.heartbeat_timeout = 10_000, 30_000
        self.unfinished = UnfinishedMessages(socket) if secret_key else None
        _bind(socket, endpoint)
        self.endpoint = socket.get_string(zmq.LAST_ENDPOINT)

    def receive(self) -> Iterator[tuple[Peer, Request | Malformed]]:
        socket, deadline = self.socket, time.monotonic() + _READ_SECONDS
        self.drained = False
        while time.monotonic() < deadline:
            try:
                route = socket.recv(_NOBLOCK)
            except zmq.Again:
                self.drained = True
                return
            frame = socket.recv(copy=False)
            public_key = None
            if self.unfinished:
                public_key = frame.get("User-Id")
                self.unfinished.note(frame)
            request = parse(frame.bytes)
            if frame.more:
                while frame.more:
                    frame = socket.recv(copy=False)
                request = Malformed(None, VoxgateError("bad_message", "a message is one frame"))
            elif self._keyed and len(route) < LEAST_ROUTING_ID_BYTES:
                # Replies go by routing id, so one that can be guessed could be taken over.
                message = f"set a routing id of {LEAST_ROUTING_ID_BYTES} or more random bytes"
                request = Malformed(request.id, VoxgateError("weak_routing_id", message))
            yield (public_key, route), request  # type: ignore[misc]

    def send(self, route: bytes, reply: Reply) -> bool:
        """False if the client is gone, or has stopped reading."""
        try:
            self.socket.send(route, _FIRST_PART)
        except zmq.ZMQError:
            return False
        self.socket.send(encode(reply), _NOBLOCK)
        return True


class Gate:
    """Answers ZeroMQ's authentication requests (ZAP, RFC 27) from the store's list of keys."""

    def __init__(
        self, context: zmq.Context[zmq.Socket[bytes]], store: Store, on_refusal: Callable[[], None]
    ) -> None:
        self.socket = context.socket(zmq.REP)
        self.socket.bind("inproc://zeromq.zap.01")
        self._store = store
        self._on_refusal = on_refusal
        self._logged_at = -60.0

    def answer(self) -> None:
        version, id, _, address, _, mechanism, *credentials = self.socket.recv_multipart()
        status, user = b"400", b""
        try:
            key = z85.encode(credentials[0]) if mechanism == b"CURVE" else b""
            if self._store.keys.find(key.decode()):
                status, user = b"200", key
        except VoxgateError:
            status = b"300"  # temporary: the client tries again
        self.socket.send_multipart([version, id, status, b"", user, b""])
        if status == b"400":
            self._on_refusal()
            if time.monotonic() - self._logged_at > 10:
                self._logged_at = time.monotonic()
                log.warning("unknown_key", address=address.decode())


class Mirror:
    """Publishes decisions to the owner's local processes."""

    def __init__(self, context: zmq.Context[zmq.Socket[bytes]], folder: Path) -> None:
        self._socket = context.socket(zmq.PUB)
        _bind(self._socket, local_endpoint(folder).removesuffix("voxgate.sock") + "events.sock")

    def publish(self, event: Event) -> None:
        # The zero byte ends the topic, so that door1 is no prefix of door10.
        self._socket.send(event.source.encode() + b"\0", _FIRST_PART)
        self._socket.send(encode(event), _NOBLOCK)


def _bind(socket: zmq.Socket[bytes], endpoint: str) -> None:
    path = endpoint.removeprefix("ipc://")
    if path != endpoint and len(path.encode()) > zmq.IPC_PATH_MAX_LEN:
        raise VoxgateError(
            "bad_endpoint",
            f"the socket's path {path} is longer than the system's {zmq.IPC_PATH_MAX_LEN} bytes;"
            " give --data a shorter path (a symbolic link will do)",
        )
    try:
        socket.bind(endpoint)
    except zmq.ZMQError as error:
        cause = zmq.strerror(error.errno or 0)
        if error.errno == errno.ENODEV:
            cause = "give a numeric address of this machine, such as 127.0.0.1 or 0.0.0.0"
        raise VoxgateError("bad_endpoint", f"cannot listen on {endpoint}: {cause}") from None
