"""The word check's errors, and how soon after the last digit the decision comes.

python benchmarks/digits.py ../shared/protocols/digits-en
python benchmarks/digits.py ../shared/protocols/digits-ar --pack ar.pack

Every test is claimed by its own speaker, under the right prompt and under several wrong ones.
Times are audio time, so they do not depend on the machine.
"""

from collections.abc import Callable
from pathlib import Path

import click
import numpy as np

from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_daemon.scoring.attempt import Verdict
from voxgate_models.arrays import RATE_HZ, STEP_SAMPLES, Floats
from voxgate_models.digits.acoustics import BANKS
from voxgate_models.digits.lexicon import DIGITS
from voxgate_models.frames import NATS_PER_DB, log_energy
from voxgate_models.voiceprint import Voiceprint
from voxgate_tools.cli import options
from voxgate_tools.cli.output import progress
from voxgate_tools.evaluation.exhibits import Table, rate
from voxgate_tools.evaluation.protocol import Model, Protocol, read_protocol
from voxgate_tools.evaluation.speech import Speech

Words = tuple[str, ...]
Random = np.random.Generator
RIGHT = "the digits that were said"
LONG = "any four, answered with a recording of all ten"
# A digit has ended when its energy has fallen this far for good. No aligner is involved.
ENDED_BELOW_DB = 25


def any_digits(count: int, random: Random) -> Words:
    return tuple(random.choice(DIGITS, count).tolist())


def one_wrong(said: Words, random: Random) -> Words:
    at = random.integers(len(said))
    return (*said[:at], *any_digits(1, random), *said[at + 1 :])


def one_unsaid(said: Words, random: Random) -> Words:
    at = random.integers(len(said) + 1)
    return (*said[:at], *any_digits(1, random), *said[at:])


def two_swapped(said: Words, random: Random) -> Words:
    at = random.integers(len(said) - 1)
    return (*said[:at], said[at + 1], said[at], *said[at + 2 :])


WRONG_PROMPTS: dict[str, Callable[[Words, Random], Words]] = {
    "another random string": lambda said, random: any_digits(len(said), random),
    "one digit wrong": one_wrong,
    "one digit not said": one_unsaid,
    "two neighbours swapped": two_swapped,
}


def enroll(verifier: Verifier, protocol: Protocol, model: Model) -> tuple[Voiceprint, int]:
    """The voiceprint, and how many clips were refused as the wrong words."""
    enrollment, refused = verifier.enrollment(), 0
    for clip in model.clips:
        enrollment.begin_clip(RATE_HZ, clip.words)
        enrollment.feed(protocol.audio(clip))
        refused += enrollment.end_clip().problem == "wrong_words"
    return enrollment.finish(), refused


def claim(verifier: Verifier, voiceprint: Voiceprint, samples: Floats, prompt: Words) -> Verdict:
    """As at a live microphone, a faint hiss goes on after the speech."""
    hiss = np.random.default_rng(0).normal(0, 1e-3 * np.abs(samples).max(), 3 * RATE_HZ)
    attempt = verifier.verification(voiceprint, RATE_HZ, prompt)
    attempt.feed(np.append(samples, hiss))
    return attempt.finish()


def passed(verdict: Verdict) -> bool:
    return verdict.prompt_checked and verdict.reason != "wrong_words"


def delay_ms(verdict: Verdict, samples: Floats, last_digit_samples: int) -> float:
    """From the end of the last digit to the last sample that the decision needed."""
    energy = log_energy(BANKS(samples[-last_digit_samples:]))
    last_frame = np.flatnonzero(energy > energy.max() - ENDED_BELOW_DB * NATS_PER_DB)[-1]
    end = len(samples) - last_digit_samples + last_frame * STEP_SAMPLES + BANKS.window_samples
    decided = verdict.audio_seconds * RATE_HZ + BANKS.window_samples - STEP_SAMPLES
    return float(1000 * (decided - end) / RATE_HZ)


@click.command(help=__doc__.splitlines()[0])
@click.argument("folder", metavar="PROTOCOL", type=click.Path(exists=True, path_type=Path))
@options.pack
@click.option("--every", type=click.IntRange(min=1), default=1, help="Take every nth test.")
def main(folder: Path, pack: Path | None, every: int) -> None:
    protocol, random = read_protocol(folder), np.random.default_rng(0)
    # The word check is the same with the neural model and without.
    verifier = Verifier(load_preset("digits"), pack)
    enrolled = {model.speaker: enroll(verifier, protocol, model) for model in protocol.models}
    all_ten = {
        model.speaker: np.concatenate([protocol.audio(clip) for clip in model.clips[:10]])
        for model in protocol.models
    }
    passes: dict[str, list[bool]] = {name: [] for name in (RIGHT, *WRONG_PROMPTS, LONG)}
    delays, tests = [], protocol.tests[::every]
    with progress("Checking words") as report:
        for done, test in enumerate(tests, 1):
            voiceprint, said = enrolled[test.speaker][0], test.speech.words
            samples = protocol.audio(test.speech)
            verdict = claim(verifier, voiceprint, samples, said)
            passes[RIGHT].append(passed(verdict))
            if passed(verdict):
                last = protocol.audio(Speech(test.speech.pieces[-1:], ()))
                delays.append(delay_ms(verdict, samples, len(last)))
            for name, change in WRONG_PROMPTS.items():
                if (prompt := change(said, random)) != said:
                    passes[name].append(passed(claim(verifier, voiceprint, samples, prompt)))
            verdict = claim(verifier, voiceprint, all_ten[test.speaker], any_digits(4, random))
            passes[LONG].append(passed(verdict))
            report(done, len(tests))

    rows = [
        [name, rate(100 * np.mean(each), sum(each), len(each))] for name, each in passes.items()
    ]
    click.echo(Table("", "", ["Prompt", "Passes the word check, %"], rows).markdown())
    refused, clips = (
        sum(n for _, n in enrolled.values()),
        sum(len(m.clips) for m in protocol.models),
    )
    click.echo(f"\nEnrollment clips refused: {refused} of {clips}.")
    median, most = np.quantile(delays, [0.5, 0.95])
    click.echo(
        f"Decision after the last digit: median {median:.0f} ms, 95th percentile {most:.0f} ms,"
        f" {100 * np.mean(np.array(delays) <= 400):.1f}% within 400 ms."
    )


if __name__ == "__main__":
    main()
