import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from verifiers import Gallery, decide, enroll
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_tools.demo.voices import ADA, BEN, CLEO

SILENCE = np.zeros(16000, np.float32)


def with_rate(verifier, far):
    preset = load_preset(verifier.preset.name, {"target_far": far})
    return Verifier(preset, network=verifier.network)


def test_the_speaker_is_accepted_before_they_finish_and_a_stranger_is_rejected(with_ada):
    verifier, ada = with_ada
    own = decide(verifier.verification(ada, 16000), ADA.test())
    assert (own.outcome, own.reason, own.prompt_checked) == ("accept", "match", False)
    assert own.audio_seconds < len(ADA.test()) / 16000 - 1
    assert decide(verifier.verification(ada, 16000), BEN.test()).outcome == "reject"


@settings(max_examples=12)
@given(
    rate_hz=st.sampled_from([8000, 16000, 44100]),
    cuts=st.lists(st.floats(0, 1), min_size=1, max_size=30),
)
def test_chunking_changes_neither_score_nor_decision(with_ada, rate_hz, cuts):
    verifier, ada = with_ada
    samples = soxr.resample(ADA.test(), 16000, rate_hz)
    chunks = np.split(samples, sorted(int(cut * len(samples)) for cut in cuts))
    whole = decide(verifier.verification(ada, rate_hz), samples)
    assert decide(verifier.verification(ada, rate_hz), *chunks) == whole


@pytest.mark.parametrize("rate_hz", [16000, 48000])
def test_holding_back_the_wanted_audio_delays_no_look(with_ada, rate_hz):
    verifier, ada = with_ada
    attempt, rest = verifier.verification(ada, rate_hz), soxr.resample(ADA.test(), 16000, rate_hz)
    while not attempt.verdict and len(rest):
        idle, rest = np.split(rest, [int(attempt.wanted_seconds * rate_hz)])
        heard = attempt.audio_seconds
        attempt.feed(idle)
        assert attempt.audio_seconds == heard
        attempt.feed(rest[: rate_hz // 100])
        rest = rest[rate_hz // 100 :]
    assert attempt.verdict


def test_trials_report_what_each_live_claim_would_be_told(with_ada):
    verifier, ada = with_ada
    voiceprints = [enroll(verifier, CLEO.enrollment()), ada, verifier.decoy(b"nobody")]
    trials = verifier.trials(voiceprints, 16000)
    decide(trials, ADA.test())
    for voiceprint, trial in zip(voiceprints, trials.results(), strict=True):
        live = decide(verifier.verification(voiceprint, 16000), ADA.test())
        assert (trial.outcome, trial.seconds) == (live.outcome, live.audio_seconds)
        alone = verifier.trials([voiceprint], 16000)
        decide(alone, ADA.test())
        assert alone.results()[0].score == pytest.approx(trial.score, abs=1e-3)
    assert [trial.outcome == "accept" for trial in trials.results()] == [False, True, False]


def test_an_attempt_ends_by_itself_when_the_speaker_stops_or_never_starts(with_ada):
    verifier, ada = with_ada
    strict = with_rate(verifier, 1e-9)
    stopped = strict.verification(ada, 16000)
    running = stopped.feed(np.concatenate([ADA.test()[:24000], *[SILENCE] * 5]))
    assert (stopped.verdict.outcome, stopped.verdict.reason) == ("undecided", "too_short")
    assert stopped.verdict.audio_seconds < 1.5 + strict.preset.end_pause_seconds + 0.3
    assert running[-1].reject_at < running[-1].score < running[-1].accept_at
    mute = strict.verification(ada, 16000)
    mute.feed(np.tile(SILENCE, 40))
    assert (mute.verdict.reason, mute.verdict.score) == ("no_speech", None)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_a_number_that_is_not_audio_ends_the_attempt_for_good(with_ada, bad):
    verifier, ada = with_ada
    chunks = np.array([0, bad], np.float32), ADA.test()
    verdict = decide(verifier.verification(ada, 16000), *chunks)
    assert (verdict.outcome, verdict.reason) == ("undecided", "bad_audio")
    trials = verifier.trials([ada], 16000)
    assert decide(trials, *chunks).reason == "bad_audio"
    assert [(trial.score, trial.outcome) for trial in trials.results()] == [(None, "undecided")]


@pytest.mark.parametrize("seconds", [0, 0.02, 0.4])
def test_too_little_speech_gets_no_score(with_ada, seconds):
    verifier, ada = with_ada
    speech = ADA.test()[8000 : 8000 + int(16000 * seconds)]
    verdict = decide(with_rate(verifier, 0.1).verification(ada, 16000), speech)
    assert (verdict.outcome, verdict.score) == ("undecided", None)


def test_identification_names_the_speaker_or_nobody_and_allows_for_the_crowd(with_ada):
    verifier, ada = with_ada
    gallery = Gallery(cleo=enroll(verifier, CLEO.enrollment()), ada=ada)
    assert decide(verifier.identification(gallery, 16000), ADA.test()).name == "ada"
    for crowd in (gallery, Gallery()):
        stranger = decide(verifier.identification(crowd, 16000), BEN.test())
        assert (stranger.outcome, stranger.reason, stranger.name) == ("reject", "nobody", None)
    gallery.size = 1000
    among_many = verifier.identification(gallery, 16000).feed(ADA.test())[0].accept_at
    assert among_many == pytest.approx(with_rate(verifier, 1e-6).scoring.policy().accept_at)


def test_settings_that_were_never_calibrated_score_but_do_not_decide():
    verifier = Verifier(load_preset("lite", {"selection_level": 0.5}))
    verdict = decide(verifier.verification(enroll(verifier, ADA.enrollment()), 16000), ADA.test())
    assert not verifier.calibrated
    assert (verdict.outcome, verdict.reason) == ("undecided", "uncalibrated")
    assert verdict.score > 0
