"""Files that only their owner can read, and that appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from voxgate.errors import VoxgateError


@contextmanager
def private_file(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """An empty draft to fill, which takes the name `path` once it is on disk."""
    if not replace and path.exists():
        raise VoxgateError("file_exists", f"{path} already exists; choose another name")
    try:
        handle, name = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    except OSError as error:
        raise VoxgateError("system_error", f"cannot write {path}: {error.strerror}") from None
    os.close(handle)
    draft = Path(name)
    try:
        yield draft
        _flush(draft)
        draft.replace(path)
        _flush(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def write_private(path: Path, content: bytes, *, replace: bool = False) -> None:
    with private_file(path, replace=replace) as draft:
        draft.write_bytes(content)


def _flush(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
