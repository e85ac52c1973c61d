"""Print the error rates when enrollments and tests all pass through one distortion.

python benchmarks/distortions.py cross-chapter emotion --preset default --preset lite --jobs 2
"""

from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import av
import click
import numpy as np
import soxr

from accuracy import SHARED
from voxgate import VoxgateError
from voxgate_daemon.model_files import load_network
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_models.arrays import RATE_HZ
from voxgate_models.channel import add_noise, rms
from voxgate_tools.cli import options
from voxgate_tools.evaluation.exhibits import Table
from voxgate_tools.evaluation.protocol import read_protocol
from voxgate_tools.training.distortions import through_codec

MOST_TESTS = 460


def denoised(samples, rng):
    """FFmpeg's denoiser, on hiss 10 dB under the speech."""
    noisy = add_noise(samples * 0.05 / rms(samples), rng.normal(size=len(samples)), 10)
    frame = av.AudioFrame.from_ndarray(noisy[None], "flt", "mono")
    frame.sample_rate = RATE_HZ
    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=RATE_HZ, format="flt", layout="mono")
    graph.link_nodes(source, graph.add("afftdn", "nr=25:nf=-32"), graph.add("abuffersink"))
    graph.configure()
    graph.push(frame)
    graph.push(None)
    pieces = []
    with suppress(EOFError):
        while True:
            pieces.append(graph.pull().to_ndarray()[0])
    return np.concatenate(pieces)


def holed(samples, rng):
    return samples * (rng.random(len(samples)) > 0.15).repeat(320)[: len(samples)]


# Training saw neither the codec nor the denoiser that are marked.
DISTORTIONS = {
    "Opus, 6 kbit/s": lambda x, _: through_codec(x, "libopus", "ogg", 8000, 6000),
    "G.723.1 (unseen)": lambda x, _: through_codec(x, "g723_1", "g723_1", 8000, 6300),
    "afftdn (unseen)": denoised,
    "Heavy clipping": lambda x, _: np.clip(1.5 * x / rms(x), -1, 1),
    "15% of packets lost": holed,
    "1.35 times the speed": lambda x, _: soxr.resample(x, 1.35 * RATE_HZ, RATE_HZ),
    "Half the speed": lambda x, _: soxr.resample(x, RATE_HZ / 2, RATE_HZ),
}


def error_rates(name: str, preset: str, distortion: str, pack: Path | None) -> str:
    """A refused enrollment has no impostor trials, and all of its speaker's tests fail."""
    network = load_network(SHARED / "models" / "campplus.onnx")
    verifier, rng = Verifier(load_preset(preset), pack, network), np.random.default_rng(0)
    protocol = read_protocol(SHARED / "protocols" / name)

    def heard(speech):
        words = speech.words if verifier.vocabulary else ()
        return DISTORTIONS[distortion](protocol.audio(speech), rng).astype(np.float32), words

    voiceprints = {}
    for model in protocol.models:
        enrollment = verifier.enrollment()
        with suppress(VoxgateError):
            for samples, words in map(heard, model.clips):
                enrollment.begin_clip(RATE_HZ, words)
                enrollment.feed(samples)
                enrollment.end_clip()
            voiceprints[model.speaker] = enrollment.finish()
    if len(voiceprints) < 2:
        return "not enrolled"
    tests = [protocol.tests[i] for i in sorted(rng.permutation(len(protocol.tests))[:MOST_TESTS])]
    own, others = [], []
    for test in tests:
        samples, words = heard(test.speech)
        trials = verifier.trials(list(voiceprints.values()), RATE_HZ, words)
        trials.feed(samples)
        trials.finish()
        for speaker, trial in zip(voiceprints, trials.results(), strict=True):
            (own if speaker == test.speaker else others).append(trial.outcome == "accept")
    return f"{100 * np.mean(others):.2f} / {100 - 100 * sum(own) / len(tests):.0f}"


@click.command(help=__doc__.splitlines()[0])
@click.argument("protocols", nargs=-1, required=True)
@click.option("--preset", "presets", multiple=True, default=["default"])
@options.pack
@click.option("--jobs", type=click.IntRange(min=1), default=1, help="Processes to use.")
def main(protocols: list[str], presets: list[str], pack: Path | None, jobs: int) -> None:
    columns = [(name, preset) for preset in presets for name in protocols]
    with ProcessPoolExecutor(jobs) as pool:
        submit = partial(pool.submit, error_rates, pack=pack)
        cells = {each: [submit(*column, each) for column in columns] for each in DISTORTIONS}
        rows = [[each, *(cell.result() for cell in row)] for each, row in cells.items()]
    heads = ["FAR / FRR", *(f"`{preset}`, `{name}`" for name, preset in columns)]
    click.echo(Table("Distortions", "", heads, rows).markdown())


if __name__ == "__main__":
    main()
