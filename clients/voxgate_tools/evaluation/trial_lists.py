"""Lists of pairs: Kaldi's `model test target|nontarget` and VoxCeleb's `1|0 a b`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from voxgate.errors import VoxgateError
from voxgate_tools.evaluation.kaldi import Corpus
from voxgate_tools.evaluation.protocol import Model, Protocol, Test, Trials, read_protocol
from voxgate_tools.evaluation.recordings import Utterance
from voxgate_tools.evaluation.speech import Speech
from voxgate_tools.evaluation.tables import Row, canonical, read_rows

_KALDI_LABELS = {"target": True, "nontarget": False}
_VOXCELEB_LABELS = {"1": True, "0": False}


def read_evaluation(
    path: Path, corpus: Path | None = None, enroll_corpus: Path | None = None
) -> Protocol:
    """A protocol folder, a trial list, or a Kaldi directory that holds one as `trials`."""
    if path.is_file():
        return read_trial_list(path, corpus, enroll_corpus)
    if (path / "trials").is_file():
        return read_trial_list(path / "trials", corpus, enroll_corpus)
    if not (path / "corpus").exists() and not (path / "tests").exists():
        raise VoxgateError(
            "bad_table",
            f"{path} is neither a protocol nor a trial list; `voxgate prepare` makes a protocol"
            " from recordings",
        )
    if corpus or enroll_corpus:
        raise VoxgateError("bad_table", f"{path} is a protocol, and names its own corpus")
    return read_protocol(path)


def read_trial_list(
    path: Path, corpus: Path | None = None, enroll_corpus: Path | None = None
) -> Protocol:
    """Names refer to `corpus`: a Kaldi directory, a protocol, or a folder of audio files.

    By default that is the list's own folder. Models come from `enroll_corpus`, if it is given.
    """
    pairs = _Pairs(path)
    folder = (corpus or path.parent).resolve()
    if (folder / "enroll").is_file() and not enroll_corpus:
        whole = read_protocol(folder)
        models = _resolve(pairs.models, {each.name: each for each in whole.models}.get, folder)
        tests = _resolve(pairs.tests, {each.name: each for each in whole.tests}.get, folder)
        return replace(whole, models=models, tests=tests, listed=pairs.trials)
    if (folder / "wav.scp").is_file():
        models, tests = _from_kaldi(pairs, folder, enroll_corpus)
        return Protocol(path.name, models, tests, (), folder, pairs.trials)
    models, tests = _from_files(pairs, folder, (enroll_corpus or folder).resolve())
    return Protocol(path.name, models, tests, listed=pairs.trials)


class _Pairs:
    """A list's trials in its own order, and the row on which each name first appears."""

    def __init__(self, path: Path) -> None:
        self.models: dict[str, tuple[int, Row]] = {}
        self.tests: dict[str, tuple[int, Row]] = {}
        model_indices, test_indices, targets = [], [], []
        # A name may be a file's, so it keeps the spelling of accents that it first had.
        spellings: dict[str, str] = {}
        for row in read_rows(path):
            first, second, target = _parse(row)
            model, test = (spellings.setdefault(canonical(name), name) for name in (first, second))
            model_indices.append(self.models.setdefault(model, (len(self.models), row))[0])
            test_indices.append(self.tests.setdefault(test, (len(self.tests), row))[0])
            targets.append(target)
        if not targets:
            raise VoxgateError("bad_table", f"{path} is empty")
        self.trials = Trials(np.array(model_indices), np.array(test_indices), np.array(targets))


def _parse(row: Row) -> tuple[str, str, bool]:
    match row.split():
        case [model, test, label] if label.lower() in _KALDI_LABELS:
            return model, test, _KALDI_LABELS[label.lower()]
        case [label, model, test] if label in _VOXCELEB_LABELS:
            return model, test, _VOXCELEB_LABELS[label]
    raise row.error(
        "expected `model test target|nontarget` or `1|0 enrollment test`, with a name that has"
        f" spaces in double quotes; found {row.line[:120]!r}"
    )


def _resolve[Side: (Model, Test)](
    names: dict[str, tuple[int, Row]], find: Callable[[str], Side | None], place: Path
) -> tuple[Side, ...]:
    found = []
    for name, (_, row) in names.items():
        side = find(canonical(name))
        if side is None:
            raise row.error(f"{name!r} is not in {place}")
        found.append(side)
    return tuple(found)


def _from_kaldi(
    pairs: _Pairs, folder: Path, enroll_folder: Path | None
) -> tuple[tuple[Model, ...], tuple[Test, ...]]:
    tested = Corpus(folder)
    enrolled = Corpus(enroll_folder) if enroll_folder else tested
    speakers = enrolled.by_speaker()

    def find_test(name: str) -> Test | None:
        utterance = tested.utterances.get(name)
        return Test(name, utterance.speaker, Speech.of(utterance)) if utterance else None

    tests = _resolve(pairs.tests, find_test, folder)
    test_utterances = {test.speech.pieces[0].utterance for test in tests}

    def find_model(name: str) -> Model | None:
        if utterance := enrolled.utterances.get(name):
            return Model(name, utterance.speaker, (Speech.of(utterance),))
        if name not in speakers:
            return None
        untested = [each for each in speakers[name] if each not in test_utterances]
        if not untested:
            raise VoxgateError(
                "bad_table",
                f"every utterance of {name!r} is a test, which leaves none to enroll with; name"
                " the enrollment's data directory with --enroll-corpus",
            )
        return Model(name, name, tuple(map(Speech.of, untested)))

    return _resolve(pairs.models, find_model, enrolled.directory), tests


def _from_files(
    pairs: _Pairs, folder: Path, enroll_folder: Path
) -> tuple[tuple[Model, ...], tuple[Test, ...]]:
    speakers = _speakers_of_files(list(pairs.models), list(pairs.tests), pairs.trials)

    def speech(names: dict[str, tuple[int, Row]], root: Path) -> dict[str, Speech]:
        first, (_, row) = next(iter(names.items()))
        # VoxCeleb unpacks into wav/, which its lists leave out.
        for place in (root, root / "wav"):
            if any((place / name).is_file() for name in names):
                return {n: Speech.of(Utterance(n, speakers[n], place / n)) for n in names}
        raise row.error(
            f"found no {first!r} in {root}; name the audio folder or Kaldi directory with --corpus"
        )

    models = speech(pairs.models, enroll_folder).items()
    tests = speech(pairs.tests, folder).items()
    return (
        tuple(Model(name, speakers[name], (clip,)) for name, clip in models),
        tuple(Test(name, speakers[name], clip) for name, clip in tests),
    )


def _speakers_of_files(
    models: Sequence[str], tests: Sequence[str], trials: Trials
) -> dict[str, str]:
    """The bootstrap needs speakers. Files that a chain of target trials joins are one."""
    names, numbers = np.unique([*models, *tests], return_inverse=True)
    ends = numbers[trials.model[trials.target]], numbers[len(models) + trials.test[trials.target]]
    links = coo_array((np.ones(len(ends[0])), ends), shape=(len(names), len(names)))
    groups = connected_components(links, directed=False)[1]
    return dict(zip(names.tolist(), map(str, groups), strict=True))
