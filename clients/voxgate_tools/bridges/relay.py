"""The loop of every bridge: watch the daemon, hold back or deliver each decision."""

import asyncio
import time
from collections.abc import AsyncIterable
from typing import Protocol, Self

import structlog

from voxgate import AsyncClient
from voxgate.messages import Event
from voxgate_tools.bridges.events import DoorEvent, Doors

log = structlog.get_logger()

MAX_PENDING = 256


class Outlet(Protocol):
    async def __aenter__(self) -> Self: ...

    async def __aexit__(self, *exception: object) -> None: ...

    def set_available(self, available: bool) -> None:
        """Told whenever the daemon comes or goes."""

    async def deliver(self, event: DoorEvent) -> bool:
        """Whether it was delivered. Gives up by itself, and sends no accept past its expiry."""


async def relay(client: AsyncClient, doors: Doors, outlet: Outlet) -> None:
    """Run until cancelled, or until the daemon or the receiver refuses for good."""

    def daemon_changed(connected: bool) -> None:
        if connected:
            log.info("daemon connected", doors=doors.names)
        else:
            log.warning("daemon lost")
        outlet.set_available(connected)

    async with client:
        health = await client.health()
        if not (health.prompted or doors.allow_unprompted):
            log.warning(
                "without a prompt no accept is passed on; serve with --preset door",
                preset=health.preset,
            )
        async with outlet, client.watch(on_connection=daemon_changed) as decisions:
            try:
                await _pass_on(decisions, doors, outlet)
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None


async def _pass_on(decisions: AsyncIterable[Event], doors: Doors, outlet: Outlet) -> None:
    pending: set[asyncio.Task[None]] = set()
    # A task each, so that no delivery waits for another's retries.
    async with asyncio.TaskGroup() as deliveries:
        async for decision in decisions:
            why = doors.objection(decision)
            if len(pending) >= MAX_PENDING and not decision.accepted:
                why = why or "too many deliveries are pending"
            if why:
                log.info("held back", number=decision.number, source=decision.source, why=why)
                continue
            task = deliveries.create_task(_deliver(DoorEvent.of(decision, time.time()), outlet))
            pending.add(task)
            task.add_done_callback(pending.discard)


async def _deliver(event: DoorEvent, outlet: Outlet) -> None:
    if await outlet.deliver(event):
        log.info("passed on", number=event.number, door=event.door, outcome=event.outcome)
    else:
        log.error("not delivered in time", number=event.number, door=event.door)
