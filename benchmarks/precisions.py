"""Show that voiceprints and thresholds carry over between the 8-bit and float32 networks.

python benchmarks/precisions.py same-door telephone
"""

from collections.abc import Iterator, Sequence
from itertools import chain, product
from pathlib import Path

import click
import numpy as np

from accuracy import protocol_named
from speed_parts.rig import SHARED
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_models.arrays import RATE_HZ
from voxgate_models.network import Network
from voxgate_models.voiceprint import Voiceprint
from voxgate_tools.cli import options
from voxgate_tools.evaluation.exhibits import Table, number, rate
from voxgate_tools.evaluation.metrics import eer
from voxgate_tools.evaluation.protocol import Model, Protocol


def enroll(verifier: Verifier, protocol: Protocol, model: Model) -> Voiceprint:
    enrollment = verifier.enrollment()
    for clip in model.clips:
        enrollment.begin_clip(RATE_HZ)
        enrollment.feed(protocol.audio(clip))
        enrollment.end_clip()
    return enrollment.finish()


def rows(protocol: Protocol, verifiers: dict[str, Verifier]) -> Iterator[list[str]]:
    voiceprints = [
        [enroll(verifier, protocol, model) for verifier in verifiers.values()]
        for model in protocol.models
    ]
    everyone = [voiceprint for pair in voiceprints for voiceprint in pair]
    trials = {pair: [] for pair in product(verifiers, repeat=2)}
    for test, (tested, verifier) in product(protocol.tests, verifiers.items()):
        attempt = verifier.trials(everyone, RATE_HZ)
        attempt.feed(protocol.audio(test.speech))
        attempt.finish()
        for first, enrolled in enumerate(verifiers):
            trials[enrolled, tested] += attempt.results()[first :: len(verifiers)]

    target = protocol.trials.target
    for pair, results in trials.items():
        accepted = np.array([trial.outcome == "accept" for trial in results])
        scores = np.array([-1e9 if trial.score is None else trial.score for trial in results])
        errors = (accepted[~target], 3), (~accepted[target], 1)
        rates = [
            rate(100 * wrong.mean(), wrong.sum(), len(wrong), places) for wrong, places in errors
        ]
        equal = number(100 * eer(scores[target], scores[~target]))
        yield [f"`{protocol.name}`", *pair, equal, *rates]


@click.command(help=__doc__.splitlines()[0])
@click.argument("protocols", nargs=-1, required=True)
@click.option("--model", type=options.EXISTING_FILE, default=SHARED / "models" / "campplus.onnx")
def main(protocols: Sequence[str], model: Path) -> None:
    networks = Network.load(model), Network.load(model, int8=False)
    verifiers = {each.precision: Verifier(load_preset("default"), None, each) for each in networks}
    found = (rows(protocol_named(name), verifiers) for name in protocols)
    header = ["Protocol", "Enrolled in", "Tested in", "EER", "FAR", "FRR"]
    note = "`default`, by `python benchmarks/precisions.py PROTOCOL...`. Rates are in percent."
    table = Table("Errors across the two precisions", note, header, list(chain(*found)))
    click.echo(f"### {table.title}\n\n{table.note}\n\n{table.markdown()}")


if __name__ == "__main__":
    main()
