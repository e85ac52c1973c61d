"""What `verify` and `identify` share: their exit codes, and how a decision is printed."""

from typing import NoReturn

import click

from voxgate import Client, Decision
from voxgate_tools.advice import explain
from voxgate_tools.cli.live import StatusLine
from voxgate_tools.cli.output import EXIT_ERROR, print_json, printable, styled_outcome
from voxgate_tools.listening import decide_file, decide_live
from voxgate_tools.microphone import find_microphone

EXIT_CODES = {"accept": 0, "reject": 1, "undecided": 3}
EPILOG = "Exit status: 0 accept, 1 reject, 2 error (and this help), 3 undecided."


def _show_help(context: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        click.echo(context.get_help())
        context.exit(EXIT_ERROR)


# `voxgate verify "$name" && unlock` must stay shut for the name `--help`.
failing_help = click.help_option(callback=_show_help)


def decide_and_exit(
    client: Client, name: str | None, file: str | None, device: str | None, as_json: bool
) -> NoReturn:
    with StatusLine() as view:
        if file is None:
            decision = decide_live(client, name, find_microphone(device), view)
        else:
            decision = decide_file(client, name, file, view)
    if as_json:
        print_json(decision_fields(decision))
    else:
        click.echo(decision_line(decision))
    raise SystemExit(EXIT_CODES[decision.outcome])


def decision_fields(decision: Decision) -> dict[str, object]:
    fields = "outcome accepted reason name score audio_seconds speech_seconds prompt_checked number"
    return {field: getattr(decision, field) for field in fields.split()}


def decision_line(decision: Decision) -> str:
    facts = f"after {decision.audio_seconds:.1f} s"
    if decision.score is not None:
        facts += f", score {decision.score:+.1f}"
    who = f"{decision.name}: " if decision.name else ""
    text = printable(f"{who}{explain(decision.reason)} ({facts})")
    return f"{styled_outcome(decision.outcome)}  {text}"
