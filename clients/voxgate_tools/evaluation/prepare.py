"""Turn recordings into a protocol: choose each speaker's enrollment, and test with the rest."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from voxgate.errors import VoxgateError
from voxgate_models.arrays import RATE_HZ
from voxgate_tools.evaluation.emotion_ratios import NEUTRAL, split_by_emotion
from voxgate_tools.evaluation.kaldi import Corpus, by_speaker, write_corpus
from voxgate_tools.evaluation.layouts import find_utterances
from voxgate_tools.evaluation.protocol import Model, Protocol, Test, tag_value, write_protocol
from voxgate_tools.evaluation.recordings import Recordings, Utterance
from voxgate_tools.evaluation.speech import Speech


@dataclass(frozen=True)
class Design:
    """`emotion_ratios` None means: if the corpus has neutral speech and another emotion."""

    enroll_seconds: float = 20.0
    enroll_sentences: int = 5
    emotion_ratios: bool | None = None
    cohort_speakers: int = 0
    seed: int = 0


@dataclass(frozen=True)
class Prepared:
    folder: Path
    models: int
    cohort: int
    tests: int
    emotion_ratios: bool
    utterances: int
    unused_utterances: int
    not_enrolled: list[str]


def prepare(
    source: Path,
    folder: Path,
    design: Design,
    layout: str | None = None,
    report: Callable[[float, float], None] = lambda done, total: None,
) -> Prepared:
    """Write a protocol on the recordings in `source` to the new `folder`. No audio is copied."""
    if folder.exists() and any(folder.iterdir()):
        raise VoxgateError("exists", f"{folder} is not empty; name a new folder")
    source = source.resolve()
    is_kaldi = layout == "kaldi" or (layout is None and (source / "wav.scp").exists())
    utterances = (
        list(Corpus(source).utterances.values()) if is_kaldi else find_utterances(source, layout)
    )
    speakers = by_speaker(utterances)
    with_ratios = _wants_ratios(utterances, design)
    protocol = _compose(speakers, design, with_ratios, report)

    folder.mkdir(parents=True, exist_ok=True)
    if not is_kaldi:
        write_corpus(folder / "data", utterances)
    write_protocol(folder, protocol, source if is_kaldi else Path("data"))

    enrolled = protocol.models + protocol.cohort
    speech = [clip for model in enrolled for clip in model.clips]
    speech += [test.speech for test in protocol.tests]
    used = {piece.utterance.name for each in speech for piece in each.pieces}
    return Prepared(
        folder,
        len(protocol.models),
        len(protocol.cohort),
        len(protocol.tests),
        with_ratios,
        len(utterances),
        len(utterances) - len(used),
        sorted(speakers.keys() - {model.speaker for model in enrolled}),
    )


def _wants_ratios(utterances: Sequence[Utterance], design: Design) -> bool:
    emotions = {utterance.emotion for utterance in utterances if utterance.emotion}
    possible = NEUTRAL in emotions and len(emotions) > 1
    if design.emotion_ratios and not possible:
        raise VoxgateError(
            "bad_corpus",
            f"emotion-ratio tests need a utt2emotion with {NEUTRAL!r} and another label; found"
            f" {', '.join(sorted(emotions)) or 'none'}",
        )
    return possible if design.emotion_ratios is None else design.emotion_ratios


def _compose(
    speakers: dict[str, list[Utterance]],
    design: Design,
    with_ratios: bool,
    report: Callable[[float, float], None],
) -> Protocol:
    recordings = Recordings()
    models: list[Model] = []
    tests: list[Test] = []
    for done, (speaker, utterances) in enumerate(speakers.items(), 1):
        if with_ratios:
            enrollment, own_tests = split_by_emotion(utterances, design.enroll_sentences)
        else:
            enrollment, own_tests = _split_by_session(utterances, design.enroll_seconds, recordings)
        if enrollment:
            models.append(Model(speaker, speaker, tuple(map(Speech.of, enrollment))))
        tests += own_tests
        report(done, len(speakers))

    if len(models) < design.cohort_speakers + 1 or len(speakers) < design.cohort_speakers + 2:
        raise VoxgateError(
            "bad_corpus",
            f"found {len(speakers)} speakers, {len(models)} with enough recordings to enroll;"
            " an evaluation needs two besides the cohort, with two or more recordings each",
        )
    names = [model.name for model in models]
    cohort = set(random.Random(design.seed).sample(names, design.cohort_speakers))
    tests = [test for test in tests if test.speaker not in cohort]
    if not tests:
        raise VoxgateError(
            "bad_corpus",
            "no speaker has three sentences left in both neutral and emotional takes; lower"
            " --enroll-sentences, or pass --no-emotion-ratios",
        )
    return Protocol(
        "prepared",
        tuple(model for model in models if model.name not in cohort),
        tuple(tests),
        tuple(model for model in models if model.name in cohort),
    )


def _split_by_session(
    utterances: Sequence[Utterance], enroll_seconds: float, recordings: Recordings
) -> tuple[list[Utterance], list[Test]]:
    """Enroll with the first utterances, half at most. Test with other sessions, if there are any.

    A test from the enrollment's own session shares its room and microphone, and is too easy.
    """
    enrollment: list[Utterance] = []
    seconds = 0.0
    neutral_first = sorted(utterances, key=lambda utterance: utterance.emotion != NEUTRAL)
    for utterance in neutral_first[: len(utterances) // 2]:
        if seconds >= enroll_seconds:
            break
        enrollment.append(utterance)
        seconds += len(recordings.samples(utterance)) / RATE_HZ
    rest = neutral_first[len(enrollment) :]
    sessions = set(map(_session, enrollment))
    tested = [utterance for utterance in rest if _session(utterance) not in sessions] or rest
    return enrollment, [
        Test(
            each.name,
            each.speaker,
            Speech.of(each),
            {"session": "same" if _session(each) in sessions else "other"}
            | ({"emotion": tag_value(each.emotion)} if each.emotion else {}),
        )
        for each in tested
    ]


def _session(utterance: Utterance) -> Path:
    """The recording that an utterance was cut from, or the folder of a whole file."""
    return utterance.path.parent if utterance.end_seconds is None else utterance.path
