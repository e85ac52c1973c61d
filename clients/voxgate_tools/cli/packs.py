"""What the commands that train share: their output file and their progress."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from voxgate_tools.cli.output import progress

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
type Report = Callable[[str, int, int], None]


def _unused(_context: click.Context, _option: click.Parameter, path: Path) -> Path:
    """Checked first, so that a long run never ends with nowhere to write."""
    if path.exists():
        raise click.BadParameter(f"{path} exists; remove it, or name another file")
    if not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}")
    return path


def output(default: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        "--output",
        "-o",
        type=click.Path(dir_okay=False, path_type=Path),
        default=default,
        show_default=True,
        callback=_unused,
        help="The pack file to write.",
    )


@contextmanager
def stages() -> Iterator[Report]:
    """One progress bar after another, moved by `report(stage, done, total)`."""
    with ExitStack() as stack:
        bars: dict[str, Callable[[float, float], None]] = {}

        def report(stage: str, done: int, total: int) -> None:
            if stage not in bars:
                stack.close()
                bars.clear()
                bars[stage] = stack.enter_context(progress(stage))
            bars[stage](done, total)

        yield report
