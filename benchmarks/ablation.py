"""Print the EER of each step of the default preset.

python benchmarks/ablation.py
"""

import click
import numpy as np

from accuracy import PROTOCOLS, SHARED
from voxgate_daemon.model_files import load_network
from voxgate_daemon.scoring import load_preset
from voxgate_daemon.scoring.free_speech import FreeSpeechSystem, Tallies
from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_daemon.scoring.policy import CalibratedSystem
from voxgate_models.arrays import RATE_HZ, Floats
from voxgate_models.embedding import LARGE, index_vector
from voxgate_models.pack import shipped_pack
from voxgate_tools.evaluation.exhibits import Table, number
from voxgate_tools.evaluation.metrics import eer
from voxgate_tools.evaluation.protocol import read_protocol

STEPS = ("Cosine", "Whitened", "Site removed", "With conditions", "With supervectors (`default`)")


def heard(system: FreeSpeechSystem, samples: Floats) -> Floats:
    """A test's speech, as an attempt that ran to its end would have it."""
    stream = system.stream(RATE_HZ)
    stream.listener.queue.push(samples)
    list(stream.looks())
    stream.finish()
    return stream.listener.speech


def error_rates(name: str, default: FreeSpeechSystem, alone: FreeSpeechSystem):
    protocol = read_protocol(SHARED / "protocols" / name)
    speech = FrontEnd(load_preset("default"), shipped_pack("speech")).speech
    enrolled = [
        np.concatenate([speech(protocol.audio(clip)) for clip in model.clips])
        for model in protocol.models
    ]
    voiceprints = [default.voiceprint(banks) for banks in enrolled]
    directions = np.stack([default.index_vector(each) for each in voiceprints])
    scoring = CalibratedSystem(default, default.calibration, load_preset("default").target_far)
    rows, is_target = [], []
    for test in protocol.tests:
        banks = heard(default, protocol.audio(test.speech))
        tallies = Tallies(default.scorers)
        fused = scoring.scores(tallies.evidence(banks, voiceprints))
        tally = tallies.by_name[LARGE]
        neural = tally.evidence(banks, [each.parts[LARGE].arrays for each in voiceprints])
        cosine = directions @ index_vector(tally.heard(banks))
        rows.append(
            np.column_stack([cosine, neural.scores, alone.calibration.fusion(neural), fused])
        )
        is_target += [model.speaker == test.speaker for model in protocol.models]
    is_target = np.array(is_target)
    return [eer(step[is_target], step[~is_target]) for step in np.concatenate(rows).T]


@click.command(help=__doc__.splitlines()[0])
def main() -> None:
    network, pack = load_network(SHARED / "models" / "campplus.onnx"), shipped_pack("speech")
    presets = load_preset("default"), load_preset("default", {"scorers": [LARGE]})
    systems = [FreeSpeechSystem(preset, pack, network) for preset in presets]
    rows = [
        [f"`{name}`", *(number(100 * rate) for rate in error_rates(name, *systems))]
        for name in PROTOCOLS
    ]
    click.echo(Table("Ablation", "", ["Protocol", *STEPS], rows).markdown())


if __name__ == "__main__":
    main()
