"""Verification and identification, from the request to the one decision."""

import math
from collections import Counter, deque

from msgspec.structs import replace

from voxgate import messages
from voxgate.errors import VoxgateError
from voxgate.names import clean_name
from voxgate_daemon.engine import jobs
from voxgate_daemon.engine.callers import Caller, Peer
from voxgate_daemon.engine.claims import Claim, enrolled_claim, find_claim
from voxgate_daemon.engine.context import Context
from voxgate_daemon.engine.ledger import Ledger
from voxgate_daemon.engine.prompts import draw_prompt
from voxgate_daemon.engine.scheduler import Scheduler
from voxgate_daemon.engine.stream import AudioInput, Stream
from voxgate_daemon.scoring import Running, Verdict
from voxgate_daemon.store.lockouts import Streak


class AttemptStream(Stream):
    def __init__(
        self,
        attempts: Attempts,
        peer: Peer,
        caller: Caller,
        request: messages.Verify | messages.Identify,
    ) -> None:
        super().__init__(context := attempts.context, peer, request.id, caller)
        self._attempts = attempts
        verifier = context.verifier
        self.name = clean_name(request.name) if isinstance(request, messages.Verify) else None
        self.prompt = draw_prompt(verifier.vocabulary, verifier.preset.prompt_words)
        models = None
        if self.name is None:
            if not verifier.preset.identifies:
                message = f"the preset {verifier.preset_name} needs a claimed name; use verify"
                raise VoxgateError("name_needed", message)
            claim = Claim(None, None, context.store.audit.latest())
        elif context.evaluation and (plan := context.evaluation.get(self.name)):
            self.prompt = plan.prompt if verifier.vocabulary else ()
            models = plan.models if plan.to_the_end else None
            claim = Claim(None, None, 0)
            if not plan.to_the_end:
                claim = enrolled_claim(context, plan.models[0])
        else:
            claim = find_claim(context, caller, self.name)
        self.claim = claim._replace(voiceprint=None)
        self.counted: Streak | None = None
        waits = attempts.charge(self)

        self.work = attempts.scheduler.open(self.client, self._on_report)
        self.work.paused = waits
        job = jobs.OpenAttempt(self.work.key, request.rate, self.prompt, claim.voiceprint, models)
        if claim.voiceprint:
            self.work.open_later(job, verifier.opening_seconds)
        else:  # the worker may refuse it, which the speaker should hear before they begin
            self.work.add(job)
        self._limited = context.evaluation is None
        most_seconds = context.settings.attempt_seconds if self._limited else math.inf
        self._audio = AudioInput(self.work, request.rate, most_seconds)
        self._too_long = self._ended = False
        self._abort_reason: str | None = None
        self._latest = Verdict("undecided", "", None, 0.0, 0.0)
        self.trials: tuple[messages.Trial, ...] = ()
        seconds = verifier.preset.prompt_seconds if self.prompt else None
        self.send(messages.Started(self.id, self.prompt, seconds))

    def take(self, chunk: messages.Chunk) -> None:
        if self.prompt:
            self.check_time(self.heard_at)
        if self.listening and not self._audio.add(chunk):
            self._too_long, self.listening = True, False
            self.finish()

    def finish(self) -> None:
        self.work.add(jobs.Conclude(self.work.key))

    def check_time(self, now: float) -> None:
        if not (self._limited and self.listening):
            return
        settings = self.context.settings
        if not self.prompt:
            if self.work.in_line_since is not None or self.work.paused:
                self.heard_at = now  # it is the client who is waiting
            idle = settings.idle_seconds
            self.check_times(now, idle, settings.attempt_seconds + idle)
        elif now - self.opened_at > self.context.verifier.preset.prompt_seconds:
            self.abort(VoxgateError("prompt_expired", "the prompt was not answered in time"))

    def refuse(self, error: VoxgateError) -> None:
        if not self._ended:
            self.context.refuse(self.peer, self.id, error)
        self.abort(error)

    def abort(self, cause: VoxgateError) -> None:
        """It can no longer accept. Whether it was a failure may depend on audio not yet heard."""
        if self._ended:
            return
        again, self._abort_reason = self._abort_reason, self._abort_reason or cause.code
        unheard = self._audio.heard_any and not (self.scored or self.work.paused)
        if not unheard or cause.code in ("shutdown", "overloaded"):
            self._end(self._latest, tell_worker=True)
        elif self.listening and not again:
            self.listening = False
            self.finish()

    @property
    def scored(self) -> bool:
        return bool(self.prompt) or self._latest.score is not None

    def _on_report(self, report: jobs.Report) -> None:
        if isinstance(report, jobs.Failed):
            if report.code not in ("worker_lost", "internal") and not self._abort_reason:
                self.context.refuse(self.peer, self.id, VoxgateError(report.code, report.message))
            self._abort_reason = self._abort_reason or report.code
            self._end(self._latest, tell_worker=False)
        elif isinstance(report, jobs.Heard | jobs.Decided):
            for look in report.looks:
                self._on_look(look)
            if isinstance(report, jobs.Decided):
                self.trials = report.trials
                self._end(report.verdict, tell_worker=False)
            elif self._abort_reason and self.scored:
                self._end(self._latest, tell_worker=True)
            else:
                self.work.wanted_seconds = report.wanted_seconds

    def _on_look(self, look: Running) -> None:
        seconds = look.audio_seconds, look.speech_seconds
        self._latest = Verdict("undecided", "", look.score, *seconds)
        scores = (look.score, look.accept_at, look.reject_at) if self.caller.trusted else ()
        if not self._abort_reason:
            self.send(messages.Running(self.id, *seconds, *scores))

    def _end(self, verdict: Verdict, *, tell_worker: bool) -> None:
        self._ended, self.listening = True, False
        if verdict.score is not None:
            self._latest = verdict
        outcome, reason = verdict.outcome, verdict.reason
        if self._abort_reason:
            outcome, reason = "undecided", self._abort_reason
        elif outcome == "accept" and self.name and not self.claim.speaker:
            outcome, reason = "reject", "mismatch"
        elif outcome == "accept" and self.prompt and not verdict.prompt_checked:
            outcome, reason = "undecided", "internal"
        elif outcome == "undecided" and self._too_long and reason != "no_speech":
            reason = "too_long"
        self.work.close(tell_worker=tell_worker)
        has_score = math.isfinite(verdict.score or 0) and not self.claim.is_decoy
        event = self.context.event(
            "verify" if self.name else "identify",
            self.caller.source,
            self.name or (verdict.name if outcome == "accept" else None),
            outcome=outcome,
            reason=reason,
            detail=self.claim.detail,
            score=verdict.score if has_score else None,
            audio_seconds=verdict.audio_seconds,
            speech_seconds=verdict.speech_seconds,
            prompt_checked=verdict.prompt_checked,
        )
        self._attempts.ended.append((self, event))


class Attempts:
    """Charges and settles attempts.

    A name may be locked only by attempts that are still open. Further ones then wait, unscored,
    for those to end: a true speaker on many lines is served, and an impostor gains no try.
    """

    def __init__(self, context: Context, scheduler: Scheduler) -> None:
        self.context = context
        self.scheduler = scheduler
        self.ended: deque[tuple[AttemptStream, messages.Event]] = deque()
        self._ledger = Ledger(context)
        self._charged: Counter[str] = Counter()
        self._waiting: dict[str, deque[AttemptStream]] = {}

    def charge(self, attempt: AttemptStream, *, again: bool = False) -> bool:
        """True if the attempt has to wait."""
        if self.context.evaluation is not None:
            return False
        name, key = attempt.name, None if again else attempt.caller.public_key
        may_wait = name in self._charged and not attempt.prompt
        attempt.counted = self._ledger.charge(key, name, may_wait=may_wait)
        if name and attempt.counted:
            self._charged[name] += 1
        elif name and not again:
            self._waiting.setdefault(name, deque()).append(attempt)
        return bool(name) and not attempt.counted

    def settle(self) -> None:
        """Record, and only then send, the decisions of the attempts that have ended."""
        while self.ended:
            attempt, event = self.ended.popleft()
            self._decide(attempt, event)
            attempt.on_end(attempt)
            if name := attempt.name:
                if attempt.counted:
                    self._charged[name] -= 1
                    if not self._charged[name]:
                        del self._charged[name]
                self._admit_waiting(name)

    def _decide(self, attempt: AttemptStream, event: messages.Event) -> None:
        try:
            event = self._ledger.settle(
                event,
                public_key=attempt.caller.public_key,
                speaker=attempt.claim.speaker if attempt.name else event.name,
                as_of=attempt.claim.as_of,
                counted=attempt.counted,
                scored=attempt.scored,
                # The last flush of a step covers its earlier decisions, none of them sent yet.
                durable=event.accepted or not self.ended,
            )
        except VoxgateError as error:
            self.context.note_store_failure(error)
            event = replace(event, outcome="undecided", reason=error.code, name=attempt.name)
        self.context.output.decided.append((event, self.context.clock.steady() - attempt.opened_at))
        attempt.send(
            messages.Decision(
                attempt.id,
                event.outcome,  # type: ignore[arg-type]
                event.reason,
                event.name,
                attempt.caller.view(event).score,
                event.audio_seconds,
                event.speech_seconds,
                event.prompt_checked,
                event.number or None,
                attempt.trials,
            )
        )

    def _admit_waiting(self, name: str) -> None:
        line = self._waiting.get(name)
        while line:
            attempt = line[0]
            try:
                if attempt.work.is_open and self.charge(attempt, again=True):
                    return
                attempt.work.paused = False
                attempt.work.wake()
            except VoxgateError as error:
                attempt.refuse(error)
            line.popleft()
        self._waiting.pop(name, None)
