"""A real Mosquitto on loopback. For its fixture, set `pytest_plugins = ["brokers"]`.

PYTEST_DONT_REWRITE: tests also import it, before pytest could.
"""

import getpass
import queue
import socket
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest
from paho.mqtt import publish
from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5
from paho.mqtt.subscribeoptions import SubscribeOptions

from needs import program
from ports import free_port

HOST = "127.0.0.1"


class Mosquitto:
    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://{HOST}:{self.port}"
        self._config = folder / "mosquitto.conf"
        self._config.write_text(
            f"user {getpass.getuser()}\nlog_dest none\nlistener {self.port} {HOST}\n{settings}\n"
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.process = subprocess.Popen([program("mosquitto"), "-c", self._config])
        while self.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex((HOST, self.port)) == 0:
                    return
            time.sleep(0.02)
        raise RuntimeError("mosquitto did not start")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def publish(self, topic, payload, retain=False):
        publish.single(topic, payload, qos=1, retain=retain, hostname=HOST, port=self.port)

    @contextmanager
    def listen(self, *topics):
        """Yield a function that returns the next message, with its flags as they were sent."""
        messages, subscribed = queue.Queue(), threading.Event()
        client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
        client.on_message = lambda _client, _data, message: messages.put(message)
        client.on_subscribe = lambda *_: subscribed.set()
        client.connect(HOST, self.port)
        client.subscribe([(topic, SubscribeOptions(2, retainAsPublished=True)) for topic in topics])
        client.loop_start()
        try:
            assert subscribed.wait(30)
            yield lambda timeout=30: messages.get(timeout=timeout)
        finally:
            client.disconnect()
            client.loop_stop()


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker
