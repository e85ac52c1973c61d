"""Optional dependencies: a missing one becomes a message that says how to install it."""

from collections.abc import Iterator
from contextlib import contextmanager

from voxgate.errors import VoxgateError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports that only work with `extra` installed."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise VoxgateError(
            "missing_extra",
            f"this needs the {extra} extra ({error.name} is not installed); "
            f"in voxgate's source folder, run: pip install '.[{extra}]'",
        ) from error
