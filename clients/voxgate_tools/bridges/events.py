"""Which decisions a bridge passes on, and what it says about them."""

from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec import Struct

from voxgate.errors import VoxgateError
from voxgate.messages import FRESH_SECONDS, OWNER, Event
from voxgate.names import clean_name


class DoorEvent(Struct, frozen=True, kw_only=True):
    """What leaves the bridge. It holds no score. `expires_at` is on the bridge's clock."""

    door: str
    name: str | None
    outcome: str
    reason: str
    prompt_checked: bool
    number: int
    decided_at: datetime
    expires_at: datetime

    @classmethod
    def of(cls, decision: Event, now: float) -> DoorEvent:
        return cls(
            door=decision.source,
            name=decision.name,
            outcome=decision.outcome,
            reason=decision.reason,
            prompt_checked=decision.prompt_checked,
            number=decision.number,
            decided_at=datetime.fromtimestamp(decision.time, UTC),
            expires_at=datetime.fromtimestamp(now - decision.age_seconds + FRESH_SECONDS, UTC),
        )

    def seconds_left(self, now: float) -> float:
        return self.expires_at.timestamp() - now


class Doors:
    """The keys whose verifications a bridge passes on."""

    def __init__(self, names: Iterable[str], *, allow_unprompted: bool = False) -> None:
        self.names = sorted(set(map(clean_name, names)))
        self.allow_unprompted = allow_unprompted
        if OWNER in self.names:
            raise VoxgateError(
                "bad_door",
                f"{OWNER} is the local socket, not a door; "
                "make a door with: voxgate keys add NAME --role verify",
            )

    def objection(self, decision: Event) -> str | None:
        """Why this decision must be held back, if it must."""
        if decision.source not in self.names:
            return "its source is not a --door of this bridge"
        if decision.kind != "verify":
            return "it is not a verification"
        if decision.past or decision.age_seconds >= FRESH_SECONDS:
            return "it is from the past"
        if decision.accepted and not (decision.prompt_checked or self.allow_unprompted):
            return "no prompt was checked; serve with --preset door"
        return None
