import json

import numpy as np
import pytest

from commands import outcome, run, run_json, start
from voxgate_tools.demo.voices import ADA, RATE_HZ
from voxgate_tools.doctor.sound import judge_recording

pytest_plugins = ["daemons", "microphones"]


def statuses(findings):
    return {finding["check"]: finding["status"] for finding in findings}


@pytest.mark.parametrize(
    ("gain", "noise", "level_fix", "noisy"),
    [
        (1, 0, None, False),
        (0.01, 0, "raise the input volume", False),
        (20, 0, "lower the input volume", False),
        (1, 0.03, None, True),
        (0, 0.001, "speak while it listens", False),
        (0, 0.05, "speak while it listens", True),
    ],
)
def test_level_and_noise_each_get_their_own_advice(gain, noise, level_fix, noisy):
    speech = np.concatenate([ADA.test()[: 4 * RATE_HZ], ADA.say("")[:8000]])
    heard = (gain * speech + np.random.default_rng(0).normal(0, noise, len(speech))).clip(-1, 1)
    level, room = judge_recording(np.array_split(heard, 100))
    assert level.fix.startswith(level_fix) if level_fix else level.status == "ok"
    assert (room.status == "warn") == noisy


def test_a_sound_set_up_passes_and_each_fault_is_named(daemon, microphone):
    with daemon.client() as client:
        client.enroll("ada", ADA.enrollment(), RATE_HZ, consent="synthetic")
    microphone.say(ADA.say("12345"))
    data = "--data", daemon.folder
    with start("doctor", "--json", *data, environment=microphone.environment) as child:
        status, stdout, _ = outcome(child)
    checks = "device level noise daemon model speakers store"
    assert (status, statuses(json.loads(stdout))) == (0, dict.fromkeys(checks.split(), "ok"))

    daemon.stop()
    found = statuses(run_json("doctor", "--no-mic", *data))
    assert found == {"daemon": "fail", "model": "warn", "store": "ok"}

    daemon.settings.store_key_file.unlink()
    result = run("doctor", "--no-mic", *data)
    assert result.exit_code == 1
    assert "fail  store     cannot read the store key" in result.stdout


def test_a_mistyped_setting_is_named(tmp_path):
    (tmp_path / "voxgate.toml").write_text("taget_far = 0.01")
    assert "did you mean target_far" in run("doctor", "--no-mic", "--data", tmp_path).stdout
