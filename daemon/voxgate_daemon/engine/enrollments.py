"""The streams that end in a stored voiceprint: an enrollment and an import."""

from collections.abc import Callable

from voxgate import messages
from voxgate.errors import VoxgateError
from voxgate.names import clean_name
from voxgate_daemon.engine import jobs
from voxgate_daemon.engine.callers import Caller, Peer
from voxgate_daemon.engine.claims import enrolled_claim
from voxgate_daemon.engine.roster import Roster
from voxgate_daemon.engine.scheduler import Scheduler
from voxgate_daemon.engine.stream import AudioInput, Stream

MAX_EXPORT_BYTES = 64 << 20
_PROGRESS_EVERY_SECONDS = 0.2


class _SavingStream(Stream):
    def __init__(self, roster: Roster, peer: Peer, id: int, caller: Caller) -> None:
        super().__init__(roster.context, peer, id, caller)
        self.roster = roster

    def check_time(self, now: float) -> None:
        idle = self.context.settings.enrollment_idle_seconds
        self.check_times(now, idle, self.context.settings.enrollment_seconds + idle)

    def abort(self, cause: VoxgateError) -> None:
        self.context.refuse(self.peer, self.id, cause)
        self.end()

    def save(self, write: Callable[[], messages.Speaker]) -> None:
        try:
            self.context.caller(self.caller.public_key)
            self.send(messages.Speakers(self.id, (write(),)))
            self.end()
        except VoxgateError as error:
            self.abort(error)

    def end(self) -> None:
        self.listening = False
        self.on_end(self)


class EnrollmentStream(_SavingStream):
    def __init__(
        self,
        roster: Roster,
        scheduler: Scheduler,
        peer: Peer,
        caller: Caller,
        request: messages.Enroll,
    ) -> None:
        super().__init__(roster, peer, request.id, caller)
        self._request = request
        self._name = clean_name(request.name)
        if not request.consent.strip() or "\0" in request.consent:
            message = "say how this person consented, such as the number of a signed form"
            raise VoxgateError("consent_needed", message)
        if request.add and request.replace:
            raise VoxgateError("bad_message", "choose one of add and replace")
        earlier = enrolled_claim(self.context, self._name) if request.add else None
        self._adds_to = earlier.as_of if earlier else None
        if not (request.add or request.replace):
            roster.refuse_taken(self._name)
        self._clip: AudioInput | None = None
        self._seconds_left = self.context.settings.enrollment_seconds
        self._work = scheduler.open(self.client, self._on_report, enrolling=True)
        self._work.wanted_seconds = _PROGRESS_EVERY_SECONDS
        self._work.add(jobs.OpenEnrollment(self._work.key, earlier.voiceprint if earlier else None))
        self.send(messages.Started(self.id))

    def mark_clip(self, request: messages.Streaming) -> None:
        if isinstance(request, messages.BeginClip):
            self._close_clip()
            self._clip = AudioInput(self._work, request.rate, self._seconds_left)
            self._work.add(jobs.OpenClip(self._work.key, request.rate, request.words))
        elif not self._close_clip(asked=True):
            raise VoxgateError("bad_message", "no clip is open")

    def _close_clip(self, *, asked: bool = False) -> bool:
        clip, self._clip = self._clip, None
        if clip:
            self._seconds_left = clip.seconds_left
            self._work.add(jobs.CloseClip(self._work.key, asked))
        return clip is not None

    def take(self, chunk: messages.Chunk) -> None:
        if self._clip is None:
            raise VoxgateError("bad_message", "begin a clip before sending audio")
        if not self._clip.add(chunk):
            seconds = self.context.settings.enrollment_seconds
            raise VoxgateError("too_long", f"an enrollment may hold {seconds:g} s of audio")

    def finish(self) -> None:
        self._close_clip()
        self._work.add(jobs.Conclude(self._work.key))

    def _on_report(self, report: jobs.Report) -> None:
        if isinstance(report, jobs.ClipOpened):
            self.send(messages.Started(self.id, report.prompt))
        elif isinstance(report, jobs.Progressed):
            fields = vars(report.progress)
            self.send(messages.Progress(self.id, **fields, clip_ended=report.clip_ended))
        elif isinstance(report, jobs.Failed):
            self.abort(VoxgateError(report.code, f"{self._name}: {report.message}"))
        elif isinstance(report, jobs.Enrolled):
            details = self.caller, self._name, self._request, report.voiceprint, self._adds_to
            self.save(lambda: self.roster.enroll(*details))

    def end(self) -> None:
        self._work.close(tell_worker=True)
        super().end()


class ImportStream(_SavingStream):
    def __init__(
        self, roster: Roster, peer: Peer, caller: Caller, request: messages.ImportSpeaker
    ) -> None:
        super().__init__(roster, peer, request.id, caller)
        self._request = request
        self._data = bytearray()
        self.send(messages.Started(self.id))

    def take(self, chunk: messages.Chunk) -> None:
        if chunk.format != "export":
            raise VoxgateError("bad_message", "the chunks of an import have the format export")
        self._data += chunk.data
        if len(self._data) > MAX_EXPORT_BYTES:
            raise VoxgateError("too_large", f"an export may hold {MAX_EXPORT_BYTES >> 20} MiB")

    def finish(self) -> None:
        self.save(lambda: self.roster.bring_in(self.caller, self._request, bytes(self._data)))
