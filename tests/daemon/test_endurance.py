"""Short runs of the long commands in benchmarks/, each of which fails on what it finds."""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def run(script, *arguments):
    command = [sys.executable, BENCHMARKS / script, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_damaged_messages_crash_nothing():
    assert "no crash" in run("fuzz.py", "--inputs", 20_000)


def test_kills_lose_nothing_that_was_acknowledged():
    assert "none lost" in run("kills.py", "--kills", 8)


def test_memory_stays_level(model_path):
    arguments = "--attempts", 150, "--warm-up", 150, "--model", model_path
    assert run("soak.py", *arguments).startswith("default")
