"""The asyncio client. It reads a plain socket from the loop: zmq.asyncio costs three times more."""

import asyncio
import functools
from collections.abc import Callable, Coroutine, Generator
from typing import Any, Concatenate, Self

from voxgate import operations
from voxgate.address import KeyFile, PathLike, find_address
from voxgate.conversation import Conversation, Steps
from voxgate.messages import Event, Progress, Running, Words
from voxgate.streams import AttemptSteps, EnrollmentSteps
from voxgate.watching import WatchSteps
from voxgate.wire import SocketWire


class _Driver:
    """Runs any number of operations on one connection, waking them when replies arrive."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self._sleepers: set[asyncio.Event] = set()
        self._readers: list[tuple[asyncio.AbstractEventLoop, int]] = []
        conversation.on_news = self._wake

    async def run[T](self, steps: Steps[T]) -> T:
        try:
            await asyncio.sleep(0)  # a tight loop of feeds must not starve other tasks
            while True:
                await self._sleep(next(steps))
        except StopIteration as stop:
            return stop.value  # type: ignore[no-any-return]
        finally:
            steps.close()

    async def _sleep(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        if self.conversation.wire and not self._readers:
            self._readers = [(loop, fd) for fd in self.conversation.wire.descriptors()]
            for _, descriptor in self._readers:
                loop.add_reader(descriptor, self.conversation.receive)
        woken = asyncio.Event()
        timer = loop.call_later(seconds, woken.set)
        self._sleepers.add(woken)
        try:
            await woken.wait()
        finally:
            timer.cancel()
            self._sleepers.discard(woken)
            if not self._sleepers:
                self._stop_reading()

    def _wake(self) -> None:
        if self.conversation.wire is None:
            self._stop_reading()
        for sleeper in self._sleepers:
            sleeper.set()

    def _stop_reading(self) -> None:
        while self._readers:
            loop, descriptor = self._readers.pop()
            loop.remove_reader(descriptor)


class _Handle[S]:
    def __init__(self, driver: _Driver, steps: S) -> None:
        self._driver = driver
        self._steps = steps

    async def close(self) -> None:
        self._driver.conversation.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


class Opening[H: _Handle[Any]]:
    """Await it, or enter it with `async with` to have it closed."""

    def __init__[S](
        self, driver: _Driver, steps: Callable[[], Steps[S]], handle: Callable[[_Driver, S], H]
    ) -> None:
        self._driver, self._steps, self._make_handle = driver, steps, handle

    def __await__(self) -> Generator[Any, None, H]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> H:
        self._handle = self._make_handle(self._driver, await self._driver.run(self._steps()))
        return self._handle

    async def __aexit__(self, *exception: object) -> None:
        await self._handle.close()


def _opening[**P, S, H: _Handle[Any]](
    operation: Callable[Concatenate[Conversation, P], Steps[S]], handle: Callable[[_Driver, S], H]
) -> Callable[Concatenate[Any, P], Opening[H]]:
    @functools.wraps(operation, assigned=("__name__", "__doc__"))
    def method(self: _Handle[Conversation], /, *args: P.args, **kwargs: P.kwargs) -> Opening[H]:
        return Opening(self._driver, lambda: operation(self._steps, *args, **kwargs), handle)

    return method


def _awaitable[S, **P, T](
    operation: Callable[Concatenate[S, P], Steps[T]],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    @functools.wraps(operation)
    async def method(self: _Handle[S], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._driver.run(operation(self._steps, *args, **kwargs))

    return method


class AsyncAttempt(_Handle[AttemptSteps]):
    """See `voxgate.Attempt`."""

    feed = _awaitable(AttemptSteps.feed)
    finish = _awaitable(AttemptSteps.finish)

    @property
    def prompt(self) -> Words:
        return self._steps.started.prompt

    @property
    def running(self) -> Running | None:
        return self._steps.running

    @property
    def done(self) -> bool:
        return self._steps.is_done()

    async def close(self) -> None:
        self._steps.stream.close()


class AsyncEnrollment(_Handle[EnrollmentSteps]):
    """See `voxgate.Enrollment`."""

    begin_clip = _awaitable(EnrollmentSteps.begin_clip)
    feed = _awaitable(EnrollmentSteps.feed)
    end_clip = _awaitable(EnrollmentSteps.end_clip)
    finish = _awaitable(EnrollmentSteps.finish)

    @property
    def progress(self) -> Progress:
        return self._steps.progress

    async def close(self) -> None:
        self._steps.stream.close()


class AsyncWatcher(_Handle[WatchSteps]):
    """See `voxgate.Watcher`."""

    poll = _awaitable(WatchSteps.poll)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        event = await self.poll()
        assert event is not None
        return event


class AsyncClient(_Handle[Conversation]):
    """`voxgate.Client` for asyncio. Tasks may share one."""

    def __init__(
        self,
        endpoint: str | None = None,
        *,
        key: PathLike | KeyFile | None = None,
        data: PathLike | None = None,
        timeout: float = 60.0,
    ) -> None:
        address = find_address(endpoint, key, data)
        conversation = Conversation(lambda: SocketWire(address), timeout)
        super().__init__(_Driver(conversation), conversation)

    health = _awaitable(operations.health)
    enroll = _awaitable(operations.enroll)
    speakers = _awaitable(operations.speakers)
    speaker = _awaitable(operations.speaker)
    export_speaker = _awaitable(operations.export_speaker)
    import_speaker = _awaitable(operations.import_speaker)
    delete = _awaitable(operations.delete)
    unlock = _awaitable(operations.unlock)
    history = _awaitable(operations.history)
    verify = _opening(operations.verify, AsyncAttempt)
    identify = _opening(operations.identify, AsyncAttempt)
    enrollment = _opening(operations.enrollment, AsyncEnrollment)

    def watch(
        self,
        after: int | None = None,
        *,
        reconnect: bool = True,
        on_connection: Callable[[bool], None] | None = None,
    ) -> Opening[AsyncWatcher]:
        conversation = Conversation(self._steps.connect, self._steps.timeout)
        steps = WatchSteps(conversation, after, reconnect, on_connection)
        return Opening(_Driver(conversation), steps.open, AsyncWatcher)
