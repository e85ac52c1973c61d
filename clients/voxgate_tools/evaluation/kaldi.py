"""Kaldi data directories: wav.scp, utt2spk, and where known segments, text, sex and emotion."""

import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from voxgate.errors import VoxgateError
from voxgate_models.arrays import Floats
from voxgate_tools.evaluation.recordings import CACHE_BYTES, Recordings, Utterance
from voxgate_tools.evaluation.tables import Row, canonical, keyed_rows, write_table

_Span = tuple[Path, float, float | None]
_SEXES = {"f": "f", "female": "f", "m": "m", "male": "m"} | dict.fromkeys(
    ("", "-", "u", "x", "other", "unknown")
)


class Corpus:
    """A data directory's utterances, in the order of its tables. Audio is decoded on demand."""

    def __init__(self, directory: Path | str, cache_bytes: int = CACHE_BYTES) -> None:
        self.directory = Path(directory).resolve()
        self.utterances = {each.name: each for each in _read_utterances(self.directory)}
        self._recordings = Recordings(cache_bytes)

    def samples(self, utterance: Utterance | str) -> Floats:
        """Float32 samples at 16 kHz. Going speaker by speaker decodes each recording once."""
        if isinstance(utterance, str):
            utterance = self.utterances[utterance]
        return self._recordings.samples(utterance)

    def by_speaker(self) -> dict[str, list[Utterance]]:
        return by_speaker(self.utterances.values())


def by_speaker(utterances: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    speakers: dict[str, list[Utterance]] = {}
    for utterance in utterances:
        speakers.setdefault(utterance.speaker, []).append(utterance)
    return speakers


def write_corpus(directory: Path, utterances: Iterable[Utterance]) -> None:
    """Write a data directory for utterances that are whole files."""
    ordered = sorted(utterances, key=lambda utterance: utterance.name)
    tables: dict[str, Sequence[Sequence[str]]] = {
        "wav.scp": [(each.name, str(each.path)) for each in ordered],
        "utt2spk": [(each.name, each.speaker) for each in ordered],
        "text": [(each.name, *each.words) for each in ordered if each.text],
        "utt2emotion": [(each.name, each.emotion) for each in ordered if each.emotion],
        "spk2gender": sorted({(each.speaker, each.sex) for each in ordered if each.sex}),
    }
    directory.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        if rows:
            write_table(directory / name, rows)


def _read_utterances(directory: Path) -> Iterable[Utterance]:
    if not (directory / "wav.scp").is_file():
        raise VoxgateError("bad_table", f"{directory} is no Kaldi data directory: no wav.scp")
    spans = _read_spans(directory)
    speakers = {name: _label(rest, row) for name, rest, row in keyed_rows(directory / "utt2spk")}
    texts = {name: canonical(rest) for name, rest, _ in _optional(directory / "text")}
    emotions = {name: _label(rest, row) for name, rest, row in _optional(directory / "utt2emotion")}
    sexes = {name: _sex(rest, row) for name, rest, row in _optional(directory / "spk2gender")}
    for name, (path, start, end) in spans.items():
        speaker = speakers.get(name)
        if not speaker:
            raise VoxgateError("bad_table", f"{directory / 'utt2spk'} has no speaker for {name!r}")
        emotion = emotions.get(name, "").lower() or None
        sex = sexes.get(speaker)
        yield Utterance(name, speaker, path, start, end, texts.get(name, ""), emotion, sex)


def _read_spans(directory: Path) -> dict[str, _Span]:
    paths = {
        name: _audio_path(entry, row) for name, entry, row in keyed_rows(directory / "wav.scp")
    }
    if not (directory / "segments").exists():
        return {name: (path, 0.0, None) for name, path in paths.items()}
    return {name: _span(row, paths) for name, _, row in keyed_rows(directory / "segments")}


def _audio_path(entry: str, row: Row) -> Path:
    if entry.endswith("|") or entry.startswith("|"):
        raise row.error(
            f"`{entry}` is a shell pipe, which voxgate never runs; name the audio file itself,"
            " in any common format"
        )
    if not entry or "\0" in entry or "\t" in entry:
        raise row.error(f"expected `recording path`, found {row.line[:120]!r}")
    beside = row.path.parent / entry
    # Kaldi's own recipes write paths relative to the folder that they are run from.
    if not os.path.exists(beside) and os.path.exists(entry):  # noqa: PTH110 (never raises)
        return Path(entry).absolute()
    return beside


def _span(row: Row, paths: dict[str, Path]) -> _Span:
    _, recording, start_text, end_text, *_ = row.fields("utterance recording start end [channel]")
    path = paths.get(canonical(recording))
    if path is None:
        raise row.error(f"the recording {recording!r} is not in wav.scp")
    try:
        start, end = float(start_text), float(end_text)
    except ValueError:
        start = end = math.nan
    if 0 <= start < math.inf and end == -1:  # Kaldi's "to the end of the recording"
        return path, start, None
    if not 0 <= start < end < math.inf:
        raise row.error(
            f"expected a start and a later end in seconds, like 1.5 2.75; found {start_text}"
            f" {end_text}"
        )
    return path, start, end


def _label(text: str, row: Row) -> str:
    if "\t" in text:
        raise row.error(f"expected two columns, found {row.line[:120]!r}")
    return canonical(text)


def _sex(text: str, row: Row) -> str | None:
    if text.lower() not in _SEXES:
        raise row.error(f"expected `speaker f|m|unknown`, found {row.line[:120]!r}")
    return _SEXES[text.lower()]


def _optional(path: Path) -> Iterable[tuple[str, str, Row]]:
    return keyed_rows(path) if path.exists() else ()
