import io
import wave

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engines import RATE_HZ, SILENCE, Rig, chunk, exported, refused, speech, verifier, verify
from voxgate import messages
from voxgate_daemon.engine.evaluation import Plan
from voxgate_daemon.local import local_client


def kinds(replies):
    return [getattr(reply, "code", None) or type(reply).__name__ for reply in replies]


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    return Rig(tmp_path_factory.mktemp("rig"))


def test_a_decision_is_a_numbered_row(rig):
    decision = verify(rig.owner, "ada", speech("ada"))
    (event,) = rig.events(kind=["verify"])
    assert decision.accepted
    assert (event.number, event.score, event.source) == (decision.number, decision.score, "owner")
    assert (event.preset, event.pack) == ("lite", verifier().pack.id)


def test_it_decides_without_being_told_that_the_audio_ended(rig):
    with rig.owner.verify("ada", RATE_HZ) as attempt:
        for start in range(0, len(speech("ada")), 160):
            attempt.feed(speech("ada")[start : start + 160])
            if attempt.done:
                break
        decision = attempt.finish()
    # Audio that the engine holds back must not delay the decision.
    assert (start + 160) / RATE_HZ - decision.audio_seconds < 0.04
    assert attempt.running.score == decision.score >= attempt.running.accept_at


@settings(max_examples=10)
@given(st.lists(st.integers(0, 100_000), max_size=20), st.sampled_from(["s16le", "f32le"]))
def test_chunks_may_end_anywhere_even_within_a_sample(shared_rig, cuts, format):
    samples = speech("ada")
    data = bytes(samples if format == "s16le" else samples / np.float32(32768))
    edges = [0, *sorted(cuts), len(data)]
    chunks = [
        messages.Chunk(1, seq, format, data[edges[seq] : edges[seq + 1]])
        for seq in range(len(edges) - 1)
    ]
    opening, closing = messages.Verify(1, "ada", RATE_HZ), messages.Finish(1, len(chunks))
    decision = shared_rig.ask(opening, *chunks, closing)[-1]
    whole = verify(shared_rig.owner, "ada", samples)
    assert decision.score == pytest.approx(whole.score, abs=1e-3)
    assert decision.audio_seconds == whole.audio_seconds


def test_a_wav_header_is_refused_by_name_however_it_is_cut(rig):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, RATE_HZ, 0, "NONE", ""))
        writer.writeframes(speech("ada"))
    data = file.getvalue()
    replies = rig.ask(
        messages.Verify(1, "ada", RATE_HZ), chunk(1, 0, data[:3]), chunk(1, 1, data[3:])
    )
    assert kinds(replies) == ["Started", "wav_header", "Decision"]
    assert "WAV header" in replies[1].message


@pytest.mark.parametrize(
    ("mistake", "code"),
    [
        (chunk(1, 2, b""), "lost_audio"),
        (messages.Finish(1, 2), "lost_audio"),
        (messages.Verify(1, "ada", RATE_HZ), "duplicate_id"),
        (messages.EndClip(1), "bad_message"),
        (messages.Chunk(1, 1, "mp3", b""), "bad_message"),
    ],
)
def test_a_mistake_ends_its_own_attempt_and_no_other(rig, mistake, code):
    rig.ask(messages.Verify(1, "ada", RATE_HZ), messages.Verify(2, "ada", RATE_HZ))
    replies = rig.ask(chunk(1, 0, SILENCE), mistake, chunk(1, 1, speech("ada")))
    assert kinds(replies) == [code, "Decision"]
    assert (replies[1].outcome, replies[1].reason) == ("undecided", code)
    assert rig.ask(chunk(2, 0, speech("ada")), messages.Finish(2, 1))[-1].accepted


def test_a_chunk_for_no_stream_is_refused(rig):
    assert kinds(rig.ask(chunk(9, 0, SILENCE))) == ["unknown_stream"]


def test_a_vanished_client_times_out(rig):
    rig.ask(messages.Verify(1, "ada", RATE_HZ))
    rig.wait(9)
    assert rig.ask(chunk(1, 0, b"")) == []
    rig.wait(9)
    assert rig.ask() == []
    rig.wait(2)
    assert [(reply.outcome, reply.reason) for reply in rig.ask()] == [("undecided", "timeout")]


def test_a_trickle_cannot_hold_an_attempt_open(make_rig):
    rig = make_rig(attempt_seconds=20)
    rig.ask(messages.Verify(1, "ada", RATE_HZ))
    replies = []
    for seq in range(7):
        rig.wait(5)
        replies += rig.ask(chunk(1, seq, b""))
    assert [reply.reason for reply in replies] == ["timeout"]


def test_audio_past_the_limit_is_not_scored(make_rig):
    decision = verify(make_rig(attempt_seconds=1).owner, "ada", np.append(SILENCE, speech("ada")))
    assert decision.outcome == "undecided"
    assert decision.audio_seconds <= 1


def test_samples_that_are_not_numbers_never_accept(rig):
    decision = verify(rig.owner, "ada", np.append(np.nan, speech("ada") / 32768))
    assert (decision.outcome, decision.reason) == ("undecided", "bad_audio")


def test_identification_names_the_speaker_or_nobody(rig):
    rig.owner.import_speaker(exported("ben"))
    assert verify(rig.owner, None, speech("ben")).name == "ben"
    rig.owner.delete("ben")
    decision = verify(rig.owner, None, speech("ben"))
    assert (decision.accepted, decision.name) == (False, None)


@pytest.mark.parametrize("replaced", [False, True])
def test_a_speaker_who_goes_in_mid_attempt_is_not_accepted(rig, replaced):
    with rig.owner.verify("ada", RATE_HZ) as attempt:
        rig.owner.delete("ada")
        if replaced:
            rig.owner.import_speaker(exported("ben"), name="ada")
        attempt.feed(speech("ada"))
        assert attempt.finish().reason == "speaker_changed"


def test_an_accept_that_cannot_be_recorded_is_not_sent(rig):
    with rig.owner.verify("ada", RATE_HZ) as attempt:
        rig.store.database.sql("PRAGMA query_only=ON")
        attempt.feed(speech("ada"))
        decision = attempt.finish()
    assert (decision.outcome, decision.reason, decision.number) == (
        "undecided",
        "store_failed",
        None,
    )


def test_attempts_are_limited_in_all_and_by_key(make_rig):
    rig = make_rig(max_attempts=3, key_attempts=2)
    door = rig.key("door", "verify")
    first, _ = door.verify("ada", RATE_HZ), door.verify("ada", RATE_HZ)
    with refused("too_many_attempts"):
        door.verify("ada", RATE_HZ)
    rig.owner.verify("ada", RATE_HZ)
    with refused("overloaded"):
        rig.owner.verify("ada", RATE_HZ)
    first.feed(speech("ada"))
    assert first.finish().accepted
    door.verify("ada", RATE_HZ)


def test_a_key_cannot_flood_the_daemon_with_requests(make_rig):
    rig = make_rig(key_requests_per_second=2)
    door = rig.key("door", "verify")
    for _ in range(8):
        door.health()
    with refused("rate_limited"):
        door.health()
    rig.wait(1)
    assert door.health().source == "door"


def test_only_the_evaluation_hook_scores_past_a_decision(tmp_path):
    plans = {"whole": Plan(("ben", "ada")), "live": Plan(("ada",), to_the_end=False)}
    with local_client(tmp_path, verifier(), plans) as client:
        for name in ("ada", "ben"):
            client.import_speaker(exported(name))
        ben, ada = verify(client, "whole", speech("ada")).trials
        live = verify(client, "live", speech("ada"))
    assert ada.score > ben.score
    assert (ada.outcome, ada.seconds, live.trials) == (live.outcome, live.audio_seconds, ())
