from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engines import RATE_HZ, VOICES, refused, speech
from voxgate_daemon.engine.prompts import draw_enrollment_prompt, draw_prompt

DIGITS = tuple("0123456789")


@pytest.fixture
def rig(make_rig):
    return make_rig(preset="door")


def answer(attempt, voice="ada", words=None):
    attempt.feed(VOICES[voice].say(words or attempt.prompt))
    return attempt.finish()


def test_every_digit_is_as_likely_in_every_place():
    counts = Counter(pair for _ in range(5000) for pair in enumerate(draw_prompt(DIGITS, 5)))
    assert len(counts) == 50
    assert all(350 < count < 650 for count in counts.values())  # seven deviations


@given(st.lists(st.sampled_from(DIGITS), unique=True))
def test_an_enrollment_prompt_covers_what_is_missing(missing):
    prompt = draw_enrollment_prompt(DIGITS, 5, missing)
    assert len(set(prompt)) == len(prompt) == 5
    assert len(set(prompt) & set(missing)) == min(5, len(missing))


def test_only_this_attempts_prompt_in_the_right_voice_accepts(rig):
    door = rig.key("door", "verify")
    # The prompts are random, and a few honest answers fail the word check.
    for _ in range(4):
        if (decision := answer(first := door.verify("ada", RATE_HZ))).accepted:
            break
    assert decision.accepted
    assert rig.events()[-1].prompt_checked
    second = door.verify("ada", RATE_HZ)
    other_words = [str((int(word) + 3) % 10) for word in second.prompt]
    assert answer(second, words=other_words).reason == "wrong_words"
    assert not answer(door.verify("ada", RATE_HZ), voice="ben").accepted
    assert len({first.prompt, second.prompt, door.verify("nobody", RATE_HZ).prompt} - {()}) > 1


def test_a_prompt_expires_and_counts_as_a_failure(rig):
    attempt = rig.owner.verify("ada", RATE_HZ)
    rig.seconds += rig.verifier.preset.prompt_seconds + 0.01
    assert answer(attempt).reason == "prompt_expired"
    assert rig.owner.speaker("ada").failures == 1


def test_drawing_prompts_until_a_recorded_one_comes_locks_the_name(rig):
    for _ in range(3):
        rig.owner.verify("ada", RATE_HZ).close()
    still_open = [rig.owner.verify("ada", RATE_HZ) for _ in range(2)]
    with refused("locked"):
        rig.owner.verify("ada", RATE_HZ)
    assert not any(attempt.done for attempt in still_open)


def test_a_door_never_identifies(rig):
    with refused("name_needed"):
        rig.owner.identify(RATE_HZ)


def test_guided_enrollment_asks_until_every_digit_is_covered(rig):
    with refused("transcript_needed"):
        rig.owner.enroll("ben", speech("ben"), RATE_HZ, consent="yes")
    with rig.owner.enrollment("ben", consent="yes") as enrollment:
        prompt = enrollment.begin_clip(RATE_HZ)
        enrollment.feed(VOICES["ben"].say([str((int(word) + 3) % 10) for word in prompt]))
        progress = enrollment.end_clip()
        assert (progress.problem, set(progress.missing_words)) == ("wrong_words", set(DIGITS))
        for clip in range(20):
            prompt = enrollment.begin_clip(RATE_HZ)
            enrollment.feed(VOICES["ben"].say(prompt, take=clip % 3))
            if enrollment.end_clip().percent == 100:
                break
        assert not enrollment.progress.missing_words
        assert enrollment.finish().standing == "ok"
