from contextlib import suppress

import numpy as np
import pytest

from verifiers import decide, enroll
from voxgate import VoxgateError
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_models.channel import add_noise, convolve
from voxgate_tools.audio import read_audio
from voxgate_tools.demo.voices import ADA, BEN, CLEO
from voxgate_tools.evaluation.kaldi import Corpus

TIME = np.arange(20 * 16000) / 16000
NOT_VOICES = {
    "silence": 0 * TIME,
    "hum": sum(np.sin(2 * np.pi * 50 * n * TIME) / n for n in range(1, 30)) / 5,
    "tone": np.sin(2 * np.pi * 440 * TIME) / 2,
    "beeps": np.sin(2 * np.pi * 900 * TIME) * (TIME % 0.4 < 0.25) / 2,
    "sweep": np.sin(2 * np.pi * 100 * (TIME % 3) ** 3) / 2,
    "minutes of hiss": np.random.default_rng(0).normal(0, 0.05, 180 * 16000),
}


def refusal(verifier, clips, earlier=None):
    with pytest.raises(VoxgateError) as raised:
        enroll(verifier, clips, earlier)
    return raised.value


@pytest.mark.parametrize("sound", NOT_VOICES)
def test_what_is_no_voice_is_neither_enrolled_nor_scored(with_ada, sound):
    verifier, ada = with_ada
    assert refusal(verifier, [NOT_VOICES[sound]]).code == "no_speech"
    verdict = decide(verifier.verification(ada, 16000), NOT_VOICES[sound])
    assert (verdict.outcome, verdict.reason) == ("undecided", "no_speech")


def test_no_recorded_noise_adds_up_to_an_enrollment(shared):
    verifier, noises = Verifier(load_preset("lite")), Corpus(shared / "corpora" / "noise")
    for utterances in noises.by_speaker().values():
        for each in utterances:
            minute = np.tile(noises.samples(each), 12)
            assert refusal(verifier, [minute]).code in ("no_speech", "too_short")


def test_a_noise_that_was_behind_the_enrollment_is_not_accepted(with_ada, shared):
    verifier, _ = with_ada
    noises, outcomes = Corpus(shared / "corpora" / "noise"), []
    clips = [read_audio(path)[0] for path in sorted(shared.glob("inputs/enroll-*"))[:2]]
    for utterances in noises.by_speaker().values():
        for noise in map(noises.samples, utterances[:3]):
            with suppress(VoxgateError):  # a crying baby may be refused as a second speaker
                reader = enroll(verifier, [add_noise(np.pad(c, 40000), noise, 10) for c in clips])
                attempt = verifier.verification(reader, 16000)
                outcomes.append(decide(attempt, np.tile(noise, 3)).outcome)
    assert len(outcomes) > 20
    assert "accept" not in outcomes


def test_too_little_speech_and_bad_audio_say_so(with_ada):
    verifier, _ = with_ada
    short = refusal(verifier, [ADA.test()[:32000]])
    assert short.code == "too_short"
    assert "4 s needed" in short.message
    assert refusal(verifier, [np.full(100, np.nan)]).code == "bad_audio"
    with pytest.raises(VoxgateError, match="4000 Hz"):
        verifier.enrollment().begin_clip(4000)


def test_progress_rises_to_enough_and_then_to_full(with_ada):
    enrollment = with_ada[0].enrollment()
    enrollment.begin_clip(16000)
    steps = []
    for second in np.array_split(np.concatenate([*ADA.enrollment(), ADA.test()]), 24):
        enrollment.feed(second)
        steps.append(enrollment.progress())
    percents = [step.percent for step in steps]
    assert percents == sorted(percents)
    assert percents[-1] == 100
    assert [step.enough for step in steps] == [step.speech_seconds >= 4 for step in steps]


def test_two_people_are_not_enrolled_as_one(with_ada):
    verifier, ada = with_ada
    clips = [ADA.enrollment()[0], BEN.enrollment()[0]]
    assert refusal(verifier, clips).code == "mixed_speakers"
    assert refusal(verifier, [np.concatenate(clips)]).code == "mixed_speakers"
    assert refusal(verifier, BEN.enrollment(), earlier=ada).code == "mixed_speakers"


def test_the_model_tells_two_women_apart_in_one_enrollment(network):
    verifier = Verifier(load_preset("default"), network=network)
    assert refusal(verifier, [*ADA.enrollment(), CLEO.test()]).code == "mixed_speakers"


def test_the_model_notices_a_similar_voice_among_real_clips(network, shared):
    verifier = Verifier(load_preset("default"), network=network)
    names = "enroll-1.flac", "never/other-speaker.wav"
    clips = [read_audio(shared / "inputs" / name)[0] for name in names]
    assert refusal(verifier, clips).code == "mixed_speakers"


def test_speech_added_from_another_microphone_helps_on_that_microphone(with_ada, shared):
    verifier, _ = with_ada
    response, _ = read_audio(shared / "channels" / "mic03.wav")
    *first_clips, later = (read_audio(path)[0] for path in sorted(shared.glob("inputs/enroll-*")))
    first = enroll(verifier, first_clips[:1])
    both = enroll(verifier, [convolve(later, response)], earlier=first)
    trials = verifier.trials([first, both], 16000)
    decide(trials, convolve(read_audio(shared / "inputs" / "clean.wav")[0], response))
    before, after = trials.results()
    assert after.score > before.score
