"""The shipped English pack on real speakers, none of whom it was trained on."""

from functools import cache

import numpy as np
import pytest
import soxr

from voxgate.errors import VoxgateError
from voxgate_daemon.digits.sections import mean_embedding_section
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_models.digits.word_embedding import SHIFTS
from voxgate_models.network import Network
from voxgate_models.pack import Pack
from voxgate_models.voiceprint import Voiceprint
from voxgate_tools.audio import read_audio
from voxgate_tools.evaluation.kaldi import Corpus

RATE_HZ = 16_000
QUIET = np.zeros(RATE_HZ, np.float32)


@pytest.fixture(scope="module")
def say(shared):
    corpus = Corpus(shared / "corpora" / "digits-en")

    def say(speaker, digits, take=20):
        return np.concatenate([corpus.samples(f"{speaker}_{d}_{take:02d}") for d in digits])

    return say


@pytest.fixture(scope="module")
def lite():
    return Verifier(load_preset("digits"))


@pytest.fixture(scope="module")
def neural(model_path):
    return Verifier(load_preset("digits"), network=Network.load(model_path))


def add_clip(enrollment, samples, digits):
    enrollment.begin_clip(RATE_HZ, tuple(digits))
    enrollment.feed(samples)
    return enrollment.end_clip()


@pytest.fixture(scope="module")
def enroll(say):
    @cache
    def enroll(verifier, speaker):
        enrollment = verifier.enrollment()
        for take in (1, 2, 3):
            for digits in ("03816", "94275"):
                add_clip(enrollment, say(speaker, digits, take), digits)
        return Voiceprint.from_bytes(enrollment.finish().to_bytes())

    return enroll


def verify(verifier, voiceprint, prompt, samples, chunk=1600, rate_hz=RATE_HZ):
    attempt = verifier.verification(voiceprint, rate_hz, tuple(prompt))
    for start in range(0, len(samples), chunk):
        attempt.feed(samples[start : start + chunk])
    return attempt.finish()


@pytest.mark.parametrize(
    ("system", "speaker", "impostor"),
    [("lite", "am55", "am04"), ("neural", "am55", "am04"), ("neural", "jackson", "lucas")],
)
def test_the_right_digits_pass_only_in_the_right_voice(
    request, system, speaker, impostor, say, enroll
):
    verifier = request.getfixturevalue(system)
    voiceprint = enroll(verifier, speaker)
    own = verify(verifier, voiceprint, "40712", say(speaker, "40712"))
    other = verify(verifier, voiceprint, "40712", say(impostor, "40712"))

    assert (own.outcome, own.prompt_checked) == ("accept", True)
    assert other.outcome != "accept"


@pytest.mark.parametrize(
    "said", ["96358", "40762", "4071", "4012", "04712", "940712", "0123456789" * 3]
)
def test_wrong_missing_reordered_or_extra_digits_reject(neural, say, enroll, said):
    verdict = verify(neural, enroll(neural, "am55"), "40712", say("am55", said))

    assert (verdict.outcome, verdict.reason) == ("reject", "wrong_words")


def test_other_words_than_digits_reject(lite, enroll, shared):
    samples, rate_hz = read_audio(shared / "inputs" / "clean.wav")
    verdict = verify(lite, enroll(lite, "am55"), "40712", samples, rate_hz=rate_hz)

    assert (verdict.outcome, verdict.reason) == ("reject", "wrong_words")


def test_the_decision_comes_within_400_ms_of_the_last_digit(neural, say, enroll):
    spoken = np.append(QUIET, say("jackson", "58203"))
    attempt = neural.verification(enroll(neural, "jackson"), RATE_HZ, tuple("58203"))
    attempt.feed(np.append(spoken, QUIET[: int(0.4 * RATE_HZ)]))

    assert attempt.verdict.outcome == "accept"


def test_a_speaker_may_pause_between_digits(neural, say, enroll):
    slowly = np.concatenate([piece for digit in "62400" for piece in (QUIET, say("am55", digit))])

    assert verify(neural, enroll(neural, "am55"), "62400", slowly).outcome == "accept"


def test_a_speaker_who_stops_short_is_answered_after_the_pause(lite, say, enroll):
    attempt = lite.verification(enroll(lite, "am55"), RATE_HZ, tuple("40712"))
    attempt.feed(np.concatenate([say("am55", "407"), *[QUIET] * 3]))

    assert attempt.verdict.reason == "wrong_words"


def test_chunks_do_not_change_the_verdict_and_gain_and_rate_hardly_do(neural, say, enroll):
    voiceprint, samples = enroll(neural, "am55"), np.append(say("am55", "31975"), QUIET)
    verdicts = {verify(neural, voiceprint, "31975", samples, chunk) for chunk in (77, 1600, 10**6)}
    (verdict,) = verdicts
    faint = verify(neural, voiceprint, "31975", samples / 30)
    fast = soxr.resample(samples, RATE_HZ, 44_100)

    assert faint.score == pytest.approx(verdict.score, abs=0.5)
    assert verify(neural, voiceprint, "31975", fast, rate_hz=44_100).outcome == "accept"


def test_replay_trials_give_what_verification_does(neural, say, enroll):
    voiceprints = [enroll(neural, "am55"), enroll(neural, "jackson")]
    for prompt in ("31975", "31275"):
        samples = say("am55", "31975")
        trials = neural.trials(voiceprints, RATE_HZ, tuple(prompt))
        trials.feed(samples)
        trials.finish()
        for trial, voiceprint in zip(trials.results(), voiceprints, strict=True):
            verdict = verify(neural, voiceprint, prompt, samples)
            assert (trial.outcome, trial.reason) == (verdict.outcome, verdict.reason)


def test_identification_names_the_speaker_only_for_the_right_digits(neural, say, enroll):
    class Gallery:
        def count(self):
            return 2

        def candidates(self, vector, limit):
            return {name: enroll(neural, name) for name in ("jackson", "am55")}

    def identify(said):
        attempt = neural.identification(Gallery(), RATE_HZ, tuple("86420"))
        attempt.feed(say("am55", said))
        return attempt.finish()

    assert identify("86420").name == "am55"
    assert (identify("86130").reason, identify("86130").name) == ("wrong_words", None)


@pytest.mark.parametrize("seconds", [0, 0.02, 3, 90])
@pytest.mark.parametrize("level", [0, 0.1])
def test_silence_and_hiss_never_accept(lite, enroll, seconds, level):
    hiss = np.random.default_rng(0).normal(0, level, int(seconds * RATE_HZ)).astype(np.float32)
    verdict = verify(lite, enroll(lite, "am55"), "11111", hiss, chunk=RATE_HZ)

    assert verdict.outcome != "accept"
    assert verdict.audio_seconds < 16.5


def test_a_decoy_answers_with_the_same_reasons_as_another_voice(neural, say):
    decoy = neural.decoy(b"nobody")

    assert verify(neural, decoy, "40712", say("am55", "40712")).reason == "mismatch"
    assert verify(neural, decoy, "40712", say("am55", "96358")).reason == "wrong_words"


@pytest.mark.parametrize("prompt", [(), ("seven",), ("12",), ("1",) * 61])
def test_nothing_is_scored_without_digits_to_check(lite, enroll, prompt):
    with pytest.raises(VoxgateError, match="digits like"):
        lite.verification(enroll(lite, "am55"), RATE_HZ, prompt)


def test_enrollment_asks_for_each_digit_and_again_after_wrong_ones(lite, say):
    enrollment = lite.enrollment()
    first = add_clip(enrollment, say("am55", "01234"), "01234")
    wrong = add_clip(enrollment, say("am55", "01234"), "56789")
    with pytest.raises(VoxgateError, match=r"5 6 7 8 9 went unheard \(1 of the clips"):
        enrollment.finish()
    covered = add_clip(enrollment, say("am55", "56789"), "56789")

    assert (first.enough, first.missing_words) == (False, tuple("56789"))
    assert (wrong.problem, wrong.percent) == ("wrong_words", first.percent)
    assert (covered.enough, covered.percent) == (True, 33)


def test_enrollment_says_when_the_prompt_has_been_said(lite, say):
    enrollment = lite.enrollment()
    enrollment.begin_clip(RATE_HZ, tuple("01234"))
    enrollment.feed(np.append(say("am55", "012"), QUIET))
    midway = enrollment.progress()
    enrollment.feed(np.append(say("am55", "34"), QUIET))

    assert (midway.clip_done, enrollment.progress().clip_done) == (False, True)


def test_enrollment_refuses_two_speakers(neural, say):
    enrollment = neural.enrollment()
    for speaker in ("am55", "jackson"):
        add_clip(enrollment, say(speaker, "0123456789"), "0123456789")

    with pytest.raises(VoxgateError, match="more than one person"):
        enrollment.finish()


def test_only_the_same_speaker_can_add_to_a_voiceprint(neural, say, enroll):
    def add(speaker):
        enrollment = neural.enrollment(enroll(neural, "am55"))
        add_clip(enrollment, say(speaker, "0123456789", take=9), "0123456789")
        return enrollment.finish()

    assert verify(neural, add("am55"), "40712", say("am55", "40712")).outcome == "accept"
    with pytest.raises(VoxgateError, match="already enrolled"):
        add("am04")


def test_a_pack_that_was_calibrated_on_whole_enrollments_still_gets_them(neural, enroll):
    name = mean_embedding_section(neural.network.extractor)
    earlier = Pack({name: {"mean": neural.pack.sections[name]["mean"]}})
    verifier = Verifier(neural.preset, neural.pack.updated(earlier), neural.network)

    assert verifier.calibrated
    assert enroll(neural, "am55").parts.keys() - enroll(verifier, "am55").parts.keys() == {SHIFTS}


def test_a_voiceprint_made_without_the_model_works_when_it_arrives(lite, neural, say, enroll):
    voiceprint = enroll(lite, "am55")

    assert neural.standing(voiceprint) == "worth_reenrolling"
    assert verify(neural, voiceprint, "40712", say("am55", "40712")).outcome == "accept"
