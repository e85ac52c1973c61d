"""Results on stdout; errors, notes and progress on stderr. Users' text is printed as text."""

import json
import sys
import time
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

EXIT_ERROR = 2
EXIT_INTERRUPTED = 130

# Set in click's context by --json, so that an error is also reported as JSON.
JSON_WANTED = "voxgate.json"

_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def printable(text: object) -> str:
    """Text with the characters that could steer a terminal, or fake a line, spelled out."""
    return "".join(ascii(char)[1:-1] if _steers(char) else char for char in str(text))


def styled_outcome(outcome: str, width: int = 0) -> str:
    colour = {"accept": "green", "reject": "red"}.get(outcome, "yellow")
    return click.style(printable(outcome).ljust(width), fg=colour, bold=True)


def local_time(unix_seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(unix_seconds))


def print_line(text: str) -> None:
    click.echo(printable(text))


def print_json(value: object) -> None:
    """One line of JSON. Takes msgspec structs, dataclasses, paths and numpy values too."""
    import msgspec

    # Encoded twice, since only msgspec knows the types and only json escapes to ASCII.
    click.echo(json.dumps(json.loads(msgspec.json.encode(value, enc_hook=_builtin))))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, one line a row and never cut, so that grep and awk can read them."""
    from rich.cells import cell_len

    lines = [["-" if cell is None else printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        cells = (c + " " * (width - cell_len(c)) for c, width in zip(line, widths, strict=True))
        click.secho("  ".join(cells).rstrip(), bold=number == 0 or None)


def note(text: str) -> None:
    """A message for the person at the terminal, on stderr."""
    click.echo("\n".join(map(printable, text.split("\n"))), err=True)


def print_error(code: str, message: str) -> None:
    note(f"voxgate: {message}")
    context = click.get_current_context(silent=True)
    if context and context.meta.get(JSON_WANTED):
        print_json({"error": code, "message": message})


@contextmanager
def progress(description: str) -> Iterator[Callable[[float, float], None]]:
    """A progress bar, moved by `report(done, total)`. Off a terminal it is one line at the end."""
    from rich import progress as bars
    from rich.console import Console

    bar = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(file=sys.stderr),
        redirect_stdout=False,
        refresh_per_second=4,
    )
    task = bar.add_task(printable(description), total=None)

    def report(done: float, total: float) -> None:
        bar.update(task, completed=done, total=total)
        bar.start()  # only now, so that work which never begins prints nothing

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()


def _steers(char: str) -> bool:
    category = unicodedata.category(char)
    return category in {"Cc", "Cs", "Zl", "Zp"} or unicodedata.bidirectional(char) in _REORDERING


def _builtin(value: object) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)
