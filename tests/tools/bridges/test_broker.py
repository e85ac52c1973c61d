import queue
import signal
import subprocess
from urllib.parse import quote, unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brokers import Mosquitto
from needs import program
from ports import free_port
from voxgate.errors import VoxgateError
from voxgate_tools.bridges.broker import Broker, BrokerAddress

pytest_plugins = ["brokers"]


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("hub.local", BrokerAddress("hub.local", 1883)),
        (" MQTT://hub:1884/ \n", BrokerAddress("hub", 1884)),
        ("mqtts://[::1]/site/a", BrokerAddress("::1", 8883, tls=True, prefix="site/a")),
        ("ada:p@ss@hub", BrokerAddress("hub", 1883, username="ada", password="p@ss")),
    ],
)
def test_an_address_is_read_as_people_type_it(url, address):
    assert BrokerAddress.parse(url) == address


@pytest.mark.parametrize(
    "url",
    ["", "http://hub", "ws://hub:80", "hub:x", "hub/a+", "ada:12/secret@hub", "ada:12#secret@hub"],
)
def test_a_bad_address_is_refused_without_repeating_its_password(url):
    with pytest.raises(VoxgateError, match="mqtt://USER") as refusal:
        BrokerAddress.parse(url)
    assert "secret" not in refusal.value.message


@given(st.text(min_size=1))
def test_any_password_survives_the_address(password):
    assert BrokerAddress.parse(f"ada:{quote(password, safe='')}@hub").password == password


@given(st.text(min_size=1) | st.text("/+#%a2F\0", min_size=1))
def test_a_door_name_stays_one_topic_level(door):
    prefix, level, leaf = BrokerAddress("hub", 1883).topic(door, "event").split("/")
    assert (prefix, unquote(level), leaf) == ("voxgate", door, "event")
    assert not set(level) & set("+#\0")


def test_a_missing_broker_is_named():
    port = free_port()
    with pytest.raises(VoxgateError, match=f"cannot reach .* 127.0.0.1:{port}"):
        Broker(BrokerAddress("127.0.0.1", port)).__enter__()


def test_the_password_is_checked(tmp_path):
    passwords = tmp_path / "passwords"
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", passwords, "ada", "a/b"], check=True)
    with Mosquitto(tmp_path, f"password_file {passwords}") as server:
        with Broker(BrokerAddress.parse(f"ada:a%2Fb@127.0.0.1:{server.port}")) as broker:
            assert broker.responds(30)
        with pytest.raises(VoxgateError, match="user name and password"):
            Broker(BrokerAddress.parse(f"ada:wrong@127.0.0.1:{server.port}")).__enter__()


def test_a_subscription_drops_retained_messages_and_outlives_a_restart(mosquitto):
    received, connects = queue.Queue(), queue.Queue()
    broker = Broker(BrokerAddress.parse(mosquitto.url), on_connect=lambda: connects.put(True))
    broker.subscribe("claim", received.put)
    mosquitto.publish("claim", "old", retain=True)
    with broker:
        for name in (b"ada", b"bob"):
            assert connects.get(timeout=30)
            assert broker.responds(30)
            mosquitto.publish("claim", name)
            assert received.get(timeout=30) == name
            mosquitto.stop()
            mosquitto.start()


def test_a_stalled_broker_does_not_respond(mosquitto):
    with Broker(BrokerAddress.parse(mosquitto.url)) as broker:
        mosquitto.process.send_signal(signal.SIGSTOP)
        assert not broker.responds(0.2)
        mosquitto.process.send_signal(signal.SIGCONT)
        assert broker.responds(30)
