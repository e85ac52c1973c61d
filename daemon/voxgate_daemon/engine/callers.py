"""Who is asking, and what each role may ask and see."""

from dataclasses import dataclass

from msgspec.structs import replace

from voxgate import messages
from voxgate.errors import VoxgateError
from voxgate.messages import OWNER, Event
from voxgate_daemon.store.client_keys import ClientKey

type Peer = tuple[str | None, bytes]
"""A connection: the public key that it proved (None for the owner), and its routing id."""

# A request that is not listed needs the role admin, which may ask anything.
_ROLE_NEEDED: dict[type, str | None] = {
    messages.GetHealth: None,
    messages.Verify: "verify",
    messages.Identify: "verify",
    messages.Enroll: "enroll",
    messages.Watch: "watch",
    messages.History: "watch",
}


@dataclass(frozen=True)
class Caller:
    """`sources` are those whose decisions it may watch; None is all."""

    source: str = OWNER
    roles: tuple[str, ...] = ("admin",)
    public_key: str | None = None
    sources: frozenset[str] | None = None

    @classmethod
    def of(cls, key: ClientKey) -> Caller:
        is_door = "verify" in key.roles
        limited = "admin" not in key.roles and (is_door or key.doors)
        sources = frozenset({key.name, *key.doors}) if limited else None
        return cls(key.name, key.roles, key.public_key, sources)

    @property
    def trusted(self) -> bool:
        """Whether it sees scores and precise errors."""
        return "admin" in self.roles

    def authorize(self, request: messages.Request) -> None:
        role = _ROLE_NEEDED.get(type(request), "admin")
        if not (self.trusted or role is None or role in self.roles):
            raise VoxgateError("forbidden", f"the key {self.source} lacks the role {role}")

    def may_watch(self, event: Event) -> bool:
        return self.sources is None or event.source in self.sources

    def view(self, event: Event) -> Event:
        return event if self.trusted else replace(event, score=None, detail="")
