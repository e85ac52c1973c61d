"""A voiceprint of two voices would let either in, so such an enrollment is refused."""

import numpy as np
import pytest

from verifiers import enroll
from voxgate import VoxgateError
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_models.channel import add_noise, rms
from voxgate_tools.evaluation.protocol import read_protocol


def enrollments(shared, name, count):
    protocol = read_protocol(shared / "protocols" / name)
    return [np.concatenate([*map(protocol.audio, m.clips)]) for m in protocol.models[:count]]


@pytest.fixture(scope="module")
def actors(shared):
    return enrollments(shared, "emotion", 20)


@pytest.fixture(params=["default", "lite"])
def verifier(request, network):
    return Verifier(load_preset(request.param), network=network)


def refusals(verifier, clips):
    messages = []
    for clip in clips:
        try:
            enroll(verifier, [clip])
        except VoxgateError as error:
            messages += [error.message] * (error.code == "mixed_speakers")
    return messages


def test_people_alone_are_enrolled_in_quiet_and_at_a_noisy_door(verifier, actors, shared):
    assert not refusals(verifier, actors + enrollments(shared, "same-door", 20))


def test_a_talker_behind_the_speaker_is_refused_and_named_as_the_cause(verifier, actors, shared):
    talkers = enrollments(shared, "cross-chapter", len(actors))
    mixed = [add_noise(own, talk, 6) for own, talk in zip(actors, talkers, strict=True)]
    assert sum("talking behind" in message for message in refusals(verifier, mixed)) >= 19


def test_conversations_in_short_turns_are_mostly_refused_and_half_by_lite(verifier, actors):
    def conversation(own, other):
        turns = zip(
            np.array_split(own, 5), np.array_split(other * rms(own) / rms(other), 5), strict=True
        )
        return np.concatenate([turn for pair in turns for turn in pair])

    refused = refusals(verifier, map(conversation, actors, actors[1:] + actors[:1], strict=True))
    assert len(refused) >= (16 if verifier.network else 10)


def test_digits_with_a_loud_talker_behind_them_are_refused(shared):
    protocol = read_protocol(shared / "protocols" / "digits-en")
    talk = enrollments(shared, "cross-chapter", 1)[0]
    enrollment = Verifier(load_preset("digits")).enrollment()
    for n, clip in enumerate(protocol.models[0].clips[:30]):
        enrollment.begin_clip(16000, clip.words)
        enrollment.feed(add_noise(protocol.audio(clip), talk, 3, 8000 * n))
    with pytest.raises(VoxgateError, match="talking behind"):
        enrollment.finish()


def test_a_second_voice_late_in_three_minutes_is_heard(verifier, shared):
    first, second = enrollments(shared, "cross-chapter", 2)
    clip = np.concatenate([np.resize(first, 120 * 16000), np.resize(second, 60 * 16000)])
    assert refusals(verifier, [clip])
