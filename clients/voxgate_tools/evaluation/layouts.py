"""One recipe for each way that recordings lie on disk. Each ends in a list of utterances."""

import csv
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from voxgate.errors import VoxgateError
from voxgate_tools.evaluation.recordings import Utterance
from voxgate_tools.evaluation.tables import canonical, keyed_rows, read_lines

_AUDIO_SUFFIX = re.compile(
    r"\.(3gp|aac|aifc?|aiff|amr|au|caf|flac|gsm|m4a|mka|mp3|mp4|og[ag]|opus|sph|wav|webm|wma|wv)",
    re.IGNORECASE,
)
_CREMA_NAME = re.compile(r"(\d{4})_([A-Z]{3})_(ANG|DIS|FEA|HAP|NEU|SAD)_[A-Z]+")
# Happy and fear take the names that the score-selection paper has for them.
_CREMA_EMOTIONS = {
    "ANG": "anger",
    "DIS": "disgust",
    "FEA": "panic",
    "HAP": "elation",
    "NEU": "neutral",
    "SAD": "sadness",
}
_CREMA_SENTENCES = {
    "DFA": "DON'T FORGET A JACKET",
    "IEO": "IT'S ELEVEN O'CLOCK",
    "IOM": "I'M ON MY WAY TO THE MEETING",
    "ITH": "I THINK I HAVE A DOCTOR'S APPOINTMENT",
    "ITS": "I THINK I'VE SEEN THIS BEFORE",
    "IWL": "I WOULD LIKE A NEW ALARM CLOCK",
    "IWW": "I WONDER WHAT THIS IS ABOUT",
    "MTI": "MAYBE TOMORROW IT WILL BE COLD",
    "TAI": "THE AIRPLANE IS ALMOST FULL",
    "TIE": "THAT IS EXACTLY WHAT HAPPENED",
    "TSI": "THE SURFACE IS SLICK",
    "WSI": "WE'LL STOP IN A COUPLE OF MINUTES",
}
_LIBRISPEECH_NAME = re.compile(r"(\d+)-(\d+)-\d+")


def find_utterances(root: Path, layout: str | None = None) -> list[Utterance]:
    """The recordings under `root`. Without a `layout`, the files' names tell which it is."""
    files = _audio_files(root)
    if layout is None:
        if all(_CREMA_NAME.fullmatch(file.stem) for file in files):
            layout = "crema-d"
        elif all(map(_is_librispeech, files)):
            layout = "librispeech"
    utterances = RECIPES[layout or "folders"](root, files)
    if not utterances:
        raise VoxgateError(
            "bad_corpus",
            f"found no audio files for the layout {layout or 'folders'} in {root}; a folder per"
            f" speaker looks like {root / 'ada' / 'one.wav'}",
        )
    return utterances


def folder_per_speaker(root: Path, files: Sequence[Path]) -> list[Utterance]:
    """`root/SPEAKER/.../FILE`. Spaces in a name become underscores, as Kaldi's tools need."""
    originals: dict[str, Path] = {}

    def name_of(path: Path) -> str:
        name = re.sub(r"\s", "_", canonical(path.relative_to(root).as_posix()))
        if originals.setdefault(name, path) != path:
            raise VoxgateError(
                "bad_corpus", f"{path} and {originals[name]} would share a name; rename one"
            )
        return name

    return [
        Utterance(name_of(file), name_of(root / file.relative_to(root).parts[0]), file)
        for file in files
        if file.parent != root
    ]


def crema_d(root: Path, files: Sequence[Path]) -> list[Utterance]:
    """`ACTOR_SENTENCE_EMOTION_LEVEL.wav`, and VideoDemographics.csv for the actors' sex."""
    rows = csv.DictReader(_nearby_lines(root, "VideoDemographics.csv"))
    sexes = {row.get("ActorID"): _sex(row.get("Sex") or "") for row in rows}
    utterances = {}
    # The corpus holds each take as both MP3 and WAV. The WAV comes last, and wins.
    for file in sorted(files, key=lambda file: file.suffix.lower() == ".wav"):
        if name := _CREMA_NAME.fullmatch(file.stem):
            actor, sentence, emotion = name.groups()
            utterances[file.stem] = Utterance(
                file.stem,
                actor,
                file,
                text=_CREMA_SENTENCES.get(sentence, sentence),
                emotion=_CREMA_EMOTIONS[emotion],
                sex=sexes.get(actor),
            )
    return [utterances[name] for name in sorted(utterances)]


def librispeech(root: Path, files: Sequence[Path]) -> list[Utterance]:
    """`READER/CHAPTER/READER-CHAPTER-N.flac`, with transcripts, and SPEAKERS.TXT for sex."""
    rows = [line.split("|") for line in _nearby_lines(root, "SPEAKERS.TXT")]
    sexes = {row[0].strip(): _sex(row[1]) for row in rows if len(row) > 1}
    utterances = {
        file.stem: Utterance(file.stem, file.parts[-3], file, sex=sexes.get(file.parts[-3]))
        for file in filter(_is_librispeech, files)
    }
    for chapter in {utterance.path.parent for utterance in utterances.values()}:
        for transcript in chapter.glob("[0-9]*.trans.txt"):
            for name, text, _ in keyed_rows(transcript):
                if name in utterances:
                    utterances[name] = replace(utterances[name], text=text)
    return list(utterances.values())


RECIPES: dict[str, Callable[[Path, Sequence[Path]], list[Utterance]]] = {
    "folders": folder_per_speaker,
    "crema-d": crema_d,
    "librispeech": librispeech,
}


def _audio_files(root: Path) -> list[Path]:
    files = []
    visited = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        real = Path(folder).resolve()
        if real in visited:  # a link back to a folder that was already read
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        paths = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
        files += [path for path in paths if _AUDIO_SUFFIX.fullmatch(path.suffix)]
    for file in files:
        text = str(file)
        if len(text.splitlines()) > 1 or text.encode(errors="replace").decode() != text:
            raise VoxgateError(
                "bad_corpus", f"{text!r} has a line break or is not UTF-8; rename it"
            )
    return files


def _is_librispeech(file: Path) -> bool:
    name = _LIBRISPEECH_NAME.fullmatch(file.stem)
    return name is not None and name.groups() == file.parts[-3:-1]


def _nearby_lines(root: Path, name: str) -> list[str]:
    """A corpus's own table, which lies one level up when `root` is a part of the corpus."""
    for path in (root / name, root.parent / name):
        if path.is_file():
            return [row.line for row in read_lines(path)]
    return []


def _sex(label: str) -> str | None:
    initial = label.strip().lower()[:1]
    return initial if initial in ("f", "m") else None
