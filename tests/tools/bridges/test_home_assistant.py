"""Discovery and the example automation in a real Home Assistant, which needs its own Python.

Set VOXGATE_HASS_PYTHON to one that has homeassistant, paho-mqtt and aiohasupervisor.
"""

import asyncio
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from door_events import door_event
from voxgate_tools.bridges.broker import BrokerAddress
from voxgate_tools.bridges.mqtt import MqttOutlet

pytest_plugins = ["brokers"]

PYTHON = os.environ.get("VOXGATE_HASS_PYTHON")
RUNNER = Path(__file__).with_name("run_home_assistant.py")
AUTOMATION = Path(__file__).parents[3] / "configs/home-assistant/unlock.yaml"
UNLOCK = "unlock lock.front_door"


@contextmanager
def home_assistant(folder, mosquitto):
    (folder / "configuration.yaml").touch()
    command = [PYTHON, RUNNER, folder, str(mosquitto.port), AUTOMATION]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as process:
        yield process


def lines_until(process, last):
    lines = []
    for line in process.stdout:
        lines.append(line.strip())
        if lines[-1] == last:
            return lines
    pytest.fail(f"Home Assistant stopped after {lines}")


@pytest.mark.skipif(not PYTHON, reason="VOXGATE_HASS_PYTHON is not set")
def test_the_lock_opens_once_for_each_fresh_accept_and_for_nothing_else(mosquitto, tmp_path):
    async def scenario(outlet):
        # These accepts stay valid for minutes, so expiry does not hide a repeat.
        accept = door_event(seconds_left=600)

        async def expect_one_unlock(hass):
            assert await outlet.deliver(accept)
            assert lines_until(hass, UNLOCK) == ["event.front_voice accept", UNLOCK]

        async def expect_nothing_more(hass):
            assert await outlet.deliver(door_event("reject"))
            assert lines_until(hass, "event.front_voice reject") == ["event.front_voice reject"]

        with home_assistant(tmp_path, mosquitto) as hass:
            outlet.set_available(True)
            lines_until(hass, "event.front_voice None")
            await expect_one_unlock(hass)

            outlet.set_available(False)
            outlet.set_available(True)
            assert UNLOCK not in lines_until(hass, "event.front_voice accept")
            await expect_nothing_more(hass)

            hass.send_signal(signal.SIGSTOP)
            assert await outlet.deliver(door_event(seconds_left=1))
            time.sleep(1)
            hass.send_signal(signal.SIGCONT)
            await expect_nothing_more(hass)

            await expect_one_unlock(hass)
            mosquitto.stop()
            lines_until(hass, "event.front_voice unavailable")
            mosquitto.start()
            with mosquitto.listen("homeassistant/status") as receive:
                assert receive().payload == b"online"  # sent once it has subscribed again
            assert UNLOCK not in lines_until(hass, "event.front_voice accept")
            await expect_nothing_more(hass)
            await expect_one_unlock(hass)

        with home_assistant(tmp_path, mosquitto) as hass:
            restored = lines_until(hass, "event.front_voice accept")
            assert UNLOCK not in restored
            await expect_nothing_more(hass)
            await expect_one_unlock(hass)

    async def run():
        address = BrokerAddress.parse(mosquitto.url)
        async with MqttOutlet(address, ["front"], "homeassistant") as outlet:
            await scenario(outlet)

    asyncio.run(run())
