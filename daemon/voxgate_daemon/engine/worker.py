"""Does the scoring jobs, in the engine's process or in one of its own. It never writes."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import structlog

from voxgate.errors import VoxgateError
from voxgate.messages import Trial
from voxgate_daemon.engine import jobs
from voxgate_daemon.engine.prompts import draw_enrollment_prompt
from voxgate_daemon.scoring import Attempt, Enrollment, Running, Trials, Verifier
from voxgate_daemon.store.gallery import StoredGallery
from voxgate_daemon.store.store import Store
from voxgate_models.arrays import Floats
from voxgate_models.voiceprint import Voiceprint

log = structlog.get_logger()


class Worker:
    def __init__(self, verifier: Verifier, store: Store) -> None:
        self._verifier = verifier
        self._store = store
        self._attempts: dict[int, Attempt] = {}
        self._enrollments: dict[int, Enrollment] = {}
        self._part_samples: dict[int, jobs.Audio] = {}

    @cached_property
    def gallery(self) -> StoredGallery:
        return StoredGallery(self._store)

    def run(self, batch: Iterable[jobs.Job]) -> list[jobs.Report]:
        """One job's failure ends its own stream, and no other."""
        reports = []
        for job in batch:
            try:
                report = self._do(job)
            except VoxgateError as error:
                report = jobs.Failed(job.key, error.code, error.message)
            except Exception:
                log.exception("scoring_failed")
                report = jobs.Failed(job.key, "internal", "scoring failed; see the daemon's log")
            if isinstance(report, jobs.Decided | jobs.Enrolled | jobs.Failed):
                self._drop(job.key)
            if report:
                reports.append(report)
        return reports

    def _do(self, job: jobs.Job) -> jobs.Report | None:
        if isinstance(job, jobs.Drop):
            self._drop(job.key)
        elif attempt := self._attempts.get(job.key):
            return self._score(attempt, job)
        elif enrollment := self._enrollments.get(job.key):
            return self._enroll(enrollment, job)
        elif isinstance(job, jobs.OpenAttempt):
            self._attempts[job.key] = attempt = self._open(job)
            return jobs.Heard(job.key, attempt.wanted_seconds, [])
        elif isinstance(job, jobs.OpenEnrollment):
            earlier = Voiceprint.from_bytes(job.earlier) if job.earlier else None
            self._enrollments[job.key] = self._verifier.enrollment(earlier)
        return None

    def _drop(self, key: int) -> None:
        for table in (self._attempts, self._enrollments, self._part_samples):
            table.pop(key, None)

    def _open(self, job: jobs.OpenAttempt) -> Attempt:
        if job.voiceprint is not None:
            voiceprint = Voiceprint.from_bytes(job.voiceprint)
            return self._verifier.verification(voiceprint, job.rate_hz, job.prompt)
        self.gallery.refresh()
        if job.models is None:
            return self._verifier.identification(self.gallery, job.rate_hz, job.prompt)
        voiceprints = [self.gallery.voiceprint(name) for name in job.models]
        return self._verifier.trials(voiceprints, job.rate_hz, job.prompt)

    def _score(self, attempt: Attempt, job: jobs.Job) -> jobs.Report:
        looks: list[Running] = []
        if isinstance(job, jobs.Audio):
            looks = attempt.feed(self._samples(job))
            if attempt.verdict is None:
                return jobs.Heard(job.key, attempt.wanted_seconds, looks)
        verdict = attempt.finish()
        results = attempt.results() if isinstance(attempt, Trials) else []
        trials = tuple(Trial(each.score, each.outcome, each.seconds) for each in results)  # type: ignore[arg-type]
        return jobs.Decided(job.key, looks, verdict, trials)

    def _enroll(self, enrollment: Enrollment, job: jobs.Job) -> jobs.Report:
        if isinstance(job, jobs.Audio):
            enrollment.feed(self._samples(job))
            return jobs.Progressed(job.key, enrollment.progress(), clip_ended=False)
        self._part_samples.pop(job.key, None)
        if isinstance(job, jobs.OpenClip):
            prompt: tuple[str, ...] = ()
            if (vocabulary := self._verifier.vocabulary) and not job.transcript:
                length = self._verifier.preset.prompt_words
                missing = enrollment.progress().missing_words
                prompt = draw_enrollment_prompt(vocabulary, length, missing)
            enrollment.begin_clip(job.rate_hz, job.transcript or prompt)
            return jobs.ClipOpened(job.key, prompt)
        if isinstance(job, jobs.CloseClip):
            return jobs.Progressed(job.key, enrollment.end_clip(), clip_ended=job.asked)
        return jobs.Enrolled(job.key, enrollment.finish().to_bytes())

    def _samples(self, audio: jobs.Audio) -> Floats:
        """Whole samples. The bytes of one that is cut short wait for the rest."""
        data = audio.data
        if begun := self._part_samples.pop(audio.key, None):
            if begun.format != audio.format:
                raise VoxgateError("bad_audio", "the format changed in the middle of a sample")
            data = begun.data + data
        count, spare = divmod(len(data), jobs.SAMPLE_BYTES[audio.format])
        if spare:
            self._part_samples[audio.key] = jobs.Audio(audio.key, audio.format, data[-spare:], 0)
        if audio.format == "f32le":
            return np.frombuffer(data, "<f4", count)
        samples: Floats = np.frombuffer(data, "<i2", count) * np.float32(1 / 32768)
        return samples


class InlineWorker:
    """A worker in the engine's own process: its batch is done by the time it is handed over."""

    ready = True

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._reports: list[jobs.Report] | None = None

    def submit(self, batch: list[jobs.Job]) -> None:
        self._reports = self._worker.run(batch)

    def collect(self) -> list[jobs.Report] | None:
        reports, self._reports = self._reports, None
        return reports
