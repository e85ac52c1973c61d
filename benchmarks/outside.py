"""Write protocols on public corpora that nothing in voxgate was trained on.

python benchmarks/outside.py outside --speechocean speechocean762 --ravdess Audio_Speech_Actors
python benchmarks/accuracy.py --protocol outside/children --jobs 2
"""

import json
import random
import wave
from collections import defaultdict
from pathlib import Path

import click

from voxgate_tools.evaluation.kaldi import by_speaker, write_corpus
from voxgate_tools.evaluation.protocol import Model, Protocol, Test, write_protocol
from voxgate_tools.evaluation.recordings import Utterance
from voxgate_tools.evaluation.speech import Piece, Speech
from voxgate_tools.evaluation.tables import keyed_rows

AGES = {"children": range(6, 10), "teenagers": range(10, 16), "learners": range(16, 100)}
# They are in `digits-en`, which shaped the design.
FAMILIAR_SPEAKERS = {"04", "27", "46", "55", "56"}


def whole(utterances):
    return [Piece(each) for each in utterances]


def speechocean(root):
    """Six sentences enroll, and six more are tested one by one."""
    ages, utterances = {}, []
    for part in (root / "train", root / "test"):
        ages |= {speaker: int(age) for speaker, age, _ in keyed_rows(part / "spk2age")}
        sexes = {speaker: sex for speaker, sex, _ in keyed_rows(part / "spk2gender")}
        speakers = {name: speaker for name, speaker, _ in keyed_rows(part / "utt2spk")}
        utterances += [
            Utterance(name, speakers[name], root / path, sex=sexes[speakers[name]])
            for name, path, _ in keyed_rows(part / "wav.scp")
        ]
    for name, span in AGES.items():
        chosen = by_speaker(each for each in utterances if ages[each.speaker] in span)
        yield name, [(whole(own[:6]), [[p] for p in whole(own[-6:])]) for own in chosen.values()]


def harper_valley(root):
    """The first two calls enroll. A test is the first 5 s or so that one says in a later call."""
    calls = defaultdict(list)
    described = [json.loads(file.read_text()) for file in root.glob("data/metadata/*.json")]
    for call in sorted(described, key=lambda call: call["start_time_ms"]):
        turns = json.loads((root / f"data/transcript/{call['sid']}.json").read_text())
        for role in ("agent", "caller"):
            speaker, path = (
                str(call[role]["speaker_id"]),
                root / f"data/audio/{role}/{call['sid']}.wav",
            )
            side = Utterance(f"{role}-{call['sid']}", speaker, path)
            with wave.open(str(path)) as audio:
                length_ms = 1000 * audio.getnframes() / audio.getframerate()
            # Whatever the corpus's README says, `offset_ms` misses the agents' speech.
            spoken = [
                (Piece(side, t["start_ms"] / length_ms, end / length_ms), t["duration_ms"] / 1000)
                for t in turns
                if t["speaker_role"] == role
                and t["human_transcript"][:1].isalpha()
                and 0 <= t["start_ms"] < (end := t["start_ms"] + t["duration_ms"]) <= length_ms
            ]
            if sum(seconds for _, seconds in spoken) >= 5:
                calls[speaker].append(spoken)

    def first(turns, seconds):
        for piece, length in turns:
            if seconds > 0:
                yield piece
            seconds -= length

    speakers = []
    for own in (own for own in calls.values() if len(own) > 2):
        later = random.Random(0).sample(own[2:], min(12, len(own) - 2))
        enrollment = [piece for call in own[:2] for piece in first(call, 10)]
        speakers.append((enrollment, [list(first(call, 4)) for call in later]))
    yield "calls", speakers


def ravdess(root):
    """Neutral and calm takes enroll. A test is both sentences, in one of six emotions."""
    speakers = []
    for actor in range(1, 25):
        takes = defaultdict(list)
        for path in sorted((root / f"Actor_{actor:02}").glob("*.wav")):
            _, _, emotion, intensity, _, repetition, _ = path.stem.split("-")
            take = Utterance(path.stem, str(actor), path, sex="fm"[actor % 2])
            takes["calm" if emotion <= "02" else (emotion, intensity, repetition)].append(take)
        speakers.append((whole(takes.pop("calm")), [*map(whole, takes.values())]))
    yield "acted", speakers


def audiomnist(root):
    """Three takes of every digit enroll, and a test is four digits from later takes."""
    rng, speakers = random.Random(0), []
    for speaker, about in json.loads((root / "data/audioMNIST_meta.txt").read_text()).items():
        if speaker in FAMILIAR_SPEAKERS:
            continue

        def said(digit, take, speaker=speaker, sex=about["gender"][0]):
            path = root / f"data/{speaker}/{digit}_{speaker}_{take}.wav"
            return Piece(Utterance(path.stem, speaker, path, text=str(digit), sex=sex))

        tests = [
            [said(d, rng.randrange(25, 50)) for d in rng.sample(range(10), 4)] for _ in range(12)
        ]
        speakers.append(([said(digit, take) for take in range(3) for digit in range(10)], tests))
    yield "spoken-digits", speakers


def hyke(root):
    """Each caller read five lines of digits. The first enrolls, and the others are tested."""
    speakers = []
    for folder in sorted(root.glob("*_audio/[FM]_*")):
        sex, paths = folder.name[0].lower(), sorted(folder.glob("*.wav"))
        first, *others = whole(Utterance(path.stem, folder.name, path, sex=sex) for path in paths)
        speakers.append(([first], [[line] for line in others]))
    yield "call-digits", speakers


def write(folder, speakers):
    """Each speaker is the pieces that enroll, and the pieces of each test."""
    models, tests, utterances = [], [], set()
    for enrollment, attempts in speakers:
        name = enrollment[0].utterance.speaker
        models.append(Model(name, name, tuple(Speech((piece,)) for piece in enrollment)))
        tests += [Test(f"{name}-{n}", name, Speech(tuple(own))) for n, own in enumerate(attempts)]
        utterances |= {piece.utterance for own in (enrollment, *attempts) for piece in own}
    write_corpus(folder / "data", utterances)
    write_protocol(folder, Protocol(folder.name, tuple(models), tuple(tests)), Path("data"))
    click.echo(f"{folder}: {len(models)} speakers, {len(tests)} tests")


RECIPES = {each.__name__: each for each in (speechocean, harper_valley, ravdess, audiomnist, hyke)}
COPY = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command(help=__doc__.splitlines()[0])
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--speechocean", type=COPY, help="Your copy of speechocean762.")
@click.option("--harper-valley", type=COPY, help="Of the Gridspace-Stanford Harper Valley calls.")
@click.option("--ravdess", type=COPY, help="Of RAVDESS's speech: the folder of the actors.")
@click.option("--audiomnist", type=COPY, help="Of AudioMNIST.")
@click.option("--hyke", type=COPY, help="Of the Hyke project's calls.")
def main(folder: Path, **copies: Path | None) -> None:
    for corpus, root in copies.items():
        for name, speakers in RECIPES[corpus](root) if root else ():
            write(folder / name, speakers)


if __name__ == "__main__":
    main()
