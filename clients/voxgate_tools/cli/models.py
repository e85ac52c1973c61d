"""voxgate models: fetch the neural model, and say which one would run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from voxgate.errors import VoxgateError
from voxgate_tools.cli import options, packs
from voxgate_tools.cli.output import print_json, print_line

if TYPE_CHECKING:
    from voxgate_tools.training.material import Material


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


def _regenerates(fit: Callable[[Path, Material, packs.Report], bytes]) -> click.Command:
    """A command that makes one of the shipped files from the model and training corpora."""

    @command.command(fit.__name__.replace("_", "-"), help=fit.__doc__, hidden=True)
    @click.argument("corpora", nargs=-1, required=True, type=packs.FOLDER)
    @click.option("--noise", type=packs.FOLDER, help="A Kaldi directory of noises.")
    @click.option("--channels", type=packs.FOLDER, help="A folder of impulse responses.")
    @click.option(
        "--hold-out", type=packs.FOLDER, multiple=True, help="A protocol to keep clear of."
    )
    @click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True)
    @options.model
    def regenerate(out: Path, model: Path | None, **sources: Any) -> None:
        from voxgate_daemon.model_files import find_model
        from voxgate_tools.training.material import load_material

        path = _required(find_model(model, download=True))
        with packs.stages() as report:
            out.write_bytes(fit(path, load_material(**sources), report))

    return regenerate


@_regenerates
def fit_ranges(model: Path, material: Material, report: packs.Report) -> bytes:
    """For developers: regenerate the shipped ranges of the 8-bit network."""
    from voxgate_tools.training import network_ranges

    return network_ranges.fit_ranges(model, material, partial(report, "Measuring"))


@_regenerates
def fit_second_voice(model: Path, material: Material, report: packs.Report) -> bytes:
    """For developers: regenerate the shipped pack that hears a second voice."""
    from voxgate_daemon.model_files import load_network
    from voxgate_tools.training.second_voice import train_second_voice

    return train_second_voice(material, load_network(model), 1, report).to_bytes()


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
