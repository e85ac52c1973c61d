import json
import subprocess
from pathlib import Path

import pytest

from enrolled import LENIENT
from needs import need, program
from voxgate_tools.demo.voices import ADA, BEN, RATE_HZ

pytest_plugins = ["daemons"]

EXAMPLE = Path(__file__).parents[2] / "examples/javascript"


@pytest.fixture(scope="module")
def daemon(start_module_daemon):
    need((EXAMPLE / "node_modules").is_dir(), "`npm install` in examples/javascript")
    daemon = start_module_daemon(**LENIENT)
    with daemon.client() as owner:
        owner.enroll("Zoë", ADA.enrollment(), RATE_HZ, consent="synthetic")
    return daemon


def verify(address, name, voice):
    return subprocess.run(
        [program("node"), EXAMPLE / "verify.mjs", address, name],
        input=(voice.test() * 32767).astype("<i2").tobytes(),
        capture_output=True,
    )


def test_the_speaker_is_accepted_over_tcp_with_a_key(daemon):
    result = verify(daemon.add_key("kiosk", "verify"), "Zoë", ADA)
    assert result.returncode == 0, result.stderr
    with daemon.client() as owner:
        [row] = owner.history(1)
    assert (row.number, row.source) == (json.loads(result.stdout)["number"], "kiosk")


def test_a_stranger_is_turned_away_over_the_local_socket(daemon):
    result = verify(daemon.endpoint, "Zoë", BEN)
    assert (result.returncode, json.loads(result.stdout)["outcome"]) in [
        (1, "reject"),
        (3, "undecided"),
    ]


def test_a_refusal_is_an_error_with_its_code(daemon):
    result = verify(daemon.endpoint, "nobody", ADA)
    assert result.returncode == 2
    assert result.stderr.startswith(b"unknown_speaker: ")
