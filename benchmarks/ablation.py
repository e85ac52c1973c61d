"""Print the EER of each step of the default preset.

python benchmarks/ablation.py --pack with-supervectors.pack
"""

from pathlib import Path

import click
import numpy as np

from accuracy import PROTOCOLS, protocol_named
from claims import verifier_for
from voxgate_daemon.scoring import load_preset
from voxgate_daemon.scoring.free_speech import FreeSpeechSystem, Tallies
from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_daemon.scoring.policy import CalibratedSystem
from voxgate_models.arrays import RATE_HZ, Floats
from voxgate_models.embedding import LARGE, index_vector
from voxgate_models.pack import shipped_pack
from voxgate_tools.cli import options
from voxgate_tools.evaluation.exhibits import Table, number
from voxgate_tools.evaluation.metrics import eer

STEPS = ("Cosine", "Whitened", "Site removed", "With conditions (`default`)", "With supervectors")


def heard(system: FreeSpeechSystem, samples: Floats) -> Floats:
    """A test's speech, as an attempt that ran to its end would have it."""
    stream = system.stream(RATE_HZ)
    stream.listener.queue.push(samples)
    list(stream.looks())
    stream.finish()
    return stream.listener.speech


def error_rates(name: str, default: CalibratedSystem, joined: CalibratedSystem):
    protocol, system = protocol_named(name), joined.system
    speech = FrontEnd(load_preset("default"), shipped_pack("speech")).speech
    enrolled = [
        np.concatenate([speech(protocol.audio(clip)) for clip in model.clips])
        for model in protocol.models
    ]
    voiceprints = [system.voiceprint(banks) for banks in enrolled]
    directions = np.stack([system.index_vector(each) for each in voiceprints])
    rows, is_target = [], []
    for test in protocol.tests:
        banks = heard(system, protocol.audio(test.speech))
        tallies = Tallies(system.scorers)
        fused = joined.scores(tallies.evidence(banks, voiceprints))
        tally = tallies.by_name[LARGE]
        neural = tally.evidence(banks, [each.parts[LARGE].arrays for each in voiceprints])
        cosine = directions @ index_vector(tally.heard(banks))
        rows.append(np.column_stack([cosine, neural.scores, default.scores(neural), fused]))
        is_target += [model.speaker == test.speaker for model in protocol.models]
    is_target = np.array(is_target)
    return [eer(step[is_target], step[~is_target]) for step in np.concatenate(rows).T]


@click.command(help=__doc__.splitlines()[0])
@click.option("--pack", type=options.EXISTING_FILE, required=True, help="One with supervectors.")
@click.option("--protocol", "protocols", multiple=True, default=PROTOCOLS)
def main(pack: Path, protocols: list[str]) -> None:
    systems = [verifier_for("default", each).scoring for each in (None, pack)]
    rows = [
        [f"`{Path(name).name}`", *(number(100 * rate) for rate in error_rates(name, *systems))]
        for name in protocols
    ]
    click.echo(Table("Ablation", "", ["Protocol", *STEPS], rows).markdown())


if __name__ == "__main__":
    main()
