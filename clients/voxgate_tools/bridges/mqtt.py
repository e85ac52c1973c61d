"""Doors on an MQTT broker: an event topic, an availability topic and a discovery entry each."""

import asyncio
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Self

import msgspec

from voxgate_tools.bridges.broker import Broker, BrokerAddress
from voxgate_tools.bridges.events import DoorEvent
from voxgate_tools.bridges.home_assistant import discovery, door_id


class MqttOutlet:
    """One connection a door, since a connection has a single will to mark it offline."""

    def __init__(self, address: BrokerAddress, doors: Iterable[str], discovery_prefix: str) -> None:
        self._doors = {door: _Door(address, door, discovery_prefix) for door in doors}

    async def __aenter__(self) -> Self:
        with ExitStack() as connections:
            for door in self._doors.values():
                connections.enter_context(door.broker)
            self._connections = connections.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._connections.close()

    def set_available(self, available: bool) -> None:
        for door in self._doors.values():
            door.set_available(available)

    async def deliver(self, event: DoorEvent) -> bool:
        return await asyncio.to_thread(self._doors[event.door].publish, event)


class _Door:
    def __init__(self, address: BrokerAddress, door: str, discovery_prefix: str) -> None:
        self._event_topic = address.topic(door, "event")
        self._availability_topic = address.topic(door, "availability")
        self._discovery = discovery(address, door, discovery_prefix)
        self._available = False
        self._lock = threading.Lock()
        # With a fixed id the broker ends a dead connection, and sends its will, before this one
        # starts. Otherwise that will would arrive later and mark a working door offline.
        self.broker = Broker(
            address,
            client_id=door_id(address, door),
            will=(self._availability_topic, "offline"),
            on_connect=self._announce,
        )

    def set_available(self, available: bool) -> None:
        self._available = available
        self._retain_availability()

    def publish(self, event: DoorEvent) -> bool:
        # What is written to a stalled broker's socket comes out whenever it wakes up.
        if not self.broker.responds(event.seconds_left(time.time())):
            return False
        seconds_left = event.seconds_left(time.time())
        payload = msgspec.json.encode({"event_type": event.outcome, **msgspec.to_builtins(event)})
        return seconds_left > 0 and self.broker.publish(
            self._event_topic, payload, expires_seconds=max(1, int(seconds_left))
        )

    def _announce(self) -> None:
        self.broker.retain(*self._discovery, acknowledged=True)
        self._retain_availability()

    def _retain_availability(self) -> None:
        # Two threads get here, and the newer state must be sent last.
        with self._lock:
            self.broker.retain(self._availability_topic, "online" if self._available else "offline")
