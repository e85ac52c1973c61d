"""A connection to an MQTT 5 broker that reconnects by itself and never replays old events."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import quote, unquote, urlsplit

import structlog
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from voxgate.errors import VoxgateError

log = structlog.get_logger()

PORTS = {"mqtt": 1883, "mqtts": 8883}
CONNECT_SECONDS = 5
KEEPALIVE_SECONDS = 10
TOPIC_PREFIX = re.compile(r"[\w./-]+")
# The level separator, the wildcards, our escape, and what MQTT 5 section 1.5.4 rules out.
NOT_IN_TOPICS = re.compile(r"[/+#%\x00-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe\uffff]")


@dataclass(frozen=True)
class BrokerAddress:
    host: str
    port: int
    tls: bool = False
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    prefix: str = "voxgate"

    @classmethod
    def parse(cls, url: str) -> Self:
        """Read `[mqtt[s]://][USER[:PASSWORD]@]HOST[:PORT][/PREFIX]`."""
        # The URL may hold a password, so the message does not repeat it.
        refusal = VoxgateError(
            "bad_broker",
            "the broker must look like mqtt://USER:PASSWORD@HOST:PORT, or mqtts:// for TLS; "
            "in a password, write / as %2F, ? as %3F, # as %23 and % as %25",
        )
        url = url.strip()
        try:
            parts = urlsplit(url if "://" in url else f"mqtt://{url}")
            port = parts.port or PORTS[parts.scheme]
        except KeyError, ValueError:
            raise refusal from None
        prefix = parts.path.strip("/") or cls.prefix
        if parts.scheme not in PORTS or not parts.hostname or re.search(r"[?#]", url):
            raise refusal
        if not TOPIC_PREFIX.fullmatch(prefix):
            raise refusal
        username, password = parts.username, parts.password
        return cls(
            parts.hostname,
            port,
            tls=parts.scheme == "mqtts",
            username=username and unquote(username),
            password=password and unquote(password),
            prefix=prefix,
        )

    def topic(self, door: str, leaf: str) -> str:
        """`PREFIX/DOOR/LEAF`, with the door's name kept to one level whatever it holds."""
        level = NOT_IN_TOPICS.sub(lambda match: quote(match[0], safe=""), door)
        return f"{self.prefix}/{level}/{leaf}"

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class Broker:
    """Use as a context manager. Callbacks run on the network thread and must not block.

    Entering raises if the broker cannot be reached; a later outage is logged and ridden out.
    `will` is a (topic, payload) that the broker retains when this connection ends in any way.
    """

    def __init__(
        self,
        address: BrokerAddress,
        *,
        client_id: str = "",
        will: tuple[str, str] | None = None,
        on_connect: Callable[[], None] = lambda: None,
    ) -> None:
        self.address = address
        self._on_connect = on_connect
        self._topics: list[str] = []
        self._answered = threading.Event()
        self._refusal: ReasonCode | None = None
        self._pings: dict[int | None, threading.Event] = {}
        self._pings_lock = threading.Lock()
        self._client = Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=MQTTProtocolVersion.MQTTv5
        )
        self._client.username_pw_set(address.username, address.password)
        self._client.reconnect_delay_set(max_delay=4)
        if address.tls:
            self._client.tls_set()
        if will:
            self._client.will_set(*will, retain=True)
        self._client.on_connect = self._connected
        self._client.on_disconnect = self._disconnected
        self._client.on_publish = self._published
        self._client.on_unsubscribe = self._unsubscribed

    def __enter__(self) -> Self:
        try:
            self._client.connect(
                self.address.host, self.address.port, KEEPALIVE_SECONDS, clean_start=True
            )
        except (OSError, UnicodeError) as error:
            raise VoxgateError(
                "broker_unreachable", f"cannot reach the MQTT broker at {self.address}: {error}"
            ) from error
        self._client.loop_start()
        if self._answered.wait(CONNECT_SECONDS) and self._refusal is None:
            return self
        self.__exit__()
        if self._refusal is None:
            raise VoxgateError(
                "broker_unreachable",
                f"no MQTT 5 broker answers at {self.address}; check the port, and whether it "
                "needs mqtts://",
            )
        raise VoxgateError(
            "broker_refused",
            f"the MQTT broker at {self.address} refused the connection ({self._refusal}); "
            "check the user name and password",
        )

    def __exit__(self, *_: object) -> None:
        self._client.on_disconnect = None
        self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))
        self._client.loop_stop()

    def subscribe(self, topic: str, handle: Callable[[bytes], None]) -> None:
        """Call before entering. Retained messages are old news, and are dropped."""

        def received(_client: Client, _data: Any, message: MQTTMessage) -> None:
            if not message.retain:
                handle(bytes(message.payload))

        self._topics.append(topic)
        self._client.message_callback_add(topic, received)

    def publish(self, topic: str, payload: str | bytes, *, expires_seconds: int = 5) -> bool:
        """Send an event now or never: at QoS 0 nothing is queued for a reconnect, or retained."""
        properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        properties.MessageExpiryInterval = expires_seconds
        sent = self._client.publish(topic, payload, properties=properties)
        return sent.rc == MQTTErrorCode.MQTT_ERR_SUCCESS

    def retain(self, topic: str, payload: str | bytes, *, acknowledged: bool = False) -> None:
        """Set a state. If `acknowledged`, a refusal is logged and a reconnect sends it again."""
        self._client.publish(topic, payload, qos=int(acknowledged), retain=True)

    def responds(self, within_seconds: float) -> bool:
        """Whether a round trip works right now. A stalled broker still looks connected."""
        # Paho has no public ping. An UNSUBSCRIBE is always answered (MQTT 5 section 3.10.4).
        answered = threading.Event()
        with self._pings_lock:
            result, ping = self._client.unsubscribe(f"{self.address.prefix}/ping")
            self._pings[ping] = answered
        try:
            return result == MQTTErrorCode.MQTT_ERR_SUCCESS and answered.wait(within_seconds)
        finally:
            self._pings.pop(ping, None)

    def _connected(
        self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any
    ) -> None:
        self._refusal = reason if reason.is_failure else None
        if not reason.is_failure:
            log.info("broker connected", broker=str(self.address))
            for topic in self._topics:
                self._client.subscribe(topic)
            self._on_connect()
        self._answered.set()

    def _disconnected(
        self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any
    ) -> None:
        log.warning("broker lost", broker=str(self.address), reason=str(self._refusal or reason))

    def _published(
        self, _client: Client, _data: Any, _id: int, reason: ReasonCode, _properties: Any
    ) -> None:
        if reason.is_failure:
            log.error("the broker refused a message; check its access list", reason=str(reason))

    def _unsubscribed(self, _client: Client, _data: Any, ping: int, *_: Any) -> None:
        with self._pings_lock:
            if answered := self._pings.get(ping):
                answered.set()
