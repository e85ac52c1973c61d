import pytest

from engines import RATE_HZ, SILENCE, exported, refused, speech, verify


def test_five_failures_lock_for_growing_delays(rig):
    rig.fail(times=4)
    for seconds in (30, 60, 120):
        rig.fail()
        rig.wait(seconds - 1)
        with refused("locked", match="try again in 1 s"):
            verify(rig.owner, "ada", speech("ada"))
        rig.wait(1.1)
    assert verify(rig.owner, "ada", speech("ada")).accepted
    assert rig.owner.speaker("ada").failures == 0


def test_unlock_clears_the_count(rig):
    rig.fail(times=5)
    assert rig.owner.speaker("ada").locked_until == pytest.approx(rig.epoch + 30)
    assert rig.events(kind=["verify"])[-1].detail == "locked for 30 s"
    rig.owner.unlock("ada")
    assert verify(rig.owner, "ada", speech("ada")).accepted


def test_silence_is_no_failure_and_forgives_none(rig):
    rig.fail(times=4)
    for _ in range(3):
        assert verify(rig.owner, "ada", SILENCE).reason == "no_speech"
    assert rig.owner.speaker("ada").failures == 4


def test_an_abandoned_attempt_counts_once_it_held_speech(rig):
    for samples, failures in ((SILENCE, 0), (speech("ben")[: int(1.15 * RATE_HZ)], 1)):
        with rig.owner.verify("ada", RATE_HZ) as attempt:
            attempt.feed(samples)
        assert rig.events()[-1].reason == "abandoned"
        assert rig.owner.speaker("ada").failures == failures


def test_counts_survive_a_crash_with_attempts_open(rig):
    rig.fail(times=4)
    rig.owner.verify("ada", RATE_HZ)
    rig.crash()
    with refused("locked"):
        verify(rig.owner, "ada", speech("ada"))


def test_parallel_attempts_get_no_more_than_five_tries(rig):
    attempts = [rig.owner.verify("ada", RATE_HZ) for _ in range(9)]
    for attempt in attempts[5:]:
        attempt.feed(speech("ada"))
    assert not any(attempt.done or attempt.running for attempt in attempts)
    for attempt in attempts[:5]:
        attempt.feed(speech("ben"))
        assert not attempt.finish().accepted
    for attempt in attempts[5:]:
        with refused("locked"):
            attempt.finish()
    assert len(rig.events(kind=["verify"])) == 9


def test_a_true_speaker_is_served_on_many_lines_at_once(rig):
    attempts = [rig.owner.verify("ada", RATE_HZ) for _ in range(9)]
    for attempt in reversed(attempts):
        attempt.feed(speech("ada"))
    assert all(attempt.finish().accepted for attempt in attempts)


def test_a_silent_attempt_held_open_cannot_lift_a_later_lock(rig):
    silent = rig.owner.verify("ada", RATE_HZ)
    assert verify(rig.owner, "ada", speech("ada")).accepted
    rig.fail(times=5)
    silent.close()
    assert rig.owner.speaker("ada").locked_until


def test_identification_does_not_get_around_a_lock(rig):
    rig.fail(times=5)
    decision = verify(rig.owner, None, speech("ada"))
    assert (decision.outcome, decision.reason, decision.name) == ("undecided", "locked", None)


def test_failed_identifications_count_against_the_key_across_a_restart(make_rig):
    rig = make_rig(key_failure_burst=3)
    door = rig.key("door", "verify")
    rig.fail(None, times=2, client=door)
    assert verify(door, None, speech("ada")).accepted
    rig.fail(None, client=door)
    rig.crash()
    with refused("rate_limited"):
        verify(rig.client("door"), "ada", speech("ada"))
    assert verify(rig.key("other", "verify"), "ada", speech("ada")).accepted
    rig.wait(6)
    assert verify(rig.client("door"), "ada", speech("ada")).accepted


def test_a_door_cannot_tell_an_unknown_name_from_a_wrong_voice(rig):
    door = rig.key("door", "verify", "watch")
    for name in ("ada", "nobody"):
        with door.verify(name, RATE_HZ) as attempt:
            attempt.feed(speech("ben"))
            decision = attempt.finish()
        assert (decision.outcome, decision.reason, decision.score) == ("reject", "mismatch", None)
        assert attempt.running.score is attempt.running.accept_at is None
        assert verify(door, name, SILENCE).reason == "no_speech"
        rig.fail(name, times=4, client=door)
        with refused("locked"):
            door.verify(name, RATE_HZ)
    assert {(event.detail, event.score) for event in door.history()} == {("", None)}
    assert rig.events(name=["nobody"])[0].detail == "unknown_speaker"
    with refused("unknown_speaker"):
        rig.owner.verify("nobody", RATE_HZ)


def test_a_stranger_hears_from_an_unknown_name_just_what_some_real_name_says(rig):
    rig.owner.import_speaker(exported("ben"))
    door = rig.key("door", "verify")

    def answer(name):
        decision = verify(door, name, speech("cleo"))
        return decision.outcome, decision.reason, decision.audio_seconds

    unknown = [f"nobody {number}" for number in range(6)]
    answers = list(map(answer, unknown))
    assert set(answers) <= {answer("ada"), answer("ben")}
    assert answers == list(map(answer, unknown))


def test_a_decoy_never_accepts_even_the_voice_that_it_was_taken_from(rig):
    decision = verify(rig.key("door", "verify"), "nobody", speech("ada"))
    assert (decision.outcome, decision.reason) == ("reject", "mismatch")
    assert rig.events()[-1].score is None
    assert rig.owner.speaker("ada").last_used_at is None


def test_there_is_a_decoy_even_with_nobody_enrolled(rig):
    rig.owner.delete("ada")
    decision = verify(rig.key("door", "verify"), "ada", speech("ada"))
    assert (decision.accepted, decision.speech_seconds > 0) == (False, True)


def test_revoking_a_key_stops_its_open_streams(rig):
    client = rig.key("desk", "verify", "enroll")
    attempt, enrollment = client.verify("ada", RATE_HZ), client.enrollment("ben", consent="yes")
    rig.store.keys.revoke("desk", 0)
    attempt.feed(speech("ada"))
    assert attempt.finish().reason == "unauthorized"
    enrollment.begin_clip(RATE_HZ)
    enrollment.feed(speech("ben"))
    with refused("unauthorized"):
        enrollment.finish()
