"""Protocol folders: who is enrolled with what, and which tests are scored against them."""

import math
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_models.arrays import Floats, Ints, Mask
from voxgate_tools.evaluation.kaldi import Corpus
from voxgate_tools.evaluation.recordings import Recordings, Utterance
from voxgate_tools.evaluation.speech import Condition, Piece, Speech
from voxgate_tools.evaluation.tables import Row, canonical, keyed_rows, read_lines, write_table

_FRACTION = re.compile(r"(.+)@(\d*\.?\d+):(\d*\.?\d+)")
_SNR_LIMIT_DB = 200
MAX_TRIALS = 50_000_000


@dataclass(frozen=True, slots=True)
class Model:
    """What one speaker enrolls with."""

    name: str
    speaker: str
    clips: tuple[Speech, ...]


@dataclass(frozen=True, slots=True)
class Test:
    """One attempt at being recognized."""

    name: str
    speaker: str
    speech: Speech
    tags: Mapping[str, str] = field(default_factory=dict)


class Trials(NamedTuple):
    """Per trial: the index of its model, of its test, and whether they are one speaker."""

    model: Ints
    test: Ints
    target: Mask


@dataclass(frozen=True)
class Protocol:
    """Every test is scored against every model, unless the pairs are `listed`."""

    name: str
    models: tuple[Model, ...]
    tests: tuple[Test, ...]
    cohort: tuple[Model, ...] = ()
    corpus_directory: Path | None = None
    listed: Trials | None = None

    def audio(self, speech: Speech) -> Floats:
        """Float32 samples at 16 kHz of a test's speech or of a model's clip."""
        return speech.render(self._recordings)

    @cached_property
    def trials(self) -> Trials:
        if self.listed is not None:
            return self.listed
        test, model = np.divmod(np.arange(len(self.tests) * len(self.models)), len(self.models))
        model_speakers, test_speakers = self.speaker_numbers
        return Trials(model, test, model_speakers[model] == test_speakers[test])

    @cached_property
    def speaker_numbers(self) -> tuple[Ints, Ints]:
        """The speakers, numbered from 0: of each model, and of each test."""
        names = [model.speaker for model in self.models] + [test.speaker for test in self.tests]
        numbers = np.unique(names, return_inverse=True)[1]
        return numbers[: len(self.models)], numbers[len(self.models) :]

    def models_without_tests(self) -> list[str]:
        """Often a sign that a speaker is spelled differently in `enroll` and in `tests`."""
        tested = {test.speaker for test in self.tests}
        return [model.name for model in self.models if model.speaker not in tested]

    @cached_property
    def _recordings(self) -> Recordings:
        return Recordings()


def read_protocol(path: Path | str) -> Protocol:
    """Read a protocol folder, and check every name in it."""
    folder = Path(path).resolve()
    reader = _Reader(folder)
    models = reader.models(folder / "enroll")
    tests = tuple(reader.test(name, row) for name, _, row in keyed_rows(folder / "tests"))
    cohort = reader.models(folder / "cohort") if (folder / "cohort").exists() else ()
    for table, rows in (("enroll", models), ("tests", tests)):
        if not rows:
            raise VoxgateError("bad_table", f"{folder / table} is empty")
    if len(models) * len(tests) > MAX_TRIALS:
        raise VoxgateError(
            "bad_table",
            f"{folder}: {len(models):,} models by {len(tests):,} tests is over {MAX_TRIALS:,}"
            " trials; use a trial list",
        )
    evaluated = {model.speaker for model in models} | {test.speaker for test in tests}
    for model in cohort:
        if model.speaker in evaluated:
            raise VoxgateError(
                "bad_table",
                f"{folder / 'cohort'}: {model.name!r} is also evaluated; a cohort must be"
                " other speakers",
            )
    return Protocol(folder.name, models, tests, cohort, reader.corpus.directory)


def write_protocol(folder: Path, protocol: Protocol, corpus: Path) -> None:
    """Write the tables of a protocol on `corpus`, a path relative to `folder` or absolute."""
    write_table(folder / "corpus", [[str(corpus)]])
    for table, models in (("enroll", protocol.models), ("cohort", protocol.cohort)):
        if models:
            rows = ([each.name, *(str(clip.pieces[0]) for clip in each.clips)] for each in models)
            write_table(folder / table, rows)
    write_table(folder / "tests", map(_test_fields, protocol.tests))


def tag_value(label: str) -> str:
    """A label without the characters that separate tags."""
    return re.sub("[,;=]", "_", label)


def _test_fields(test: Test) -> list[str]:
    tags = ",".join(f"{key}={value}" for key, value in test.tags.items())
    return [test.name, test.speaker, tags or "-", *map(str, test.speech.pieces)]


class _Reader:
    """Resolves the names in a protocol's rows against its corpus, channels and noise."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.corpus = Corpus(folder / _only_row(folder / "corpus").line.strip('"'))
        self._noise: Corpus | None = None
        self._site: Condition | None = None
        if (folder / "site").exists():
            row = _only_row(folder / "site")
            tags = _tags(row.fields("tag=value,...")[0], row)
            if unknown := tags.keys() - {"channel", "noise", "snr"}:
                raise row.error(f"a site has channel, noise and snr, not {min(unknown)!r}")
            self._site = self._condition(tags, row)

    def models(self, path: Path) -> tuple[Model, ...]:
        return tuple(
            Model(
                name,
                name,
                tuple(self._speech([piece], row) for piece in row.fields("model piece...")[1:]),
            )
            for name, _, row in keyed_rows(path)
        )

    def test(self, name: str, row: Row) -> Test:
        _, speaker, tag_text, *pieces = row.fields("test speaker tags piece...")
        tags = _tags(tag_text, row)
        speech = self._speech(pieces, row, self._condition(tags, row))
        return Test(name, canonical(speaker), speech, tags)

    def _speech(self, names: Sequence[str], row: Row, own: Condition | None = None) -> Speech:
        pieces = tuple(self._piece(canonical(name), row) for name in names)
        conditions = [own] if own else []
        if self._site:
            start = zlib.crc32(canonical(names[0]).encode())
            conditions.append(replace(self._site, noise_start=start))
        return Speech(pieces, tuple(conditions))

    def _piece(self, name: str, row: Row) -> Piece:
        utterances = self.corpus.utterances
        if name in utterances:
            return Piece(utterances[name])
        fraction = _FRACTION.fullmatch(name)
        if not fraction or fraction[1] not in utterances:
            raise row.error(
                f"{name[:120]!r} is no utterance of {self.corpus.directory} (a fraction is written"
                " utterance@0.4:1, and a name with spaces goes in double quotes)"
            )
        start, end = float(fraction[2]), float(fraction[3])
        if not start < end <= 1:
            raise row.error(f"the fraction in {name!r} must rise from at least 0 to at most 1")
        return Piece(utterances[fraction[1]], start, end)

    def _condition(self, tags: Mapping[str, str], row: Row) -> Condition | None:
        channel = self._find(row, f"channels/{tags['channel']}.wav") if "channel" in tags else None
        if "noise" not in tags:
            return Condition(channel) if channel else None
        try:
            snr_db = float(tags.get("snr", ""))
        except ValueError:
            snr_db = math.nan
        if not abs(snr_db) <= _SNR_LIMIT_DB:
            raise row.error("noise=CLIP needs snr=DB, a number such as 5 or -2.5")
        return Condition(channel, self._noise_clip(tags["noise"], row), snr_db)

    def _noise_clip(self, name: str, row: Row) -> Utterance:
        if self._noise is None:
            self._noise = Corpus(self._find(row, "noise/wav.scp", "corpora/noise/wav.scp").parent)
        if name not in self._noise.utterances:
            raise row.error(f"{name!r} is no clip of {self._noise.directory}")
        return self._noise.utterances[name]

    def _find(self, row: Row, *names: str) -> Path:
        """The nearest of these files in or above the protocol, else in or above its corpus."""
        for start in (self._folder, self.corpus.directory):
            for folder in (start, *start.parents):
                for name in names:
                    if (folder / name).is_file():
                        return folder / name
        raise row.error(f"found no {names[0]} in or above {self._folder} or its corpus")


def _only_row(path: Path) -> Row:
    rows = list(read_lines(path))
    if len(rows) != 1:
        raise VoxgateError("bad_table", f"{path} must hold one line, and holds {len(rows)}")
    return rows[0]


def _tags(text: str, row: Row) -> dict[str, str]:
    tags: dict[str, str] = {}
    for tag in [] if text == "-" else re.split("[,;]", canonical(text)):
        key, _, value = tag.partition("=")
        if not key or not value or "=" in value or key in tags:
            raise row.error(
                f"expected tags like emotion=anger,ratio=20, or - for none; found {text[:120]!r}"
            )
        tags[key] = value
    return tags
