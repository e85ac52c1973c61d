"""voxgate models: fetch the neural model, and say which one would run."""

from pathlib import Path

import click

from voxgate.errors import VoxgateError
from voxgate_tools.cli import options
from voxgate_tools.cli.output import print_json, print_line, progress

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.group()
def command() -> None:
    """Fetch and inspect the neural model."""


@command.command()
@click.option(
    "--to",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Save it here instead of in the cache, for use with --model.",
)
@options.as_json
def pull(to: Path | None, as_json: bool) -> None:
    """Download, check and prepare the default model (28 MB)."""
    from voxgate_daemon import model_files

    _describe(model_files.pull(to), as_json)


@command.command()
@options.model
@options.as_json
def show(model: Path | None, as_json: bool) -> None:
    """Say which model would run, and how. Downloads nothing."""
    from voxgate_daemon.model_files import find_model

    _describe(_required(find_model(model, download=False)), as_json)


@command.command("fit-ranges", hidden=True)
@click.argument("corpora", nargs=-1, required=True, type=_FOLDER)
@click.option("--noise", type=_FOLDER, help="A Kaldi directory of noises.")
@click.option("--channels", type=_FOLDER, help="A folder of impulse responses.")
@click.option("--hold-out", type=_FOLDER, multiple=True, help="A protocol to keep clear of.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True)
@options.model
def fit_ranges(
    corpora: tuple[Path, ...],
    noise: Path | None,
    channels: Path | None,
    hold_out: tuple[Path, ...],
    out: Path,
    model: Path | None,
) -> None:
    """For developers: regenerate the shipped ranges of the 8-bit network."""
    from voxgate_daemon.model_files import find_model
    from voxgate_tools.training.material import load_material
    from voxgate_tools.training.network_ranges import fit_ranges

    path = _required(find_model(model, download=True))
    material = load_material(corpora, noise, channels, hold_out)
    with progress("Measuring") as report:
        out.write_bytes(fit_ranges(path, material, report))


def _required(path: Path | None) -> Path:
    if path is None:
        raise VoxgateError(
            "model_needed", "there is no model yet; run `voxgate models pull`, or give --model"
        )
    return path


def _describe(path: Path, as_json: bool) -> None:
    from voxgate_daemon.model_files import load_network
    from voxgate_models.network import CAMPPLUS

    network = load_network(path)
    facts = {"path": path, "extractor": network.extractor, "precision": network.precision}
    if as_json:
        print_json(facts)
        return
    for name, value in facts.items():
        print_line(f"{name:10} {value}")
    if network.extractor != CAMPPLUS:
        print_line("This is not the default model: it decides only with a pack calibrated for it.")
