"""The enrolled speakers: storing, listing, exporting, unlocking, deleting and expiring them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from voxgate import messages
from voxgate.errors import VoxgateError
from voxgate.messages import OWNER, Speaker, Standing
from voxgate.names import clean_name
from voxgate_daemon.engine.callers import Caller
from voxgate_daemon.engine.context import Context
from voxgate_daemon.engine.export_file import Export
from voxgate_daemon.store.shortlist import pack_vector
from voxgate_daemon.store.speakers import DAY_SECONDS, Record
from voxgate_models.voiceprint import Voiceprint

_PAGE_SIZE = 50
_LONGEST_CONSENT = 4000


class Roster:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._store = context.store
        self._speakers = context.store.speakers
        self._journal_holds_voiceprints = True  # a crash may have come before the last scrub

    def answer(self, caller: Caller, request: messages.AboutSpeakers) -> messages.Reply:
        now = self.context.clock.wall()
        if isinstance(request, messages.ListSpeakers):
            page = self._speakers.page(request.after, _PAGE_SIZE, now)
            described = tuple(map(self._describe, page))
            return messages.Speakers(request.id, described, more=len(page) == _PAGE_SIZE)
        name = clean_name(request.name)
        if isinstance(request, messages.ShowSpeaker):
            record = self._speakers.require(name, now)
            return messages.Speakers(request.id, (self._describe(record),))
        if isinstance(request, messages.ExportSpeaker):
            return messages.Exported(request.id, self._export(caller, name, request.with_pack))
        with self._changing(name):
            if isinstance(request, messages.DeleteSpeaker):
                self._remove(self._speakers.require(name, 0), "delete", caller.source)
            else:
                if not self._store.lockouts.streak(name).failures:
                    self._speakers.require(name, now)
                self._store.lockouts.clear(name)
                self._store.audit.append(self.context.event("unlock", caller.source, name))
        return messages.Done(request.id)

    def refuse_taken(self, name: str) -> None:
        if self._speakers.find(name, self.context.clock.wall()):
            message = f"{name} is already enrolled; ask to replace the voiceprint, or to add to it"
            raise VoxgateError("already_enrolled", message)

    def enroll(
        self,
        caller: Caller,
        name: str,
        request: messages.Enroll,
        voiceprint: bytes,
        adds_to_revision: int | None,
    ) -> Speaker:
        now, consent = self.context.clock.wall(), request.consent.strip()
        days = self.context.settings.unused_days
        record = Record(name, consent, caller.source, now, None, days, 0.0, "")
        with self._changing(name):
            if request.add:
                record = self._speakers.require(name, now)
                if record.revision != adds_to_revision:
                    raise VoxgateError("speaker_changed", f"{name} changed meanwhile; try again")
                if consent not in record.consent.split("; "):
                    joined = f"{record.consent}; {consent}"
                    record = record._replace(consent=joined[-_LONGEST_CONSENT:])
            elif not request.replace:
                self.refuse_taken(name)
            days = request.unused_days or record.unused_days
            record = record._replace(unused_days=days, expires_at=now + days * DAY_SECONDS)
            detail = "add" if request.add else "replace" if request.replace else ""
            event = self.context.event("enroll", caller.source, name, detail=detail)
            return self._put(Export(record, voiceprint, b""), event)

    def bring_in(self, caller: Caller, request: messages.ImportSpeaker, data: bytes) -> Speaker:
        export = Export.from_bytes(data)
        name = clean_name(export.record.name if request.name is None else request.name)
        if not export.record.expires_at > self.context.clock.wall():
            raise VoxgateError("expired", f"this export of {name} has expired; enroll them again")
        with self._changing(name):
            if not request.replace:
                self.refuse_taken(name)
            event = self.context.event("import", caller.source, name)
            return self._put(export._replace(record=export.record._replace(name=name)), event)

    def _put(self, export: Export, event: messages.Event) -> Speaker:
        verifier, voiceprint = self.context.verifier, Voiceprint.from_bytes(export.voiceprint)
        if not export.pack and verifier.can_stand_in_for_pack(voiceprint):
            voiceprint = replace(voiceprint, pack_id=verifier.pack.id)
        record = export.record._replace(pack_id=voiceprint.pack_id)

        def pack() -> bytes:
            if voiceprint.pack_id == verifier.pack.id:
                return verifier.pack.to_bytes()
            if export.pack:
                return export.pack
            raise VoxgateError("pack_needed", "this daemon lacks its pack; export it with the pack")

        self._speakers.keep_pack(voiceprint.pack_id, pack)
        vector = pack_vector(verifier.index_vector(voiceprint))
        self._store.lockouts.clear(record.name)
        self._journal_holds_voiceprints |= self._speakers.find(record.name) is not None
        self._speakers.put(record, voiceprint.to_bytes(), vector, event)
        return self._describe(record)

    def _export(self, caller: Caller, name: str, with_pack: bool) -> bytes:
        with self._changing(name):
            record = self._speakers.require(name, self.context.clock.wall())
            pack = self._speakers.pack(record.pack_id) if with_pack else None
            export = Export(record, self._speakers.voiceprint_bytes(name), pack or b"")
            self._store.audit.append(self.context.event("export", caller.source, name))
        return export.to_bytes()

    def _remove(self, record: Record, kind: str, source: str) -> None:
        self._store.lockouts.clear(record.name)
        self._speakers.remove(record, self.context.event(kind, source, record.name))
        self._journal_holds_voiceprints = True

    @contextmanager
    def _changing(self, name: str) -> Iterator[None]:
        with self._store.database.writing("speakers", f"speaker {name}"):
            yield
        with suppress(VoxgateError):  # the change stands, and `tidy` tries again
            self._scrub()

    def _scrub(self) -> None:
        if self._journal_holds_voiceprints:
            self._journal_holds_voiceprints = not self._store.database.scrub()

    def tidy(self) -> bool:
        """Delete some of what has expired. True if there is more to do."""
        now = self.context.clock.wall()
        expired = self._speakers.expired(now)
        for name in expired:
            with self._changing(name):
                if (record := self._speakers.find(name)) and record.expires_at <= now:
                    self._remove(record, "expire", OWNER)
        self._store.lockouts.forget_old(now)
        self._scrub()
        return bool(expired) or self._journal_holds_voiceprints

    def _describe(self, record: Record) -> Speaker:
        streak = self._store.lockouts.streak(record.name)
        locked = streak.locked_until > self.context.clock.wall()
        return Speaker(
            record.name,
            record.consent,
            record.enrolled_by,
            record.enrolled_at,
            record.last_used_at,
            record.expires_at,
            self._standing(record.name),
            streak.failures,
            streak.locked_until if locked else None,
        )

    def _standing(self, name: str) -> Standing:
        try:
            return self.context.verifier.standing(self._speakers.voiceprint(name))
        except VoxgateError as error:
            if error.code == "store_failed":
                raise
            return "damaged"
