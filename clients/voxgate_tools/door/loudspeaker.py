"""Prompts read out by a text-to-speech program."""

import shlex
import shutil
import subprocess
import sys

from voxgate import VoxgateError

DEFAULT_COMMAND = "say" if sys.platform == "darwin" else "espeak-ng -s 150"
# The prompt's short life runs while it is being read out.
_LONGEST_SECONDS = 8


class Loudspeaker:
    """Runs `command`, with no shell, and gives it the text on standard input."""

    def __init__(self, command: str) -> None:
        try:
            self._arguments = shlex.split(command)
        except ValueError as error:
            raise VoxgateError("no_loudspeaker", f"cannot read {command!r}: {error}") from None
        if not self._arguments or not shutil.which(self._arguments[0]):
            raise VoxgateError(
                "no_loudspeaker",
                f"cannot speak with {command!r}: the program is not installed"
                " (Debian, Ubuntu, Raspberry Pi OS: sudo apt install espeak-ng)",
            )

    def say(self, text: str) -> None:
        """Return once it has been said."""
        try:
            subprocess.run(
                self._arguments,
                input=f"{text}\n".encode(),
                stdout=subprocess.DEVNULL,
                timeout=_LONGEST_SECONDS,
                check=True,
            )
        except (OSError, subprocess.SubprocessError) as error:
            raise VoxgateError("no_loudspeaker", f"could not speak: {error}") from error
