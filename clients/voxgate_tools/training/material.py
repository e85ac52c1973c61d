"""What a pack is trained on: voices, noises and microphones, less what is held out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_models.arrays import Floats
from voxgate_tools.evaluation.kaldi import Corpus, by_speaker
from voxgate_tools.evaluation.layouts import find_utterances
from voxgate_tools.evaluation.protocol import read_protocol
from voxgate_tools.evaluation.recordings import Recordings, Utterance
from voxgate_tools.evaluation.speech import Speech
from voxgate_tools.training.sites import KINDS, Site, draw_site


@dataclass(frozen=True, eq=False)
class Voice:
    name: str
    corpus: str
    sex: str | None
    takes: Sequence[Floats]  # 16 kHz; the neutral ones come first, since people enroll calmly
    neutral_takes: int
    words: Sequence[tuple[str, ...]] = ()  # of each take, where there is a transcript

    @property
    def calm_takes(self) -> Sequence[Floats]:
        return self.takes[: self.neutral_takes] or self.takes


@dataclass(frozen=True, eq=False)
class Material:
    voices: Sequence[Voice]
    noises: Sequence[Floats] = ()
    microphones: Sequence[Floats] = ()

    def site(self, rng: np.random.Generator, kind: str | None = None) -> Site:
        """A random site of that kind, or of any kind, clean ones included."""
        kind = kind or str(rng.choice(["clean", *KINDS]))
        return Site() if kind == "clean" else draw_site(rng, kind, self.microphones, self.noises)


@dataclass(frozen=True)
class HeldOut:
    """Everything that some protocols evaluate on."""

    speakers: set[tuple[Path | None, str]]
    noises: set[str]
    channels: set[Path]

    @classmethod
    def of(cls, folders: Sequence[Path]) -> HeldOut:
        """Each folder is a protocol, or holds protocols."""
        protocols = [
            protocol
            for folder in folders
            for protocol in sorted(each.parent for each in folder.glob("*/tests")) or [folder]
        ]
        held = cls(set(), set(), set())
        for protocol in map(read_protocol, protocols):
            people = {model.speaker for model in protocol.models}
            people |= {test.speaker for test in protocol.tests}
            held.speakers.update((protocol.corpus_directory, speaker) for speaker in people)
            spoken: list[Speech] = [test.speech for test in protocol.tests]
            spoken += [clip for model in protocol.models for clip in model.clips]
            for condition in (each for speech in spoken for each in speech.conditions):
                if condition.noise:
                    held.noises.add(condition.noise.name)
                if condition.channel:
                    held.channels.add(condition.channel.resolve())
        return held


def _voices(folder: Path, held: HeldOut) -> Iterator[Voice]:
    kaldi = (folder / "wav.scp").exists()
    found = Corpus(folder).utterances.values() if kaldi else find_utterances(folder)
    recordings = Recordings()
    for speaker, utterances in by_speaker(found).items():
        if (folder, speaker) not in held.speakers:
            neutral = [each for each in utterances if each.emotion in (None, "neutral")]
            rest = [each for each in utterances if each.emotion not in (None, "neutral")]
            takes = [recordings.samples(each) for each in neutral + rest]
            words = [each.words for each in neutral + rest]
            sex = utterances[0].sex
            yield Voice(speaker, str(folder), sex, takes, len(neutral), words)


def load_material(
    corpora: Sequence[Path],
    noise: Path | None = None,
    channels: Path | None = None,
    hold_out: Sequence[Path] = (),
) -> Material:
    held = HeldOut.of(hold_out)
    voices = [voice for folder in corpora for voice in _voices(folder.resolve(), held)]
    if not voices:
        raise VoxgateError("too_little_data", "every speaker in these corpora is held out")
    noises = []
    if noise:
        clips = Corpus(noise)
        names = sorted(
            clips.utterances.keys() - held.noises, key=lambda n: (clips.utterances[n].path, n)
        )
        noises = [clips.samples(name) for name in names]
    responses = sorted(channels.resolve().glob("*.wav")) if channels else []
    recordings = Recordings()
    microphones = [
        recordings.samples(Utterance(path.name, "", path))
        for path in responses
        if path not in held.channels
    ]
    return Material(voices, noises, microphones)
