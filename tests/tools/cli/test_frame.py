import json
import subprocess
import sys
from pathlib import Path

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from commands import run
from needs import program
from voxgate_tools.cli import SUMMARIES, options
from voxgate_tools.cli.output import print_table, printable


def modules_loaded_by(*arguments):
    script = (
        "import atexit, sys; from voxgate_tools.cli import main;"
        "atexit.register(lambda: print(*sys.modules)); main()"
    )
    child = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True)
    return set(child.stdout.decode().splitlines()[-1].split())


@pytest.mark.parametrize("name", SUMMARIES)
def test_every_listed_command_loads_and_has_help(name):
    assert f"Usage: voxgate {name} " in run(name, "--help").stdout


def test_a_mistyped_command_gets_a_suggestion():
    assert "Did you mean 'verify'?" in run("verfy").stderr


def test_the_main_help_loads_no_numerical_library():
    loaded = modules_loaded_by("--help")
    assert "click" in loaded
    assert not loaded & {"numpy", "zmq", "av", "rich"}


def test_verify_loads_only_the_client_and_the_decoder():
    loaded = modules_loaded_by("verify", "ada", "missing.wav")
    assert {"av", "zmq"} <= loaded
    assert not loaded & {"voxgate_daemon", "voxgate_models", "rich", "sounddevice", "asyncio"}


@pytest.mark.parametrize(
    "arguments",
    [
        ("verify", "--help"),
        ("verify", "--help", "clip.wav"),
        ("verify", "--version"),
        ("verify", "-h"),
        ("verify", "--", "--help", "clip.wav"),
        ("verify", "--json"),
        ("verify",),
        ("identify", "--help"),
    ],
)
def test_no_option_in_place_of_a_name_exits_as_an_accept(arguments):
    assert run(*arguments).exit_code == 2


@pytest.mark.parametrize(
    ("failure", "status"),
    [(ZeroDivisionError(), 2), (click.ClickException("no"), 2), (KeyboardInterrupt(), 130)],
)
def test_a_crash_is_not_taken_for_a_reject(monkeypatch, failure, status):
    def crash(*arguments):
        raise failure

    monkeypatch.setattr("voxgate_tools.cli.deciding.decide_file", crash)
    result = run("verify", "ada", "clip.wav")
    assert result.exit_code == status
    assert "Traceback" not in result.stderr


def test_an_error_is_json_too_when_json_is_asked_for():
    result = run("verify", "ada", "missing.wav", "--json")
    assert json.loads(result.stdout)["error"] == "unreadable_audio"
    assert "missing.wav" in result.stderr


def overrides(*pairs):
    command = click.command()(options.overrides(lambda overrides: overrides))
    return command.main([f"--set={pair}" for pair in pairs], standalone_mode=False)


def test_set_reads_numbers_and_booleans_and_leaves_other_text_alone():
    assert overrides("far=1e-3", "on = true", "listen=tcp://*:1?a=b", "name='7'") == {
        "far": 0.001,
        "on": True,
        "listen": "tcp://*:1?a=b",
        "name": "7",
    }
    with pytest.raises(click.BadParameter, match="key=value"):
        overrides("far")


@given(st.text())
def test_set_gives_one_setting_whatever_the_value(text):
    assert list(overrides(f"key={text}")) == ["key"]


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_printed_text_is_one_line_with_no_escapes(text):
    shown = printable(f"<{text}>")
    assert len(shown.splitlines()) == 1
    assert not set(shown) & set("\x1b\x9b\x07\x08\u202e\u2066")


def test_a_table_aligns_wide_scripts_and_keeps_markup_as_text(capsys):
    print_table(("NAME", "N"), [("山田太郎", 1), ("[b]Zoë", None)])
    assert capsys.readouterr().out == "NAME      N\n山田太郎  1\n[b]Zoë    -\n"


def test_bash_completes_commands_and_options():
    script = run("completion", "bash").stdout + (
        'complete_line() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMPREPLY=();'
        ' _voxgate_completion "$0"; echo "${COMPREPLY[@]}"; };'
        "complete_line voxgate do; complete_line voxgate verify --e"
    )
    voxgate = program("voxgate", Path(sys.executable).parent)
    shell = subprocess.run([program("bash"), "-c", script, voxgate], capture_output=True, text=True)
    assert shell.stdout == "doctor door\n--endpoint\n"
