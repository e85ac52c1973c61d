from itertools import islice

import click

from voxgate import Client, Event
from voxgate_tools.cli import options
from voxgate_tools.cli.output import local_time, note, print_json, printable, styled_outcome


@click.command()
@click.option(
    "--after",
    type=click.IntRange(0, 2**53),
    metavar="N",
    help="Start after decision number N; 0 gives all that are on record.",
)
@click.option("--count", type=click.IntRange(1, 2**53), metavar="N", help="Stop after N decisions.")
@options.client
@options.as_json
def command(client: Client, after: int | None, count: int | None, as_json: bool) -> None:
    """Print decisions as they are made, one a line.

    It rides out a restart of the daemon, and then prints what it missed, marked as past.
    """
    with client.watch(after, on_connection=_report_connection) as events:
        for event in islice(events, count):
            if as_json:
                print_json(event)
            else:
                click.echo(_line(event))


def _report_connection(connected: bool) -> None:
    note("watching for decisions" if connected else "lost the daemon; trying again")


def _line(event: Event) -> str:
    facts = [event.kind, f"from {event.source}", event.reason]
    if event.score is not None:
        facts.append(f"score {event.score:+.1f}")
    if event.prompt_checked:
        facts.append("prompted")
    if event.past:
        facts.append("past")
    text = printable(f"{event.name or '-'}  ({', '.join(facts)})")
    outcome = styled_outcome(event.outcome, len("undecided"))
    return f"{event.number:>5}  {local_time(event.time)}  {outcome}  {text}"
