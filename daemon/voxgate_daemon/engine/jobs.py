"""What the engine asks of a worker, and what it hears back. `key` names the stream."""

from msgspec import Struct

from voxgate.messages import Format, Trial, Words
from voxgate_daemon.scoring import EnrollmentProgress, Running, Verdict

SAMPLE_BYTES = {"s16le": 2, "f32le": 4}


class _Keyed(Struct, tag=True, array_like=True):
    key: int


class OpenAttempt(_Keyed):
    """A verification of `voiceprint`, trials of `models`, or with neither an identification."""

    rate_hz: int
    prompt: Words
    voiceprint: bytes | None = None
    models: tuple[str, ...] | None = None


class OpenEnrollment(_Keyed):
    earlier: bytes | None


class OpenClip(_Keyed):
    rate_hz: int
    transcript: Words


class Audio(_Keyed):
    format: Format
    data: bytearray
    seconds: float


class CloseClip(_Keyed):
    asked: bool  # by the client, who then waits to hear that the clip has ended


class Conclude(_Keyed):
    pass


class Drop(_Keyed):
    pass


class Heard(_Keyed):
    """Less new audio than `wanted_seconds` would change nothing."""

    wanted_seconds: float
    looks: list[Running]


class Decided(_Keyed):
    looks: list[Running]
    verdict: Verdict
    trials: tuple[Trial, ...] = ()


class ClipOpened(_Keyed):
    prompt: Words


class Progressed(_Keyed):
    progress: EnrollmentProgress
    clip_ended: bool


class Enrolled(_Keyed):
    voiceprint: bytes


class Failed(_Keyed):
    code: str
    message: str


Job = OpenAttempt | OpenEnrollment | OpenClip | Audio | CloseClip | Conclude | Drop
Report = Heard | Decided | ClipOpened | Progressed | Enrolled | Failed
