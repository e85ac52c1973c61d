"""The commands on files and pipes, against a real daemon."""

import contextlib
import json
import os
import signal
import struct
import time

import numpy as np
import pytest

from commands import run, run_json, start
from voxgate_tools.demo.voices import ADA, BEN, CLEO, RATE_HZ

pytest_plugins = ["daemons"]


@pytest.fixture(scope="module")
def daemon(start_module_daemon):
    daemon = start_module_daemon(lockout_failures=1000)
    run("enroll", "ada", *ADA.enrollment_files, "--consent", "form 17", "--data", daemon.folder)
    return daemon


@pytest.fixture(autouse=True)
def _use_the_daemon(daemon, monkeypatch):
    monkeypatch.setenv("VOXGATE_DATA", str(daemon.folder))


def enroll(name, voice, *more):
    return run("enroll", name, *voice.enrollment_files, "--consent", "form 18", *more)


def recorder_output(samples):
    """A WAV whose header promises far more than has been written, as arecord's does."""
    header = struct.pack("<4sI8sIHH", b"RIFF", 2**31 + 36, b"WAVEfmt ", 16, 1, 1)
    header += struct.pack("<IIHH4sI", RATE_HZ, 2 * RATE_HZ, 2, 16, b"data", 2**31)
    return header + (samples * 32767).astype("<i2").tobytes()


def test_the_exit_status_is_the_outcome(tmp_path):
    (tmp_path / "silence.wav").write_bytes(recorder_output(np.zeros(RATE_HZ)))
    files = [ADA.test_file, BEN.test_file, tmp_path / "missing.wav", tmp_path / "silence.wav"]
    results = [run("verify", "ada", file) for file in files]
    assert [result.exit_code for result in results] == [0, 1, 2, 3]
    assert results[0].stdout.startswith("accept  ada")
    assert "no speech was heard; speak up" in results[3].stdout


def test_identify_names_the_speaker_or_nobody():
    known, stranger = run_json("identify", ADA.test_file), run("identify", BEN.test_file)
    assert (known["name"], known["accepted"]) == ("ada", True)
    assert stranger.exit_code == 1
    assert "nobody" in stranger.stdout


def test_an_unknown_name_and_an_absent_daemon_are_errors():
    assert run_json("verify", "nobody", ADA.test_file)["error"] == "unknown_speaker"
    assert run_json("speakers", "list", "--data", "/nonexistent")["error"] == "no_daemon"


def test_a_keyed_client_gets_the_outcome_and_no_score(daemon):
    result = run("verify", "ada", ADA.test_file, "--key", daemon.add_key("hall", "verify"))
    assert result.exit_code == 0
    assert "score" not in result.stdout


def test_a_pipe_is_decided_while_it_is_still_open():
    with start("verify", "ada", "-") as child:
        with contextlib.suppress(BrokenPipeError):
            os.write(child.stdin.fileno(), recorder_output(ADA.test()))
        assert child.wait(30) == 0


def test_ctrl_c_while_waiting_on_a_pipe_is_no_decision():
    with start("verify", "ada", "-") as child:
        child.stdin.buffer.write(recorder_output(np.zeros(3 * RATE_HZ)))  # more than a pipe holds
        child.stdin.flush()
        time.sleep(0.5)  # for it to drain the pipe
        child.send_signal(signal.SIGINT)
        assert child.wait(30) == 130
        assert child.stderr.read().strip() == ""


def test_enrolling_over_a_name_needs_replace_or_add():
    assert enroll("twice", BEN).exit_code == 0
    refusal = enroll("twice", CLEO)
    assert refusal.exit_code == 2
    assert "--replace" in refusal.stderr
    assert enroll("twice", BEN, "--add").stdout.startswith("added to twice")
    assert run("verify", "twice", BEN.test_file).exit_code == 0
    assert enroll("twice", CLEO, "--replace").exit_code == 0
    assert run("verify", "twice", BEN.test_file).exit_code == 1
    run("speakers", "delete", "twice")


def test_one_bad_file_enrolls_nothing(tmp_path):
    (tmp_path / "notes.wav").write_text("not audio")
    result = enroll("half", CLEO, tmp_path / "notes.wav")
    assert "notes.wav" in result.stderr
    assert run_json("speakers", "show", "half")["error"] == "unknown_speaker"


def test_a_speaker_survives_export_delete_and_import(tmp_path):
    name, file = "Zoë [b]山田 O'Neil", tmp_path / "zoe.voiceprint"
    enroll(name, CLEO)
    assert name in run("speakers", "list").stdout
    assert run("speakers", "export", name, file).exit_code == 0
    assert file.stat().st_mode & 0o777 == 0o600
    assert run_json("speakers", "export", "ada", file)["error"] == "file_exists"
    run("speakers", "delete", name)
    assert [speaker["name"] for speaker in run_json("speakers", "list")] == ["ada"]
    assert run_json("speakers", "import", file)["consent"] == "form 18"
    assert run("verify", name, CLEO.test_file).exit_code == 0
    run("speakers", "delete", name)


def test_unlock_clears_the_failures():
    run("verify", "ada", BEN.test_file)
    assert run_json("speakers", "show", "ada")["failures"] > 0
    run("speakers", "unlock", "ada")
    assert "failures   0 in a row" in run("speakers", "show", "ada").stdout


def test_watch_prints_each_decision_as_it_is_made():
    with start("watch", "--json") as watcher:
        assert "watching" in watcher.stderr.readline()
        for voice, expected in ((ADA, "accept"), (BEN, "reject")):
            number = run_json("verify", "ada", voice.test_file)["number"]
            event = json.loads(watcher.stdout.readline())
            assert (event["number"], event["outcome"]) == (number, expected)
    assert "reject     ada" in run("watch", "--after", number - 1, "--count", 1).stdout


def test_the_shell_completes_enrolled_names(monkeypatch):
    line = {
        "_VOXGATE_COMPLETE": "bash_complete",
        "COMP_WORDS": "voxgate verify a",
        "COMP_CWORD": "2",
    }
    for variable, value in line.items():
        monkeypatch.setenv(variable, value)
    assert run().stdout == "plain,ada\n"


def test_every_form_of_a_recording_is_accepted_and_nothing_else(start_daemon, shared, model_path):
    inputs = shared / "inputs"
    data = "--data", start_daemon(preset="default", model=model_path, lockout_failures=1000).folder
    run("enroll", "reader", *sorted(inputs.glob("enroll-*.flac")), "--consent", "CC BY", *data)
    same, never = [inputs / "clean.wav", *inputs.glob("same/*")], list(inputs.glob("never/*"))
    accepted = [file for file in same + never if not run("verify", "reader", file, *data).exit_code]
    assert never
    assert accepted == same
