"""The voxgate client."""

from typing import TYPE_CHECKING

from voxgate.client import Attempt, Client, Enrollment, Watcher
from voxgate.errors import VoxgateError
from voxgate.messages import Decision, Event, Health, Progress, Running, Speaker

if TYPE_CHECKING:
    from voxgate.async_client import AsyncClient

__all__ = [
    "AsyncClient",
    "Attempt",
    "Client",
    "Decision",
    "Enrollment",
    "Event",
    "Health",
    "Progress",
    "Running",
    "Speaker",
    "VoxgateError",
    "Watcher",
]


def __getattr__(name: str) -> object:
    if name != "AsyncClient":
        raise AttributeError(f"module 'voxgate' has no attribute {name!r}")
    from voxgate.async_client import AsyncClient  # late, since asyncio is slow to import

    return AsyncClient
