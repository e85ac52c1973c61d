"""Print the error rates when enrollments and tests all pass through one distortion.

python benchmarks/distortions.py cross-chapter emotion --preset default --preset lite --jobs 2
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import click
import numpy as np
import soxr
from scipy import signal
from scipy.linalg import solve_toeplitz

from accuracy import protocol_named
from claims import accepts, enrolled, verifier_for
from voxgate_models.arrays import RATE_HZ
from voxgate_models.channel import add_noise, rms
from voxgate_tools.cli import options
from voxgate_tools.evaluation.exhibits import Table
from voxgate_tools.training.effects import at_usual_level, through_codec, through_filter

MOST_TESTS = 460


def denoised(samples, rng):
    """FFmpeg's denoiser, on hiss 10 dB under the speech."""
    noisy = add_noise(at_usual_level(samples), rng.normal(size=len(samples)), 10)
    return through_filter(noisy, "afftdn", "nr=25:nf=-32")


def filtered(name, settings):
    return lambda samples, _: through_filter(at_usual_level(samples), name, settings)


def holed(samples, rng):
    return samples * (rng.random(len(samples)) > 0.15).repeat(320)[: len(samples)]


def vocoded(samples, source):
    """A linear-prediction vocoder, driven by `source` in place of the voice."""
    samples, window = signal.lfilter([1, -0.9], 1, samples), signal.get_window("hann", 400)
    made = np.zeros(len(samples))
    for at in range(0, len(samples) - 400, 200):
        frame = samples[at : at + 400] * window
        lags = np.correlate(frame, frame, "full")[399:419]
        lags[0] = 1.0001 * lags[0] + 1e-12
        taps = solve_toeplitz(lags[:-1], lags[1:])
        gain = np.sqrt((lags[0] - taps @ lags[1:]) / 400)
        made[at : at + 400] += window * signal.lfilter([gain], [1, *-taps], source[at : at + 400])
    return made


# Training saw nothing of the kinds that are marked.
DISTORTIONS = {
    "Opus, 6 kbit/s": lambda x, _: through_codec(x, "libopus", "ogg", 8000, 6000),
    "G.723.1 (unseen)": lambda x, _: through_codec(x, "g723_1", "g723_1", 8000, 6300),
    "afftdn (unseen)": denoised,
    "Chorus (unseen)": filtered("chorus", "0.5:0.9:50|60|40:0.8|0.7|0.6:0.25|0.4|0.3:2|2.3|1.3"),
    "Phaser (unseen)": filtered("aphaser", "decay=0.8:speed=1"),
    "Whisper": lambda x, rng: vocoded(x, rng.normal(size=len(x))),
    "Robot voice": lambda x, _: vocoded(x, 12 * (np.arange(len(x)) % 144 == 0)),
    "Ring modulation": lambda x, _: x * np.sin(2 * np.pi * 50 / RATE_HZ * np.arange(len(x))),
    "Mistuned by 120 Hz": filtered("afreqshift", "shift=120"),
    "Each sample held for four": lambda x, _: x[::4].repeat(4),
    "Heavy clipping": lambda x, _: np.clip(1.5 * x / rms(x), -1, 1),
    "15% of packets lost": holed,
    "1.35 times the speed": lambda x, _: soxr.resample(x, 1.35 * RATE_HZ, RATE_HZ),
    "Half the speed": lambda x, _: soxr.resample(x, RATE_HZ / 2, RATE_HZ),
}


def error_rates(name: str, preset: str, distortion: str, pack: Path | None) -> str:
    """A refused enrollment has no impostor trials, and all of its speaker's tests fail."""
    verifier, rng = verifier_for(preset, pack), np.random.default_rng(0)
    protocol = protocol_named(name)

    def heard(speech):
        words = speech.words if verifier.vocabulary else ()
        return DISTORTIONS[distortion](protocol.audio(speech), rng).astype(np.float32), words

    voiceprints = enrolled(verifier, {m.speaker: map(heard, m.clips) for m in protocol.models})
    if len(voiceprints) < 2:
        return "not enrolled"
    tests = [protocol.tests[i] for i in sorted(rng.permutation(len(protocol.tests))[:MOST_TESTS])]
    own, others = accepts(verifier, voiceprints, ((t.speaker, heard(t.speech)) for t in tests))
    return f"{100 * np.mean(others):.2f} / {100 - 100 * np.mean(own):.0f}"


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
