import io
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxgate_tools.door import claims
from voxgate_tools.door.claims import SentClaims, typed_claims


def typed(content):
    return list(typed_claims(io.BytesIO(content)))


@pytest.mark.parametrize(
    "text",
    [
        "Zoë Ng\n0042\n",
        "Zoë Ng\r\n0042",
        "Zoë Ng\r0042\r",
        "\ufeffZoë Ng \n\n\t0042\n",
        "\x02Zoë Ng\r\n\x03\x020042\r\n\x03",
    ],
)
def test_readers_and_editors_all_give_the_same_names(text):
    assert typed(text.encode()) == ["Zoë Ng", "0042"]


@pytest.mark.parametrize("length", [1023, 1024, 1025, 2048, 100_000])
def test_the_end_of_an_overlong_line_is_not_a_name(length):
    first, second = typed(b"x" * length + b"ada\nben\n")
    assert first.startswith("x" * 1000)
    assert second == "ben"


@given(st.binary())
def test_any_bytes_leave_the_next_line_intact(junk):
    assert typed(junk + b"\nada\n")[-1] == "ada"


def test_a_claim_that_waited_too_long_is_dropped(monkeypatch):
    sent = SentClaims()
    clock = iter([0, claims.STALE_SECONDS, claims.STALE_SECONDS + 1, claims.STALE_SECONDS + 1])
    monkeypatch.setattr(claims, "monotonic", lambda: next(clock))
    sent.add(b"gone")
    sent.add(b"ada\n")
    assert list(islice(sent, 1)) == ["ada"]
