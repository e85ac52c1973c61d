"""The commands at a virtual ALSA microphone, and each way in which a microphone fails."""

import contextlib
import json
import os
import re
import subprocess

import numpy as np
import pytest

from commands import outcome, start
from needs import program
from voxgate_tools.demo.voices import ADA, BEN, RATE_HZ
from voxgate_tools.microphone import BLOCK_FRAMES

pytest_plugins = ["daemons", "microphones"]


@pytest.fixture(scope="module")
def daemon(start_module_daemon):
    daemon = start_module_daemon(lockout_failures=1000)
    with daemon.client() as client:
        client.enroll("ada", ADA.enrollment(), RATE_HZ, consent="synthetic")
    return daemon


@pytest.fixture
def voxgate(daemon, microphone):
    def at_the_microphone(*arguments, streams=None, **environment):
        environment = microphone.environment | {"VOXGATE_DATA": str(daemon.folder)} | environment
        return start(*arguments, environment=environment, **streams or {})

    return at_the_microphone


def error_of(child):
    status, stdout, stderr = outcome(child)
    assert status == 2
    assert "Traceback" not in stderr
    return json.loads(stdout)["error"]


def test_a_voice_is_enrolled_and_then_identified(voxgate, microphone):
    microphone.say(np.concatenate(BEN.enrollment()))
    with voxgate("enroll", "ben", "--consent", "synthetic") as child:
        status, stdout, stderr = outcome(child)
    assert (status, stdout.split()[:2]) == (0, ["enrolled", "ben"])
    assert "read this" in stderr
    microphone.say(BEN.test())
    with voxgate("identify", "--json") as child:
        assert json.loads(outcome(child)[1])["name"] == "ben"


def test_an_impostor_is_rejected(voxgate, microphone):
    microphone.say(np.concatenate(BEN.enrollment()))
    with voxgate("verify", "ada") as child:
        assert outcome(child)[0] == 1


def test_a_terminal_shows_the_level_and_the_running_score(voxgate, microphone):
    microphone.say(ADA.test())
    screen, terminal = os.openpty()
    with voxgate("verify", "ada", streams={"stderr": terminal}, TERM="xterm") as child:
        os.close(terminal)
        shown = b""
        with contextlib.suppress(OSError):  # how a terminal reports its end
            while True:
                shown += os.read(screen, 4096)
        os.close(screen)
        assert child.wait() == 0
    assert re.search(r"▮.* -\d\d dB  reject .*●.* accept", shown.decode())


def test_arecord_is_decided_while_it_records(voxgate, microphone):
    microphone.say(ADA.test())
    arecord = [program("arecord"), "-q", "-f", "cd", f"--period-size={BLOCK_FRAMES}"]
    with (
        subprocess.Popen(arecord, stdout=subprocess.PIPE, env=microphone.environment) as recorder,
        voxgate("verify", "ada", "-", streams={"stdin": recorder.stdout}) as child,
    ):
        status = outcome(child)[0]
        still_recording = recorder.poll() is None
        recorder.kill()
    assert (status, still_recording) == (0, True)


def test_devices_are_listed_and_chosen_by_name(voxgate):
    with voxgate("devices", "--json") as child:
        (device,) = json.loads(outcome(child)[1])
    assert (device["name"], device["rate_hz"]) == ("default", 44_100)
    with voxgate("verify", "ada", "--device", "Yeti") as child:
        assert "no microphone matches 'Yeti'; choose one of 0 (default)" in outcome(child)[2]


def test_no_device(voxgate, tmp_path):
    (tmp_path / "asound.conf").write_text("pcm.default { type hw card 31 }")
    with voxgate("verify", "ada", "--json") as child:
        assert error_of(child) == "no_microphone"


def test_a_muted_input(voxgate, microphone):
    microphone.muted = True
    microphone.say(np.tile(ADA.test(), 2))
    with voxgate("verify", "ada", "--json") as child:
        assert error_of(child) == "microphone_muted"


def test_unplugging(voxgate, microphone):
    with voxgate("verify", "ada", "--json") as child:
        assert "Speak now" in child.stderr.readline()
        microphone.unplug()
        assert error_of(child) == "microphone_lost"


# ALSA's file plugin never overflows, and PortAudio is installed, so these two are injected.
OVERFLOW = """
import itertools, sounddevice
read, reads = sounddevice.InputStream.read, itertools.count()
sounddevice.InputStream.read = lambda *arguments: (read(*arguments)[0], next(reads) == 10)
"""
NO_PORTAUDIO = "import ctypes.util; ctypes.util.find_library = lambda name: None"


@pytest.mark.parametrize(
    ("fault", "code"),
    [(OVERFLOW, "microphone_overflow"), (NO_PORTAUDIO, "no_portaudio")],
    ids=["overflow", "no PortAudio"],
)
def test_the_true_speaker_is_not_accepted_through_a_fault(
    voxgate, microphone, tmp_path, fault, code
):
    (tmp_path / "sitecustomize.py").write_text(fault)
    microphone.say(ADA.test())
    with voxgate("verify", "ada", "--json", PYTHONPATH=str(tmp_path)) as child:
        assert error_of(child) == code
