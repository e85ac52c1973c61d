"""Everything that crosses the socket: one msgpack map per frame. See docs/protocol.md."""

import re
from typing import Annotated, Literal, NoReturn

import msgspec
from msgspec import Meta, Struct

VERSION = 1
OWNER = "owner"
"""The source of whatever comes through the ipc socket. No key can have this name."""
MAX_MESSAGE_BYTES = 1 << 20
FRESH_SECONDS = 5.0
"""An event that reaches a watcher later than this is marked as past."""
HOLD_SECONDS = 5.0
"""How long the daemon keeps a watcher waiting when there is no news."""

Outcome = Literal["accept", "reject", "undecided"]
Format = Literal["s16le", "f32le"]
Standing = Literal["ok", "worth_reenrolling", "reenroll_needed", "model_needed", "damaged"]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Rate = Annotated[int, Meta(ge=8_000, le=192_000)]
Text = Annotated[str, Meta(max_length=1000)]
Words = tuple[str, ...]


def _snake_case(class_name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", class_name).lower()


class Message(Struct, frozen=True, kw_only=True, gc=False, tag=_snake_case):
    """Subclasses start with `id`: chosen by the client, and repeated in every reply."""

    v: int = VERSION


class _Request(Message, frozen=True, forbid_unknown_fields=True):
    id: Count


class _Reply(Message, frozen=True):
    id: int | None


# Requests that open a stream.


class Verify(_Request, frozen=True):
    name: Text
    rate: Rate


class Identify(_Request, frozen=True):
    rate: Rate


class Enroll(_Request, frozen=True):
    name: Text
    consent: Text
    replace: bool = False
    add: bool = False
    unused_days: Annotated[float, Meta(gt=0, le=36_500)] | None = None


class ImportSpeaker(_Request, frozen=True):
    name: Text | None = None
    replace: bool = False


# Requests within a stream.


class Chunk(_Request, frozen=True):
    seq: Count
    format: Format | Literal["export"]
    data: bytes


class BeginClip(_Request, frozen=True):
    rate: Rate
    words: Annotated[tuple[Text, ...], Meta(max_length=1000)] = ()


class EndClip(_Request, frozen=True):
    pass


class Finish(_Request, frozen=True):
    chunks: Count


class Cancel(_Request, frozen=True):
    pass


# Requests with a single reply.


class GetHealth(_Request, frozen=True):
    pass


class ListSpeakers(_Request, frozen=True):
    after: Text = ""


class ShowSpeaker(_Request, frozen=True):
    name: Text


class ExportSpeaker(_Request, frozen=True):
    name: Text
    with_pack: bool = True


class DeleteSpeaker(_Request, frozen=True):
    name: Text


class UnlockSpeaker(_Request, frozen=True):
    name: Text


class Watch(_Request, frozen=True):
    after: Count | None = None
    following: bool = False


class History(_Request, frozen=True):
    limit: Annotated[int, Meta(ge=1, le=500)] = 50


# Replies.


class Error(_Reply, frozen=True):
    code: str
    message: str


class Done(_Reply, frozen=True):
    pass


class Started(_Reply, frozen=True):
    prompt: Words = ()
    prompt_seconds: float | None = None


class Running(_Reply, frozen=True):
    """One look at an open attempt. The scores are None for clients that may not see them."""

    audio_seconds: float
    speech_seconds: float
    score: float | None = None
    accept_at: float | None = None
    reject_at: float | None = None


class Trial(Struct, frozen=True, array_like=True):
    """One model's result in an evaluation. `voxgate serve` never sends any."""

    score: float | None
    outcome: Outcome
    seconds: float


class Decision(_Reply, frozen=True):
    """The end of an attempt. `name` is the one claimed, or the one identified."""

    outcome: Outcome
    reason: str
    name: str | None = None
    score: float | None = None
    audio_seconds: float = 0.0
    speech_seconds: float = 0.0
    prompt_checked: bool = False
    number: int | None = None
    trials: tuple[Trial, ...] = ()

    @property
    def accepted(self) -> bool:
        return self.outcome == "accept"

    def __bool__(self) -> NoReturn:
        raise TypeError("a Decision is neither true nor false; test decision.accepted")


class Progress(_Reply, frozen=True):
    """How far an enrollment is. It can finish once `enough`, and wants no more at 100 percent."""

    percent: float = 0.0
    enough: bool = False
    speech_seconds: float = 0.0
    problem: str | None = None
    missing_words: Words = ()
    clip_done: bool = False
    clip_ended: bool = False


class Speaker(Struct, frozen=True):
    """What is kept about a person, less the voiceprint. Times are Unix seconds."""

    name: str
    consent: str
    enrolled_by: str
    enrolled_at: float
    last_used_at: float | None
    expires_at: float
    standing: Standing
    failures: int
    locked_until: float | None


class Speakers(_Reply, frozen=True):
    speakers: tuple[Speaker, ...]
    more: bool = False


class Exported(_Reply, frozen=True):
    data: bytes


class Event(Struct, frozen=True, kw_only=True):
    """A numbered row of the audit log. Watchers get those of kind verify and identify."""

    number: int = 0
    time: float
    kind: str
    source: str
    name: str | None = None
    outcome: str = "done"
    reason: str = ""
    detail: str = ""
    score: float | None = None
    audio_seconds: float = 0.0
    speech_seconds: float = 0.0
    prompt_checked: bool = False
    preset: str = ""
    pack: str = ""
    past: bool = False
    age_seconds: float = 0.0

    @property
    def accepted(self) -> bool:
        return self.outcome == "accept"


class Events(_Reply, frozen=True):
    events: tuple[Event, ...]
    cursor: int
    more: bool = False
    waited_seconds: float = 0.0


class Health(_Reply, frozen=True):
    """`source` and `roles` are the caller's own. Only an admin is told the two counts."""

    version: str
    preset: str
    pack: str
    model: str | None
    prompted: bool
    target_far: float
    notice: str | None
    source: str
    roles: tuple[str, ...]
    workers: int
    uptime_seconds: float
    speakers: int | None
    attempts: int | None


Opening = Verify | Identify | Enroll | ImportSpeaker
Streaming = Chunk | BeginClip | EndClip | Finish | Cancel
AboutSpeakers = ListSpeakers | ShowSpeaker | ExportSpeaker | DeleteSpeaker | UnlockSpeaker
Request = Opening | Streaming | AboutSpeakers | GetHealth | Watch | History
Reply = (
    Error | Done | Started | Running | Decision | Progress | Speakers | Exported | Events | Health
)

encode = msgspec.msgpack.Encoder().encode
