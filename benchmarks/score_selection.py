"""Sweep the selection threshold of the paper's system, with and without a speech gate.

python benchmarks/score_selection.py --jobs 2
"""

from dataclasses import replace
from pathlib import Path

import click

from voxgate_daemon.scoring import load_preset
from voxgate_tools.cli.output import progress
from voxgate_tools.evaluation.exhibits import Table, number
from voxgate_tools.evaluation.protocol import read_protocol
from voxgate_tools.evaluation.replay import Replay
from voxgate_tools.evaluation.summary import summarize
from voxgate_tools.evaluation.system import choose_system
from voxgate_tools.evaluation.workers import open_workers

EMOTION = Path(__file__).resolve().parents[2] / "shared" / "protocols" / "emotion"
PAPERS = {"none (`paper-mean`)": ("none", 0), "the mean (`paper-selection`)": ("mean", 0)}
SWEEP = {
    **{f"the mean {k:+g} deviations": ("mean", k) for k in (-1, -0.5, 0.5, 1)},
    **{f"the {q:g} quantile": ("quantile", q) for q in (0.1, 0.25, 0.5, 0.75, 0.9)},
}


@click.command(help=__doc__.splitlines()[0])
@click.argument("folder", type=click.Path(exists=True, path_type=Path), default=EMOTION)
@click.option("--jobs", type=click.IntRange(min=1), default=1, help="Processes to use.")
def main(folder: Path, jobs: int) -> None:
    protocol = read_protocol(folder)
    rows = []
    with open_workers(jobs) as workers:
        for gate, thresholds in (("energy", PAPERS | SWEEP), ("none", PAPERS)):
            system = choose_system("paper-selection", {"gate": gate})
            replay = Replay(protocol, system, workers, progress)
            for label, (selection, level) in thresholds.items():
                settings = {"gate": gate, "selection": selection, "selection_level": level}
                preset = load_preset("paper-selection", settings)
                scores = replay.scores(system=replace(replay.system, preset=preset))
                figures = summarize(scores).overall
                rows.append(
                    [
                        gate,
                        label,
                        number(figures.eer_percent),
                        " to ".join(map(number, figures.eer_interval)),
                        number(figures.min_dcf, 3),
                    ]
                )
    header = ["Gate", "Threshold", "EER %", "95% interval", "minDCF"]
    click.echo(Table("", "", header, rows).markdown())


if __name__ == "__main__":
    main()
