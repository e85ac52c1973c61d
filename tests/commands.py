"""Running `voxgate` as a user does."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

from click.testing import CliRunner

from voxgate_tools.cli import main


def run(*arguments, stdin=None):
    """In this process, which is quick. The result has exit_code, stdout and stderr."""
    return CliRunner().invoke(main, list(map(str, arguments)), input=stdin, prog_name="voxgate")


def run_json(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


@contextmanager
def start(*arguments, environment=None, **streams):
    """In a child process, for what needs real pipes, signals or a microphone."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-m", "voxgate_tools.cli", *map(str, arguments)],
        env=os.environ | (environment or {}),
        text=True,
        **pipes | streams,
    ) as child:
        try:
            yield child
        finally:
            child.kill()


def outcome(child):
    """The exit status, stdout and stderr of a child, once it has ended."""
    stdout, stderr = child.communicate(timeout=60)
    return child.returncode, stdout, stderr
