"""A stranger who says the phrase that was enrolled must not get in for that."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from verifiers import decide, enroll
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_models.repetition import new_seconds
from voxgate_models.voiceprint import Voiceprint
from voxgate_tools.audio import read_audio
from voxgate_tools.demo.voices import ADA
from voxgate_tools.evaluation.kaldi import Corpus


@given(st.integers(0, 2**32 - 1), st.integers(20, 100), st.integers(1, 6))
def test_only_the_first_saying_is_new(seed, steps, sayings):
    rng = np.random.default_rng(seed)
    once = rng.normal(0, 2, (4 * steps, 80))
    speech = np.tile(once, (sayings, 1)) + rng.normal(0, 0.3, (4 * steps * sayings, 80))
    unscaled = new_seconds(speech.astype(np.float32)) * max(1, len(speech) / 800) ** 0.5
    assert -1e-6 <= unscaled - len(once) / 100 <= 0.5


def uncharged(voiceprint):
    return replace(
        voiceprint, parts={n: p for n, p in voiceprint.parts.items() if n != "repetition"}
    )


def score(verifier, voiceprint, samples):
    trials = verifier.trials([Voiceprint.from_bytes(voiceprint.to_bytes())], 16000)
    decide(trials, samples)
    return trials.results()[0].score


def charge(verifier, voiceprint, samples):
    return score(verifier, uncharged(voiceprint), samples) - score(verifier, voiceprint, samples)


def test_free_speech_is_charged_nothing(with_ada):
    assert charge(*with_ada, ADA.test()) == 0


def test_the_charge_lasts_until_other_words_are_added(with_ada, shared):
    verifier, _ = with_ada
    first, second, *_ = (read_audio(path)[0] for path in sorted(shared.glob("inputs/enroll-*")))
    test, phrase = read_audio(shared / "inputs" / "clean.wav")[0], first[16000:40000]
    repeated = enroll(verifier, [phrase] * 6)
    assert charge(verifier, repeated, test) > 1
    assert charge(verifier, enroll(verifier, [phrase] * 3, repeated), test) > 1
    assert charge(verifier, enroll(verifier, [first, second], repeated), test) == 0


def test_a_few_sentences_said_for_long_are_charged_too(with_ada, shared):
    verifier, _ = with_ada
    first = read_audio(min(shared.glob("inputs/enroll-*")))[0][: 7 * 16000]
    test = read_audio(shared / "inputs" / "clean.wav")[0]
    assert charge(verifier, enroll(verifier, [first]), test) == 0
    assert charge(verifier, enroll(verifier, [first] * 6), test) > 0.5


def test_it_keeps_out_strangers_who_say_the_phrase_and_lets_its_owners_in(shared):
    verifier, corpus = Verifier(load_preset("lite")), Corpus(shared / "corpora" / "digits-ar")
    people = [line.split()[0] for line in (shared / "protocols/digits-ar/enroll").open()]

    def said(who, take):
        return np.concatenate([corpus.samples(f"{who}_{digit}_{take:02}") for digit in "71"])

    voiceprints = [enroll(verifier, [said(who, take) for take in range(1, 8)]) for who in people]

    def accepted(voiceprints):
        counts = np.zeros((len(people), len(people)))
        for row, who in zip(counts, people, strict=True):
            for take in (8, 9):
                trials = verifier.trials(voiceprints, 16000)
                decide(trials, said(who, take), said(who, take + 1))
                row += [trial.outcome == "accept" for trial in trials.results()]
        return counts.trace(), counts.sum() - counts.trace()

    owners, strangers = accepted(voiceprints)
    assert 2 * strangers < accepted([*map(uncharged, voiceprints)])[1]
    assert owners >= 0.8 * 2 * len(people)
