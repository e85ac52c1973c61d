"""Door events for the tests of the bridges' outlets."""

import time

from voxgate.messages import FRESH_SECONDS, Event
from voxgate_tools.bridges.events import DoorEvent


def door_event(outcome="accept", *, door="front", name="ada", seconds_left=60):
    decision = Event(
        number=7,
        time=time.time(),
        kind="verify",
        source=door,
        name=name,
        outcome=outcome,
        score=9.0,
        prompt_checked=True,
        age_seconds=FRESH_SECONDS - seconds_left,
    )
    return DoorEvent.of(decision, time.time())
