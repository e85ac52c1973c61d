import json
import queue
import signal
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from standardwebhooks import Webhook

from commands import outcome, run, start
from voxgate import Client
from voxgate_tools.demo.voices import ADA, BEN, RATE_HZ

pytest_plugins = ["brokers", "daemons", "enrolled"]

SECRET = "whsec_" + "A" * 32


@pytest.fixture(scope="module")
def front(ada_daemon):
    return ada_daemon.add_key("front", "verify")


@contextmanager
def bridge(*arguments, **options):
    with start("bridge", *arguments, "--door", "front", **options) as child:
        assert any(json.loads(line)["event"] == "daemon connected" for line in child.stderr)
        yield child


def speak(attempt, voice):
    with attempt:
        attempt.feed(voice.test())
        return attempt.finish()


def test_an_unprompted_accept_is_held_back_and_the_log_says_why(ada_daemon, front, mosquitto):
    with (
        mosquitto.listen("voxgate/+/event") as receive,
        bridge("mqtt", mosquitto.url, "--data", ada_daemon.folder) as child,
        Client(key=front) as door,
    ):
        assert speak(door.verify("ada", RATE_HZ), ADA).accepted
        assert "--preset door" in json.loads(child.stderr.readline())["why"]
        stranger = speak(door.verify("ada", RATE_HZ), BEN)
        assert json.loads(receive().payload)["number"] == stranger.number


def test_only_the_doors_own_verification_reaches_the_webhook(ada_daemon, front):
    requests = queue.Queue()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            requests.put(Webhook(SECRET).verify(body, dict(self.headers)))
            self.send_response(204)
            self.end_headers()

    key = ada_daemon.add_key("bridge", "watch")
    with (
        HTTPServer(("127.0.0.1", 0), Receiver) as server,
        bridge(
            *("webhook", f"http://127.0.0.1:{server.server_port}", "--allow-unprompted"),
            environment={"VOXGATE_WEBHOOK_SECRET": SECRET, "VOXGATE_KEY": str(key)},
        ) as child,
        ada_daemon.client() as owner,
        ada_daemon.keyed_client("front2", "verify") as other_door,
        Client(key=front) as door,
    ):
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert speak(owner.verify("ada", RATE_HZ), ADA).accepted
        assert speak(other_door.verify("ada", RATE_HZ), ADA).accepted
        assert speak(door.identify(RATE_HZ), ADA).accepted
        decision = speak(door.verify("ada", RATE_HZ), ADA)
        payload = requests.get(timeout=30)
        assert (payload["type"], payload["data"]["number"]) == ("door.accept", decision.number)

        ada_daemon.revoke_key("bridge")
        assert outcome(child)[0] == 2


def test_availability_follows_the_daemon_and_a_missed_accept_stays_missed(
    ada_daemon, front, mosquitto
):
    with (
        bridge("mqtt", mosquitto.url, "--data", ada_daemon.folder, "--allow-unprompted") as child,
        mosquitto.listen("voxgate/front/+") as receive,
    ):
        while receive().payload != b"online":
            pass
        ada_daemon.kill()
        assert receive().payload == b"offline"

        child.send_signal(signal.SIGSTOP)
        ada_daemon.start()
        with Client(key=front) as door:
            assert speak(door.verify("ada", RATE_HZ), ADA).accepted
            child.send_signal(signal.SIGCONT)
            assert receive().payload == b"online"
            fresh = speak(door.verify("ada", RATE_HZ), ADA)
        assert json.loads(receive().payload)["number"] == fresh.number

        child.terminate()
        assert receive().payload == b"offline"
        assert outcome(child)[0] == 0


@pytest.mark.parametrize(
    ("arguments", "library", "module", "extra"),
    [
        ("bridge mqtt 127.0.0.1 --door a", "paho.mqtt.client", "bridges.broker", "mqtt"),
        ("bridge webhook x --secret x --door a", "standardwebhooks", "bridges.webhook", "webhook"),
        ("console", "aiohttp", "console.server", "console"),
    ],
)
def test_a_missing_extra_is_one_line_that_says_how_to_install_it(
    monkeypatch, arguments, library, module, extra
):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"voxgate_tools.{module}", raising=False)
    result = run(*arguments.split())
    [line] = result.stderr.splitlines()
    assert result.exit_code == 2
    assert f"pip install '.[{extra}]'" in line
