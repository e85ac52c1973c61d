"""Running a long-lived asyncio command, which SIGTERM and Ctrl-C end cleanly."""

import asyncio
import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any


def run_until_stopped(service: Coroutine[Any, Any, None]) -> None:
    async def main() -> None:
        task = asyncio.create_task(service)
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, task.cancel)
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(main())
