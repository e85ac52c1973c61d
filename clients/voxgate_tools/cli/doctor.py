import textwrap
from collections.abc import Iterator
from pathlib import Path

import click

from voxgate import Client
from voxgate_tools.cli import options
from voxgate_tools.cli.live import StatusLine
from voxgate_tools.cli.output import print_json, printable
from voxgate_tools.doctor.daemon import check_daemon
from voxgate_tools.doctor.finding import Finding
from voxgate_tools.doctor.sound import LISTEN_SECONDS, check_sound

_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@click.command(epilog="Exit status: 1 if a check fails; warnings leave it 0.")
@options.device
@click.option("--no-mic", is_flag=True, help="Leave out the microphone, as on a server.")
@click.option("--config", type=options.EXISTING_FILE, help="The daemon's settings file.")
@options.model
@options.data
@options.endpoint
@options.key
@options.as_json
def command(
    device: str | None,
    no_mic: bool,
    config: Path | None,
    model: Path | None,
    data: Path | None,
    endpoint: str | None,
    key: Path | None,
    as_json: bool,
) -> None:
    """Check the microphone, level, noise, model, store and daemon, and say what to fix.

    With --key or --endpoint the daemon is taken to be elsewhere, and so are its model and store.
    """

    def examine(client: Client, view: StatusLine) -> Iterator[Finding]:
        if not no_mic:
            yield from check_sound(device, view)
        answers = list(check_daemon(client))
        yield from answers
        if not (endpoint or key):
            from voxgate_tools.doctor.files import check_files  # loads the daemon's libraries

            model_is_known = any(answer.check == "model" for answer in answers)
            yield from check_files(
                data, config, model, with_model=bool(model) or not model_is_known
            )

    findings = []
    invitation = f"Listening for {LISTEN_SECONDS} seconds: say a sentence, then keep quiet."
    with Client(endpoint, key=key, data=data, timeout=10) as client, StatusLine(invitation) as view:
        for finding in examine(client, view):
            view.clear()
            findings.append(finding)
            if not as_json:
                _print(finding)
    if as_json:
        print_json(findings)
    if any(finding.status == "fail" for finding in findings):
        raise SystemExit(1)


def _print(finding: Finding) -> None:
    status = click.style(f"{finding.status:<4}", fg=_COLOURS[finding.status], bold=True)
    click.echo(f"{status}  {finding.check:<8}  {printable(finding.detail)}")
    if finding.fix:
        click.echo(textwrap.indent(printable(finding.fix), " " * 16 + "→ "))
