"""Print the EER of each step of the default preset, and of adding the mixtures to it.

python benchmarks/ablation.py
"""

import click
import numpy as np

from accuracy import PROTOCOLS, SHARED
from voxgate_daemon.model_files import load_network
from voxgate_daemon.scoring import load_preset
from voxgate_daemon.scoring.free_speech import FreeSpeechSystem, Tallies
from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_models.backend import unit
from voxgate_models.pack import shipped_pack
from voxgate_tools.evaluation.exhibits import Table, number
from voxgate_tools.evaluation.metrics import eer
from voxgate_tools.evaluation.protocol import read_protocol

STEPS = ("Cosine", "Whitened", "Site removed", "Fused (`default`)", "Plus `lite`")


def error_rates(name: str, every: int, default: FreeSpeechSystem, lite: FreeSpeechSystem):
    protocol = read_protocol(SHARED / "protocols" / name)
    speech = FrontEnd(load_preset("default"), shipped_pack("speech")).speech
    enrolled = [
        np.concatenate([speech(protocol.audio(clip)) for clip in model.clips])
        for model in protocol.models
    ]
    neural, mixtures = ([each.voiceprint(banks) for banks in enrolled] for each in (default, lite))
    directions = unit(np.stack([default.index_vector(each) for each in neural]))
    rows, is_target = [], []
    for test in protocol.tests[::every]:
        if len(banks := speech(protocol.audio(test.speech))) < 50:
            continue
        tallies = Tallies(default.scorers)
        evidence = tallies.evidence(banks, neural)
        cosine = directions @ tallies.by_name["embedding"].index_vector(banks)
        fused = default.calibration.fusion(evidence)
        both = fused + lite.calibration.fusion(Tallies(lite.scorers).evidence(banks, mixtures))
        rows.append(np.column_stack([cosine, evidence.scores, fused, both]))
        is_target += [model.speaker == test.speaker for model in protocol.models]
    is_target = np.array(is_target)
    return [eer(step[is_target], step[~is_target]) for step in np.concatenate(rows).T]


@click.command(help=__doc__.splitlines()[0])
@click.option("--every", default=3, show_default=True, help="Take every Nth test.")
def main(every: int) -> None:
    network, pack = load_network(SHARED / "models" / "campplus.onnx"), shipped_pack("speech")
    systems = [FreeSpeechSystem(load_preset(name), pack, network) for name in ("default", "lite")]
    rows = [
        [f"`{name}`", *(number(100 * rate) for rate in error_rates(name, every, *systems))]
        for name in PROTOCOLS
    ]
    click.echo(Table("Ablation", "", ["Protocol", *STEPS], rows).markdown())


if __name__ == "__main__":
    main()
