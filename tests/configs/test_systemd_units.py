import re
import subprocess
import sys
from pathlib import Path

import pytest

from commands import run
from needs import program

UNITS = sorted((Path(__file__).parents[2] / "configs/systemd").glob("*.service"))

pytestmark = pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.name)


def analyze(*arguments):
    return subprocess.run([program("systemd-analyze"), *arguments], capture_output=True, text=True)


def test_systemd_knows_every_setting(unit, tmp_path):
    installed = tmp_path / unit.name
    installed.write_text(unit.read_text().replace("/opt/voxgate/bin/voxgate", sys.executable))
    result = analyze("verify", installed)
    assert result.returncode == 0, result.stderr
    assert "voxgate" not in result.stderr


def test_the_exposure_is_at_most_two_of_ten(unit):
    result = analyze("security", "--offline=true", "--threshold=20", unit)
    assert result.returncode == 0, result.stdout


def test_voxgate_knows_the_command_and_its_options(unit):
    [command] = re.findall(r"^ExecStart=\S+ (.*)", unit.read_text(), re.MULTILINE)
    arguments = command.replace("%i", "mqtt").replace("$OPTIONS", "").split()
    assert run(*arguments, "--help").exit_code == 0
