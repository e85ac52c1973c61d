"""`voxgate audit`."""

import csv
import re
import sys
from collections import deque
from collections.abc import Iterable
from datetime import datetime

import click

from voxgate.messages import Event
from voxgate.names import clean_name
from voxgate_daemon.settings import Settings
from voxgate_daemon.store.audit import COLUMNS, KINDS
from voxgate_daemon.store.store import Store
from voxgate_tools.cli import daemon_options, options, output

_TABLE = ("number", "time", "kind", "source", "name", "outcome", "reason", "pack", "detail")
_ROWS_IN_TABLE = 100


def _moment(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    try:
        return None if text is None else datetime.fromisoformat(text).timestamp()
    except ValueError, OverflowError:
        raise click.BadParameter("give 2027-01-31, 2027-01-31T08:00 or 2027-01-31T08:00Z") from None


@click.command("audit")
@click.option("--name", multiple=True, help="Only this speaker, or key acted on.")
@click.option("--source", multiple=True, help="Only what this key, or `owner`, did.")
@click.option("--kind", multiple=True, type=click.Choice(KINDS))
@click.option("--outcome", multiple=True, type=click.Choice(["accept", "reject", "undecided"]))
@click.option("--since", metavar="TIME", callback=_moment, help="ISO 8601; local unless it says.")
@click.option("--until", metavar="TIME", callback=_moment, help="Up to, and not including.")
@click.option("--after", type=click.IntRange(0, 2**53), default=0, help="Only higher numbers.")
@click.option("--last", type=click.IntRange(1, 10**6), help="Only the latest N (100 in a table).")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, safe to open in a spreadsheet.")
@options.as_json
@daemon_options.settings
def command(
    settings: Settings,
    name: tuple[str, ...],
    source: tuple[str, ...],
    kind: tuple[str, ...],
    outcome: tuple[str, ...],
    since: float | None,
    until: float | None,
    after: int,
    last: int | None,
    as_csv: bool,
    as_json: bool,
) -> None:
    """Show the decisions and administrative actions, oldest first.

    With --json there is one object a line. Filters may be repeated.
    """
    if as_csv and as_json:
        raise click.UsageError("choose one of --csv and --json")
    with Store.open(settings) as store:
        events: Iterable[Event] = store.audit.search(
            after=after,
            since=since,
            until=until,
            name=list(map(clean_name, name)),
            source=list(map(clean_name, source)),
            kind=kind,
            outcome=outcome,
        )
        if last or not (as_csv or as_json):
            events = deque(events, maxlen=last or _ROWS_IN_TABLE)
            if not last and len(events) == _ROWS_IN_TABLE:
                output.note(f"The latest {_ROWS_IN_TABLE}; use --last, --csv or --json for more.")
        if as_csv:
            _print_csv(events)
        elif as_json:
            for event in events:
                output.print_json({column: getattr(event, column) for column in COLUMNS})
        else:
            output.print_table(_TABLE, (_cells(event, _TABLE) for event in events))


def _cells(event: Event, columns: Iterable[str]) -> list[object]:
    when = datetime.fromtimestamp(event.time).astimezone().isoformat(timespec="seconds")
    cells = (when if column == "time" else getattr(event, column) for column in columns)
    return [None if cell == "" else cell for cell in cells]


def _print_csv(events: Iterable[Event]) -> None:
    # Excel reads UTF-8 only after a byte-order mark.
    sys.stdout.reconfigure(encoding="utf-8-sig", newline="")  # type: ignore[union-attr]
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(COLUMNS)
    for event in events:
        cells = dict(zip(COLUMNS, _cells(event, COLUMNS), strict=True))
        for column in ("source", "name", "detail"):
            cells[column] = _as_text(str(cells[column] or ""))
        writer.writerow(cells.values())


def _as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from reading a formula, or 007 as the number 7.

    Where it splits lines at semicolons instead, a formula could also start after one.
    """
    cell = re.sub(r';(?=[\s"]*[-+=@])', ";'", output.printable(cell))
    return f"'{cell}" if cell and not cell[0].isalpha() else cell
