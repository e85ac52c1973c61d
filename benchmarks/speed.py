"""Measure voxgate's speed beside its peers, and print the tables of docs/performance.md.

python benchmarks/speed.py
python benchmarks/speed.py decisions --protocol emotion --all-tests

It needs Linux and two otherwise idle cores.
"""

import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from threadpoolctl import threadpool_limits

from speed_parts import capacity, decisions, gallery, interfaces, mixtures, network, scaling
from speed_parts.rig import SHARED, Rig
from voxgate_tools.cli import options
from voxgate_tools.cli.output import note

PARTS = {
    "decisions": decisions.cost_and_delay,
    "network": network.calls,
    "mixtures": mixtures.throughput,
    "capacity": capacity.live_streams,
    "memory": capacity.memory,
    "gallery": gallery.many_speakers,
    "cores": scaling.two_cores,
    "start": interfaces.start_and_idle,
    "interfaces": interfaces.short_and_long,
}


@click.command(help=__doc__.splitlines()[0])
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--protocol", "protocols", multiple=True, help="For `decisions`: only these.")
@click.option("--all-tests", is_flag=True, help="For `decisions`: every test, not a sample.")
@click.option("--arabic-pack", type=options.EXISTING_FILE, help="For `decisions`: adds digits-ar.")
@click.option("--preset", "presets", multiple=True, help="For `capacity`, `memory`: only these.")
@click.option("--model", type=options.EXISTING_FILE, default=SHARED / "models" / "campplus.onnx")
@options.overrides
def main(parts: Sequence[str], **choices) -> None:
    with TemporaryDirectory(prefix="voxgate-") as folder, threadpool_limits(1):
        rig = Rig(Path(folder), **choices)
        for name in parts or PARTS:
            began = time.monotonic()
            for table in PARTS[name](rig):
                click.echo(f"\n### {table.title}\n\n{table.note}\n\n{table.markdown()}")
            note(f"({name} took {time.monotonic() - began:.0f} s)")


if __name__ == "__main__":
    main()
