import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from voxgate import VoxgateError
from voxgate.messages import Event
from voxgate_tools.bridges.events import DoorEvent, Doors

ACCEPT = Event(
    time=0, kind="verify", source="door1", name="ada", outcome="accept", prompt_checked=True
)


def test_a_fresh_prompted_accept_at_the_door_is_passed_on():
    assert Doors(["door1"]).objection(ACCEPT) is None


@pytest.mark.parametrize("allow_unprompted", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        {"source": "owner"},
        {"source": "door10"},
        {"source": "Door1"},
        {"kind": "identify"},
        {"past": True},
        {"age_seconds": 5.0},
    ],
    ids=str,
)
def test_any_other_accept_is_held_back(change, allow_unprompted):
    doors = Doors(["door1"], allow_unprompted=allow_unprompted)
    assert doors.objection(replace(ACCEPT, **change))


def test_only_an_accept_needs_the_prompt_and_only_by_default():
    unprompted = replace(ACCEPT, prompt_checked=False)
    assert "--preset door" in Doors(["door1"]).objection(unprompted)
    assert Doors(["door1"], allow_unprompted=True).objection(unprompted) is None
    assert Doors(["door1"]).objection(replace(unprompted, outcome="reject")) is None


def test_the_owner_cannot_be_made_a_door():
    with pytest.raises(VoxgateError, match="not a door"):
        Doors(["front", " owner"])


def test_a_door_is_found_however_its_accents_are_typed():
    assert Doors(["entre\u0301e"]).objection(replace(ACCEPT, source="entr\u00e9e")) is None


@given(daemon_clock=st.floats(0, 4e9), age=st.floats(0, 5))
def test_expiry_follows_the_age_whatever_the_daemons_clock_says(daemon_clock, age):
    event = DoorEvent.of(replace(ACCEPT, time=daemon_clock, age_seconds=age), now=1e9)
    assert event.seconds_left(1e9) == pytest.approx(5 - age, abs=1e-3)
