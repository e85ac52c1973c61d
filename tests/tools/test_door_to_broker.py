"""The whole way: a virtual microphone, the door client, the daemon, the bridge and Mosquitto."""

import asyncio
import json
from itertools import cycle, islice

import aiohttp
import numpy as np
from yarl import URL

from commands import start
from consoles import running_console
from voxgate_tools.demo.voices import ADA, BEN, DIGIT_TAKES, RATE_HZ

pytest_plugins = ["brokers", "daemons", "microphones"]

# The daemon draws the digits, and a true speaker fails a small share of prompts.
TRIES = 3


async def answer_console(url, request, takes):
    """Say what the console prompts, as its page would, and return its last message."""
    pause = np.random.default_rng(0).normal(0, 3e-4, RATE_HZ // 10).astype("<f4").tobytes()
    async with (
        aiohttp.ClientSession() as session,
        session.ws_connect(url, origin=str(url.origin())) as socket,
    ):
        await socket.send_json({"name": "ada", "rate_hz": RATE_HZ, **request})
        while True:
            try:
                message = await socket.receive_json(timeout=0.1)
            except TimeoutError:
                await socket.send_bytes(pause)
                continue
            if message["type"] == "prompt":
                await socket.send_bytes(ADA.say(message["words"], next(takes)).tobytes())
            elif message["type"] in ("enrolled", "decided", "error"):
                return message


def test_only_the_right_voice_at_the_door_reaches_the_broker_as_an_accept(
    start_daemon, mosquitto, microphone
):
    daemon = start_daemon(preset="door", lockout_failures=100)
    door_key, bridge_key = daemon.add_key("front", "verify"), daemon.add_key("bridge", "watch")
    environment = {"VOXGATE_MQTT": mosquitto.url, **microphone.environment}
    with (
        mosquitto.listen("voxgate/front/availability") as availability,
        mosquitto.listen("voxgate/front/prompt") as display,
        mosquitto.listen("voxgate/front/event") as events,
        start("bridge", "mqtt", "--door", "front", "--key", bridge_key, environment=environment),
        start("door", "--key", door_key, "--json", environment=environment) as door,
        running_console(daemon) as link,
    ):
        while availability().payload != b"online":
            pass
        assert json.loads(door.stdout.readline())["event"] == "ready"

        def at_console(path, takes, **request):
            return asyncio.run(answer_console(URL(link) / path, request, cycle(takes)))

        def at_door(voice):
            mosquitto.publish("voxgate/front/claim", "ada")
            microphone.say(voice.say(json.loads(display().payload)["words"]))
            assert json.loads(display().payload)["event"] == "done"
            message = events()
            assert not message.retain
            return json.loads(message.payload)

        enrolled = at_console("api/enroll", range(DIGIT_TAKES - 1), consent="synthetic")
        assert enrolled == {"type": "enrolled", "name": "ada"}
        tries = (at_console("api/verify", [DIGIT_TAKES - 1]) for _ in range(TRIES))
        assert any(result["outcome"] == "accept" for result in tries)

        # Had the console's accept been passed on, it would be the first event.
        assert at_door(BEN)["event_type"] != "accept"

        visits = (at_door(ADA) for _ in range(TRIES))
        [accept] = islice((event for event in visits if event["event_type"] == "accept"), 1)

    assert (accept["door"], accept["name"], accept["prompt_checked"]) == ("front", "ada", True)
    with daemon.client() as owner:
        [row] = owner.history(1)
    assert (row.number, row.source, row.outcome) == (accept["number"], "front", "accept")
