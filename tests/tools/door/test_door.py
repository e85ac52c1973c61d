"""Prompted digits at a virtual microphone: guided enrollment, and the door client."""

import json
import shlex
from contextlib import contextmanager
from itertools import cycle

import pytest

from commands import outcome, run, run_json, start
from voxgate_tools.demo.voices import ADA, BEN, CLEO, DIGIT_TAKES, RATE_HZ

pytest_plugins = ["brokers", "daemons", "microphones"]

DIGITS = tuple("0123456789")


@pytest.fixture(scope="module")
def daemon(start_module_daemon, model_path):
    daemon = start_module_daemon(preset="door", model=model_path, lockout_failures=1000)
    takes = [ADA.say(DIGITS, take) for take in range(DIGIT_TAKES - 1)]
    with daemon.client() as client:
        client.enroll("ada", takes, RATE_HZ, consent="synthetic", transcripts=[DIGITS] * len(takes))
    return daemon


@pytest.fixture(scope="module")
def key(daemon):
    return daemon.add_key("front door", "verify")


class Door:
    def __init__(self, child, microphone):
        self.child = child
        self.microphone = microphone
        self.visits = 0

    def event(self):
        while (event := json.loads(self.child.stdout.readline()))["event"] == "ready":
            pass
        return event

    def swipe(self, name):
        print(name, file=self.child.stdin, flush=True)
        return self.event()

    def visit_until_let_in(self, name, voice):
        """Three tries: on a busy machine the virtual microphone can garble an answer."""
        for _ in range(3):
            if (decision := self.visit(name, voice))["accepted"]:
                break
        return decision

    def visit(self, name, voice):
        self.visits += 1
        self.microphone.say(voice.say(self.swipe(name)["words"]))
        return self.event()


@pytest.fixture
def open_door(key, microphone):
    @contextmanager
    def opened(*options):
        arguments = "door", "--key", key, "--json", *options
        with start(*arguments, environment=microphone.environment) as child:
            assert json.loads(child.stdout.readline()) == {"event": "ready", "door": "front door"}
            yield Door(child, microphone)

    return opened


def test_guided_enrollment_asks_again_after_wrong_digits(daemon, microphone):
    arguments = "enroll", "ben", "--consent", "synthetic", "--data", daemon.folder
    takes, remarks = cycle(range(DIGIT_TAKES - 1)), []
    with start(*arguments, environment=microphone.environment) as child:
        asked = child.stderr.readline().split()[1:]
        microphone.say(BEN.say([str((int(digit) + 3) % 10) for digit in asked]))
        for line in child.stderr:
            if line.startswith("Say:"):
                microphone.say(BEN.say(line.split()[1:], next(takes)))
            else:
                remarks.append(line)
        assert outcome(child)[0] == 0
    assert remarks[0] == "Once more: those were not the digits asked for.\n"


def test_files_are_enrolled_only_with_their_digits(daemon):
    arguments = (
        "enroll",
        "filed",
        BEN.digits_file,
        "--consent",
        "synthetic",
        "--data",
        daemon.folder,
    )
    assert run_json(*arguments)["error"] == "transcript_needed"
    assert run_json(*arguments, "--words", "9876543210" * DIGIT_TAKES)["error"] == "wrong_words"
    assert run(*arguments, "--words", "01234-56789, " * DIGIT_TAKES).exit_code == 0


def test_the_door_speaks_its_prompts_and_outlasts_bad_visits(open_door, tmp_path):
    spoken = tmp_path / "spoken.txt"
    with open_door("--speak-with", f"tee -a {shlex.quote(str(spoken))}") as door:
        assert door.swipe("--help")["error"] == "bad_name"
        assert door.visit("ada", CLEO)["accepted"] is False
        decision = door.visit_until_let_in("ada", ADA)
        assert outcome(door.child)[0] == 0
    assert (decision["accepted"], decision["prompt_checked"], decision["score"]) == (
        True,
        True,
        None,
    )
    assert spoken.read_text().count("Say: ") == door.visits


def test_the_door_rides_out_a_restart(open_door, daemon):
    with open_door() as door:
        assert door.swipe("ada")["event"] == "prompt"
        daemon.kill()
        assert door.event()["event"] == "error"
        daemon.start()
        assert door.visit_until_let_in("ada", ADA)["accepted"]


def test_over_mqtt_a_retained_name_is_ignored_and_no_accept_is_sent(
    open_door, mosquitto, microphone
):
    mosquitto.publish("voxgate/front door/claim", "ben", retain=True)
    with (
        mosquitto.listen("voxgate/front door/prompt") as receive,
        open_door("--mqtt", mosquitto.url) as door,
    ):
        mosquitto.publish("voxgate/front door/claim", "ada")
        microphone.say(ADA.say(json.loads(receive().payload)["words"]))
        assert json.loads(receive().payload) == {"event": "done", "text": ""}
        _, decision = door.event(), door.event()
    assert (decision["name"], decision["accepted"]) == ("ada", True)


def test_a_key_that_may_not_verify_stops_the_door_at_once(daemon, microphone):
    key = daemon.add_key("logger", "watch")
    with start("door", "--key", key, environment=microphone.environment) as child:
        status, _, stderr = outcome(child)
    assert status == 2
    assert "--role verify" in stderr
