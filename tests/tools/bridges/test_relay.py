import asyncio

from msgspec.structs import replace

from voxgate.messages import Event
from voxgate_tools.bridges.events import Doors
from voxgate_tools.bridges.relay import MAX_PENDING, _pass_on


def test_an_accept_gets_past_a_backlog_of_stuck_rejects_which_stays_bounded():
    reject = Event(time=0, kind="verify", source="front", outcome="reject", prompt_checked=True)
    started, opened = [], asyncio.Event()

    class StuckUntilAnAccept:
        async def deliver(self, event):
            started.append(event.outcome)
            if event.outcome == "accept":
                opened.set()
            return await opened.wait()

    async def decisions():
        for _ in range(10 * MAX_PENDING):
            yield reject
        yield replace(reject, outcome="accept")

    asyncio.run(_pass_on(decisions(), Doors(["front"]), StuckUntilAnAccept()))
    assert started == ["reject"] * MAX_PENDING + ["accept"]
