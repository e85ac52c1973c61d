"""Print who gets in after an enrollment that has a second voice in it, or is one phrase repeated.

python benchmarks/enrollments.py --jobs 2
"""

from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial

import click
import numpy as np

from accuracy import protocol_named
from claims import accepts, enrolled, verifier_for
from voxgate_models.channel import add_noise, rms
from voxgate_tools.evaluation.exhibits import Table
from voxgate_tools.evaluation.kaldi import Corpus

TESTS_EACH = 4
TALKERS = 3
PHRASES_EACH = 6


@cache
def speakers(name):
    """Each speaker's enrollment as one clip, and a few of their tests."""
    protocol, found = protocol_named(name), {}
    for model in protocol.models:
        own = [test.speech for test in protocol.tests if test.speaker == model.speaker]
        tests = [protocol.audio(own[i * len(own) // TESTS_EACH]) for i in range(TESTS_EACH)]
        found[model.speaker] = np.concatenate([*map(protocol.audio, model.clips)]), tests
    return found


def percent(outcomes, digits=0):
    return f"{100 * np.mean(outcomes):.{digits}f}"


def in_turns(preset, name):
    """Two speakers have half each, in three turns apiece."""
    verifier, voices, refused, passed = verifier_for(preset), list(speakers(name).values()), [], []
    for (own, _), (other, tests) in zip(voices, voices[1:] + voices[:1], strict=True):
        length = min(len(own), len(other))
        halves = own[:length], other[:length] * rms(own) / rms(other)
        turns = zip(*(np.array_split(half, 3) for half in halves), strict=True)
        clip = np.concatenate([turn for pair in turns for turn in pair])
        voiceprints = enrolled(verifier, {"both": [(clip, ())]})
        refused.append(not voiceprints)
        passed += accepts(verifier, voiceprints, [("both", (test, ())) for test in tests])[0]
    return f"{percent(refused)} / {percent(passed, 1)} / -"


def talker_behind(below_db, preset, name):
    """One reader is behind every enrollment and every test. Then the reader tries alone."""
    verifier, rng = verifier_for(preset), np.random.default_rng(0)
    refused, talker_passed, strangers_passed = [], 0, 0
    for talker, (talk, alone) in list(speakers("cross-chapter").items())[:TALKERS]:
        voices = {who: clips for who, clips in speakers(name).items() if who != talker}

        def heard(samples, talk=talk):
            return add_noise(samples, talk, below_db, int(rng.integers(len(talk)))), ()

        voiceprints = enrolled(verifier, {who: [heard(own)] for who, (own, _) in voices.items()})
        refused += [who not in voiceprints for who in voices]
        tests = ((who, heard(test)) for who, (_, own) in voices.items() for test in own)
        strangers_passed += sum(accepts(verifier, voiceprints, tests)[1])
        talker_passed += sum(accepts(verifier, voiceprints, [(talker, (x, ())) for x in alone])[1])
    claims = len(refused) * TESTS_EACH
    rates = talker_passed / claims, strangers_passed / claims / (len(voices) - 1)
    return f"{percent(refused)} / {percent(rates[0], 1)} / {percent(rates[1], 2)}"


def passphrase(length, preset, name):
    """Everyone enrolls by saying the same few digits seven times, and then says them again."""
    verifier, rng = verifier_for(preset), np.random.default_rng(0)
    protocol, takes = protocol_named(name), {}
    corpus, everyone = Corpus(protocol.corpus_directory), [m.speaker for m in protocol.models]
    for each in corpus.utterances.values():
        if each.speaker in everyone:
            takes.setdefault((each.speaker, *each.words), []).append(corpus.samples(each.name))
    own, others = [], []
    for _ in range(PHRASES_EACH):
        phrase = rng.permutation(list("0123456789"))[:length]

        def said(who, take, phrase=phrase):
            return np.concatenate([takes[who, digit][take] for digit in phrase]), ()

        clips = {who: [said(who, take) for take in range(7)] for who in everyone}
        tests = [(who, said(who, take)) for who in everyone for take in range(7, 10)]
        passed = accepts(verifier, enrolled(verifier, clips), tests)
        own, others = own + passed[0], others + passed[1]
    return f"{percent(others, 2)} / {percent(np.logical_not(own))}"


COMPANY = {"In turns": in_turns} | {
    f"{db} dB behind": partial(talker_behind, db) for db in (3, 6, 10, 15)
}
PHRASES = {f"{length} digits": partial(passphrase, length) for length in (2, 4)}
TABLES = [
    ("Refused / the other voice / strangers", COMPANY, ["cross-chapter", "emotion"]),
    ("FAR / FRR", PHRASES, ["digits-ar", "digits-en"]),
]


@click.command(help=__doc__.splitlines()[0])
@click.option("--jobs", type=click.IntRange(min=1), default=1, help="Processes to use.")
def main(jobs: int) -> None:
    for corner, cases, protocols in TABLES:
        columns = [(preset, name) for preset in ("default", "lite") for name in protocols]
        with ProcessPoolExecutor(jobs) as pool:
            cells = {row: [pool.submit(case, *c) for c in columns] for row, case in cases.items()}
            rows = [[row, *(cell.result() for cell in own)] for row, own in cells.items()]
        heads = [corner, *(f"`{preset}`, `{name}`" for preset, name in columns)]
        click.echo(Table(corner, "", heads, rows).markdown())


if __name__ == "__main__":
    main()
