from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    """With a `warn` voxgate works, but worse than it could. With a `fail` something does not."""

    check: str
    status: Literal["ok", "warn", "fail"]
    detail: str
    fix: str | None = None
