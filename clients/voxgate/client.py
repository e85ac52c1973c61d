"""The blocking client."""

import functools
import threading
import time
from collections.abc import Callable
from typing import Any, Concatenate, Self

from voxgate import operations
from voxgate.address import KeyFile, PathLike, find_address
from voxgate.conversation import Conversation, Steps
from voxgate.messages import Event, Progress, Running, Words
from voxgate.streams import AttemptSteps, EnrollmentSteps
from voxgate.watching import WatchSteps
from voxgate.wire import SocketWire, Wire


class _Driver:
    """Runs operations on one connection. Threads that share it take turns."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.lock = threading.RLock()

    def run[T](self, steps: Steps[T]) -> T:
        with self.lock:
            try:
                while True:
                    seconds = next(steps)
                    wire = self.conversation.wire
                    (wire.wait if wire else time.sleep)(seconds)
            except StopIteration as stop:
                return stop.value  # type: ignore[no-any-return]
            finally:
                steps.close()


class _Handle[S]:
    def __init__(self, driver: _Driver, steps: S) -> None:
        self._driver = driver
        self._steps = steps

    def close(self) -> None:
        with self._driver.lock:
            self._close()

    def _close(self) -> None:
        self._driver.conversation.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _blocking[S, **P, T](
    operation: Callable[Concatenate[S, P], Steps[T]],
) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(operation)
    def method(self: _Handle[S], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._driver.run(operation(self._steps, *args, **kwargs))

    return method


def _opening[**P, S, T](
    operation: Callable[Concatenate[Conversation, P], Steps[S]], handle: Callable[[_Driver, S], T]
) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(operation, assigned=("__name__", "__doc__"))
    def method(self: _Handle[Conversation], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return handle(self._driver, self._driver.run(operation(self._steps, *args, **kwargs)))

    return method


class Attempt(_Handle[AttemptSteps]):
    """One verification or identification. Leaving it before the decision abandons it."""

    feed = _blocking(AttemptSteps.feed)
    finish = _blocking(AttemptSteps.finish)

    @property
    def prompt(self) -> Words:
        """The words to say, if any."""
        return self._steps.started.prompt

    @property
    def running(self) -> Running | None:
        """The latest look that has arrived."""
        return self._steps.running

    @property
    def done(self) -> bool:
        """Whether `finish` would return, or raise, at once."""
        with self._driver.lock:
            return self._steps.is_done()

    def _close(self) -> None:
        self._steps.stream.close()


class Enrollment(_Handle[EnrollmentSteps]):
    """A streamed enrollment. Leaving it before `finish` stores nothing."""

    begin_clip = _blocking(EnrollmentSteps.begin_clip)
    feed = _blocking(EnrollmentSteps.feed)
    end_clip = _blocking(EnrollmentSteps.end_clip)
    finish = _blocking(EnrollmentSteps.finish)

    @property
    def progress(self) -> Progress:
        """The latest report that has arrived."""
        return self._steps.progress

    def _close(self) -> None:
        self._steps.stream.close()


class Watcher(_Handle[WatchSteps]):
    """An endless iterator of decisions, on a connection of its own."""

    poll = _blocking(WatchSteps.poll)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        event = self.poll()
        assert event is not None
        return event


class Client(_Handle[Conversation]):
    """A connection to a daemon: the local one by default, a remote one with a `key` file.

    It connects at the first call, and again after a restart. `timeout` is how many seconds it
    waits for any one reply.
    """

    def __init__(
        self,
        endpoint: str | None = None,
        *,
        key: PathLike | KeyFile | None = None,
        data: PathLike | None = None,
        timeout: float = 60.0,
        wire: Callable[[], Wire] | None = None,
    ) -> None:
        connect = wire or functools.partial(SocketWire, find_address(endpoint, key, data))
        conversation = Conversation(connect, timeout)
        super().__init__(_Driver(conversation), conversation)

    health = _blocking(operations.health)
    enroll = _blocking(operations.enroll)
    speakers = _blocking(operations.speakers)
    speaker = _blocking(operations.speaker)
    export_speaker = _blocking(operations.export_speaker)
    import_speaker = _blocking(operations.import_speaker)
    delete = _blocking(operations.delete)
    unlock = _blocking(operations.unlock)
    history = _blocking(operations.history)
    verify = _opening(operations.verify, Attempt)
    identify = _opening(operations.identify, Attempt)
    enrollment = _opening(operations.enrollment, Enrollment)

    def watch(
        self,
        after: int | None = None,
        *,
        reconnect: bool = True,
        on_connection: Callable[[bool], None] | None = None,
    ) -> Watcher:
        """Decisions from now on, or from number `after`, those missed being marked as past."""
        conversation = Conversation(self._steps.connect, self._steps.timeout)
        driver = _Driver(conversation)
        steps = WatchSteps(conversation, after, reconnect, on_connection)
        driver.run(steps.open())
        return Watcher(driver, steps)
