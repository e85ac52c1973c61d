import asyncio
import json
import re
import signal
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from door_events import door_event
from voxgate_tools.bridges.broker import BrokerAddress
from voxgate_tools.bridges.home_assistant import discovery, door_id
from voxgate_tools.bridges.mqtt import MqttOutlet

pytest_plugins = ["brokers"]


@contextmanager
def bridged(mosquitto, *doors):
    """Yield a function that delivers an event through an outlet that is online."""
    outlet = MqttOutlet(BrokerAddress.parse(mosquitto.url), doors, "homeassistant")
    outlet.set_available(True)
    asyncio.run(outlet.__aenter__())
    try:
        yield lambda event: asyncio.run(outlet.deliver(event))
    finally:
        asyncio.run(outlet.__aexit__())


@pytest.mark.parametrize("door", ["front", "Porte d'entrée/2 #+"])
def test_an_accept_arrives_where_discovery_says_and_is_not_retained(mosquitto, door):
    with bridged(mosquitto, door, "back") as deliver:
        topic, _ = discovery(BrokerAddress.parse(mosquitto.url), door, "homeassistant")
        with mosquitto.listen(topic) as receive:
            announcement = receive()
        config = json.loads(announcement.payload)
        with mosquitto.listen(config["state_topic"]) as receive:
            assert deliver(door_event("reject", door="back"))
            assert deliver(door_event(door=door))
            message = receive()
    assert announcement.retain
    assert (message.retain, message.qos) == (False, 0)
    assert message.properties.MessageExpiryInterval
    event = json.loads(message.payload)
    assert (event["event_type"], event["door"], event["name"]) == ("accept", door, "ada")
    assert event["event_type"] in config["event_types"]


def test_a_door_is_offline_once_the_bridge_has_stopped(mosquitto):
    with mosquitto.listen("voxgate/front/availability") as receive:
        with bridged(mosquitto, "front"):
            assert receive().payload == b"online"
        will = receive()
    assert (will.payload, will.retain) == (b"offline", True)


def test_an_accept_is_not_left_in_the_socket_of_a_stalled_broker(mosquitto):
    with bridged(mosquitto, "front") as deliver, mosquitto.listen("voxgate/+/event") as receive:
        mosquitto.process.send_signal(signal.SIGSTOP)
        assert not deliver(door_event(seconds_left=0.2))
        mosquitto.process.send_signal(signal.SIGCONT)
        assert deliver(door_event("reject"))
        assert json.loads(receive().payload)["event_type"] == "reject"


def test_a_restarted_broker_gets_the_door_again_but_not_the_accept_it_missed(mosquitto):
    with bridged(mosquitto, "front") as deliver:
        mosquitto.stop()
        assert not deliver(door_event(seconds_left=0.2))
        mosquitto.start()
        with mosquitto.listen("#") as receive:
            topics = {receive().topic, receive().topic}
            assert deliver(door_event("reject"))
            while not (message := receive()).topic.endswith("/event"):
                topics.add(message.topic)
    assert topics == {"homeassistant/event/voxgate_front/config", "voxgate/front/availability"}
    assert json.loads(message.payload)["event_type"] == "reject"


@given(st.sets(st.text("a2f-_ /é李", min_size=1), min_size=2))
def test_every_door_has_an_id_of_its_own_that_discovery_allows(doors):
    ids = {door_id(BrokerAddress("hub", 1883), door) for door in doors}
    assert len(ids) == len(doors)
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]+", id) for id in ids)
