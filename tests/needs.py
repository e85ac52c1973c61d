"""What a test needs from outside the checkout. A lack skips the test, and fails it in CI."""

import os
import shutil
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def need(present, what):
    if present:
        return
    if os.environ.get("CI"):
        pytest.fail(f"CI lacks {what}")
    pytest.skip(f"needs {what}")


def program(name, *more_folders):
    """The path of an installed program."""
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, more_folders)]
    path = shutil.which(name, path=os.pathsep.join(folders))
    need(path, f"the program {name}")
    return path
