"""The `voxgate` command. Each subcommand is the `command` of the module of its name."""

import difflib
import importlib
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click
from click.shell_completion import CompletionItem

from voxgate_tools.cli.output import EXIT_ERROR, EXIT_INTERRUPTED, print_error

# The summaries stand here so that `voxgate --help` imports none of the commands.
SECTIONS = {
    "Start here": {
        "demo": "Watch an enrollment, an accept and a reject, with no set-up.",
        "serve": "Run the daemon.",
        "doctor": "Check the microphone, model, store and daemon.",
    },
    "Voices": {
        "enroll": "Enroll a speaker from files or the microphone.",
        "verify": "Check that a voice is the named speaker's.",
        "identify": "Find which enrolled speaker is talking, if any.",
        "speakers": "List, show, export, import, delete or unlock speakers.",
        "watch": "Print decisions as they are made.",
    },
    "Doors": {
        "door": "Run a door: take a name, prompt, listen and report.",
        "bridge": "Pass decisions on to MQTT or a webhook.",
        "console": "Serve the local web console.",
    },
    "Administration": {
        "keys": "Add, list and revoke client keys.",
        "audit": "Filter and export the audit log.",
        "backup": "Back up and restore the store.",
        "models": "Fetch and inspect the neural model.",
        "devices": "List the microphones.",
        "completion": "Print the completion script for a shell.",
    },
    "Evaluation and training": {
        "replay": "Stream a protocol through the engine and report error rates.",
        "prepare": "Turn a corpus into a protocol.",
        "calibrate": "Refit the cohort and thresholds to a site's recordings.",
        "train": "Build a pack from Kaldi directories.",
    },
}
SUMMARIES = {name: text for section in SECTIONS.values() for name, text in section.items()}
# The daemon does not know what its clients call their options.
_OPTION_HINTS = {"already_enrolled": " (--replace, or with `voxgate enroll`, --add)"}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUMMARIES:
            similar = difflib.get_close_matches(cmd_name, SUMMARIES, n=1)
            if similar and not ctx.resilient_parsing:
                ctx.fail(f"No such command {cmd_name!r}. Did you mean {similar[0]!r}?")
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, SUMMARIES))
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in section.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        commands = [
            CompletionItem(name, help=text)
            for name, text in SUMMARIES.items()
            if name.startswith(incomplete)
        ]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # for a name that the locale lacks
        with _failures_as_exit_codes():
            return super().invoke(ctx)


@contextmanager
def _failures_as_exit_codes() -> Iterator[None]:
    """Python and click exit with 1 on most failures, and here 1 means a reject."""
    # Imported late: the package loads numpy, which `voxgate --help` has no use for.
    from voxgate.errors import VoxgateError

    try:
        yield
    except click.exceptions.Exit:
        raise
    except click.ClickException as error:
        error.show()
    except KeyboardInterrupt, click.Abort:
        click.echo(err=True)
        raise SystemExit(EXIT_INTERRUPTED) from None
    except BrokenPipeError:
        # The reader has gone; keep Python's last flush of stdout from complaining.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    except VoxgateError as error:
        print_error(error.code, error.message + _OPTION_HINTS.get(error.code, ""))
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        print_error("system_error", cause)
    except Exception as error:
        if os.environ.get("VOXGATE_DEBUG"):
            raise
        print_error("internal", f"unexpected {error!r}; set VOXGATE_DEBUG=1 for the traceback")
    else:
        return
    raise SystemExit(EXIT_ERROR)


@click.group(cls=LazyGroup, context_settings={"max_content_width": 100})
@click.version_option(package_name="voxgate", message="%(package)s %(version)s")
def main() -> None:
    """Streaming speaker verification, with a threshold that holds out of the box."""
