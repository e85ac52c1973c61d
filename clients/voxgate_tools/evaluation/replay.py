"""Replay: enroll a protocol's models, then stream its tests, through the daemon's own engine."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_models.arrays import Ints
from voxgate_models.pack import Pack
from voxgate_tools.evaluation.batches import (
    Problem,
    Streamed,
    decode_batch,
    enroll_batch,
    stream_batch,
)
from voxgate_tools.evaluation.protocol import Protocol, Trials
from voxgate_tools.evaluation.scores import OUTCOMES, Scores
from voxgate_tools.evaluation.speech import Speech
from voxgate_tools.evaluation.system import System
from voxgate_tools.evaluation.workers import Batch, Workers

type Progress = Callable[[str], AbstractContextManager[Callable[[float, float], None]]]
"""Opens a stage by its title, and gives a function to call with what is done and the total."""


def no_progress(title: str) -> AbstractContextManager[Callable[[float, float], None]]:
    return nullcontext(lambda done, total: None)


class Replay:
    """A protocol on a system. The voiceprints are made once, and serve every `scores` call."""

    def __init__(
        self,
        protocol: Protocol,
        system: System,
        workers: Workers | None = None,
        progress: Progress = no_progress,
    ) -> None:
        if system.preset.prompted:
            _require_transcripts(protocol, system)
        self.protocol = protocol
        self.workers = workers or Workers()
        self.progress = progress
        # The papers' systems normalize against the protocol's cohort. The rest run as shipped.
        if system.preset.protocol_cohort and protocol.cohort:
            system = replace(system, pack=self._cohort_pack(system).to_bytes())
        self.system = system

    def scores(self, *, live: bool = False, system: System | None = None) -> Scores:
        """Every trial's result; `live`, each test claims its own speaker until the decision.

        Another `system` may score the voiceprints, if it would have made the same ones.
        """
        protocol, system = self.protocol, system or self.system
        trials = _own_claims(protocol.trials) if live else protocol.trials
        voiceprints = self.voiceprints
        enrolled = np.array([isinstance(each, bytes) for each in voiceprints])
        rows_by_test = _rows_by_test(trials, np.flatnonzero(enrolled[trials.model]))

        def batch(numbers: Sequence[int]) -> Batch[Streamed]:
            claims = [(protocol.tests[n], trials.model[rows_by_test[n]].tolist()) for n in numbers]
            needed = {model: voiceprints[model] for _, claimed in claims for model in claimed}
            return partial(stream_batch, system, live, needed, claims)

        raw = np.full(len(trials.test), np.nan)
        outcome, seconds = np.zeros(len(raw), np.int8), np.zeros(len(raw))
        unscored, engine_seconds = {}, 0.0
        files = {number: _file(protocol.tests[number].speech) for number in rows_by_test}
        order = sorted(files, key=files.__getitem__)
        title = f"Scoring with {system.verifier.preset_name}"
        for number, streamed in self.run(title, order, batch, files.get):
            test, rows = protocol.tests[number], rows_by_test[number]
            engine_seconds += streamed.engine_seconds / len(order)
            if streamed.problem:
                unscored[test.name] = self._confirmed(streamed.problem, [test.speech])
            if streamed.trials:
                raw[rows] = [trial.score for trial in streamed.trials]
                outcome[rows] = [OUTCOMES.index(trial.outcome) for trial in streamed.trials]
                seconds[rows] = [trial.seconds for trial in streamed.trials]
        refused = {
            model.name: self._confirmed(result, model.clips)
            for model, result in zip(protocol.models, voiceprints, strict=True)
            if isinstance(result, Problem)
        }
        return Scores(protocol, trials, raw, outcome, seconds, refused, unscored, engine_seconds)

    @cached_property
    def voiceprints(self) -> list[bytes | Problem]:
        """Per model, its exported voiceprint or why there is none."""
        models = self.protocol.models

        def batch(numbers: Sequence[int]) -> Batch[bytes | Problem]:
            return partial(enroll_batch, self.system, [models[number] for number in numbers])

        order = sorted(range(len(models)), key=lambda number: _file(models[number].clips[0]))
        results = dict(self.run("Enrolling", order, batch))
        return [results[number] for number in range(len(models))]

    def refusal_codes(self) -> set[str]:
        return {each.code for each in self.voiceprints if isinstance(each, Problem)}

    def run[Item, T](
        self,
        title: str,
        items: Sequence[Item],
        batch: Callable[[Sequence[Item]], Batch[T]],
        file_of: Callable[[Item], object] = id,
    ) -> Iterator[tuple[Item, T]]:
        """One stage of the work: each item with its result."""
        with self.progress(title) as report:
            yield from zip(items, self.workers.map(items, batch, report, file_of), strict=True)

    def _cohort_pack(self, system: System) -> Pack:
        if system.preset.prompted:
            from voxgate_tools.digits.cohort import cohort_pack

            return cohort_pack(system.preset, self.protocol)
        from voxgate_tools.training.paper_cohort import paper_cohort_pack

        decoded = self.run("Cohort", self.protocol.cohort, lambda part: partial(decode_batch, part))
        cohort = [clips for _, clips in decoded]
        return paper_cohort_pack(system.preset, system.verifier.pack, cohort)

    def _confirmed(self, problem: Problem, speech: Iterable[Speech]) -> str:
        """A file that only a cluster's worker cannot read must not pass for a bad recording."""
        if problem.code != "unreadable_audio" or self.workers.executor is None:
            return problem.message
        try:
            for each in speech:
                self.protocol.audio(each)
        except VoxgateError:
            return problem.message
        raise VoxgateError(
            "unreadable_audio",
            f"on a worker: {problem.message}; every worker needs the corpus at the same path",
        )


def _file(speech: Speech) -> Path:
    """Work is done in the order of the files, so that each is decoded once."""
    return speech.pieces[0].utterance.path


def _own_claims(trials: Trials) -> Trials:
    """Each test's first target trial."""
    targets = np.flatnonzero(trials.target)
    if not len(targets):
        raise VoxgateError("bad_table", "--live needs tests whose own speaker is enrolled")
    rows = np.sort(targets[np.unique(trials.test[targets], return_index=True)[1]])
    return Trials(trials.model[rows], trials.test[rows], trials.target[rows])


def _rows_by_test(trials: Trials, rows: Ints) -> dict[int, Ints]:
    rows = rows[np.argsort(trials.test[rows], kind="stable")]
    tests, starts = np.unique(trials.test[rows], return_index=True)
    return dict(zip(tests.tolist(), np.split(rows, starts)[1:], strict=True))


def _require_transcripts(protocol: Protocol, system: System) -> None:
    clips = [clip for model in protocol.models + protocol.cohort for clip in model.clips]
    for speech in clips + [test.speech for test in protocol.tests]:
        if not speech.words:
            raise VoxgateError(
                "transcript_needed",
                f"the preset {system.preset.name} checks words, but the corpus's `text` has no"
                f" transcript of {speech.pieces[0].utterance.name!r}",
            )
