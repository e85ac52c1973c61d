import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxgate import messages
from voxgate_daemon.engine.parsing import Malformed, parse

VERIFY = {"type": "verify", "v": 1, "id": 7, "name": "ada", "rate": 16000}


def test_it_reads_what_another_msgpack_library_writes():
    assert parse(msgpack.packb(VERIFY)) == messages.Verify(7, "ada", 16000)


@pytest.mark.parametrize(
    ("message", "code"),
    [
        (VERIFY | {"v": 2}, "unsupported_version"),
        (VERIFY | {"v": 2, "type": "new_in_2"}, "unsupported_version"),
        (VERIFY | {"prompt": ["1", "2"]}, "bad_message"),
        (VERIFY | {"type": "decision"}, "bad_message"),
        (VERIFY | {"rate": 100}, "bad_rate"),
        ({key: VERIFY[key] for key in VERIFY if key != "rate"}, "bad_rate"),
        ({"data": bytes(1 << 20), "id": 7}, "too_large"),
    ],
)
def test_a_refusal_has_a_code_and_the_id(message, code):
    id, error = parse(msgpack.packb(message))
    assert (id, error.code) == (7, code)


@pytest.mark.parametrize(
    "frame", [b"", b"\x81\xa1x" + b"\x91" * 500_000, b"\xdf\xff\xff\xff\xff", b"\x81\xa1\xff\x00"]
)
def test_deep_huge_and_empty_frames_are_refused(frame):
    assert parse(frame).error.code == "bad_message"


@given(st.integers(0, len(msgpack.packb(VERIFY)) - 1), st.binary(max_size=8))
def test_any_damage_gives_a_request_or_a_refusal_that_can_be_sent(position, noise):
    frame = msgpack.packb(VERIFY)
    result = parse(frame[:position] + noise + frame[position + 1 :])
    if isinstance(result, Malformed):
        result = messages.Error(result.id, result.error.code, result.error.message)
    assert msgpack.unpackb(messages.encode(result))["v"] == 1
