"""Synthetic English digits in many voices and accents, as a Kaldi directory.

Read speech has few digits and none said alone, so the English phone HMMs also learn from these.
Run `python -m voxgate_tools.digits.synthesis FOLDER`. It needs espeak-ng and flite, and fetches
three Piper voices from the Hugging Face Hub.
"""

# ruff: noqa: RUF001 (IPA is meant to look like other letters)

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import soxr
from huggingface_hub import hf_hub_download
from scipy.io import wavfile

from voxgate_models.arrays import RATE_HZ, Floats
from voxgate_models.network.runtime import open_session
from voxgate_tools.audio import read_audio

# Each word's digit, then its IPA in American English and in native and foreign accents.
WORDS = {
    "zero": "0 zˈiəɹoʊ zˈɪɹoʊ zˈiːɹoʊ zˈiəɹəʊ sˈiːɹoʊ zˈɛɹoʊ zˈiːɾoː",
    "oh": "0 ˈoʊ ˈəʊ ˈoː",
    "one": "1 wˈʌn wˈɒn wˈɑːn vˈʌn",
    "two": "2 tˈuː tˈuː tˈʊ",
    "three": "3 θɹˈiː θɹˈiː tɹˈiː sɹˈiː fɹˈiː θɾˈiː",
    "four": "4 fˈoːɹ fˈɔːɹ fˈɔː fˈɔːə",
    "five": "5 fˈaɪv fˈaɪf fˈɑːɪv",
    "six": "6 sˈɪks sˈɪks sˈiːks zˈɪks",
    "seven": "7 sˈɛvən sˈɛvɪn sˈɛvɛn sˈɛvn zˈɛvən",
    "eight": "8 ˈeɪt ˈeɪt ˈeːt",
    "nine": "9 nˈaɪn nˈaɪn nˈɑːɪn",
}
PIPER_PHRASES = {"en_US-ljspeech-medium": 320, "en_US-john-medium": 320, "en_GB-cori-high": 120}
FLITE_VOICES = ("kal16", "awb", "rms", "slt")
FLITE_PHRASES = 130
ESPEAK_ACCENTS = ("en-us", "en-gb", "en-gb-scotland", "en-gb-x-gbclan", "en-gb-x-rp", "en-029")
ESPEAK_VARIANTS = ("m1", "m2", "m3", "m4", "m7", "f1", "f2", "f3", "f4", "f5", "klatt", "klatt2")
ESPEAK_PHRASES = 70

type Voice = Callable[[Sequence[str], np.random.Generator], tuple[Floats, int]]


def _sentence(words: Sequence[str], random: np.random.Generator) -> str:
    return str(random.choice([" ", " ", ", "])).join(words) + str(random.choice([".", ",", "?"]))


def _run(command: Sequence[str]) -> tuple[Floats, int]:
    """The audio of a synthesizer whose last argument is the file to write."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "speech.wav")
        subprocess.run([*command, str(path)], check=True)
        return read_audio(path)


def _espeak(accent: str, words: Sequence[str], random: np.random.Generator) -> tuple[Floats, int]:
    voice = f"{accent}+{random.choice(ESPEAK_VARIANTS)}"
    manner = ["-s", str(random.integers(110, 200)), "-p", str(random.integers(25, 70))]
    return _run(["espeak-ng", "-v", voice, *manner, _sentence(words, random), "-w"])


def _flite(voice: str, words: Sequence[str], random: np.random.Generator) -> tuple[Floats, int]:
    pace = f"duration_stretch={random.uniform(0.85, 1.5):.2f}"
    return _run(["flite", "-voice", voice, "--setf", pace, "-t", _sentence(words, random), "-o"])


def _piper(name: str) -> Voice:
    locale, speaker, quality = name.split("-")
    path = f"en/{locale}/{speaker}/{quality}/{name}.onnx"
    fetch = partial(hf_hub_download, "rhasspy/piper-voices")
    config = json.loads(Path(fetch(f"{path}.json")).read_bytes())
    session = open_session(Path(fetch(path)).read_bytes())
    symbols = config["phoneme_id_map"]

    def speak(words: Sequence[str], random: np.random.Generator) -> tuple[Floats, int]:
        spoken = _sentence([random.choice(WORDS[word].split()[1:]) for word in words], random)
        ids = [number for symbol in f"^_{'_'.join(spoken)}_$" for number in symbols[symbol]]
        noise, pace = random.uniform(0.5, 1.0), random.uniform(0.9, 1.5)
        inputs = {
            "input": np.array([ids]),
            "input_lengths": np.array([len(ids)]),
            "scales": np.array([noise, pace, 0.8], np.float32),
        }
        return session.run(None, inputs)[0].ravel(), config["audio"]["sample_rate"]

    return speak


def _voices() -> Iterator[tuple[str, Voice, int]]:
    for accent in ESPEAK_ACCENTS:
        yield f"espeak-{accent}", partial(_espeak, accent), ESPEAK_PHRASES
    for name in FLITE_VOICES:
        yield f"flite-{name}", partial(_flite, name), FLITE_PHRASES
    for name, phrases in PIPER_PHRASES.items():
        yield f"piper-{name}", _piper(name), phrases


def synthesize(folder: Path, seed: int = 0) -> None:
    random = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    tables: dict[str, list[str]] = {"wav.scp": [], "utt2spk": [], "text": []}
    for speaker, voice, phrases in _voices():
        for number in range(phrases):
            words = random.choice(list(WORDS), random.choice([1, 1, 2, 3, 5])).tolist()
            samples, rate_hz = voice(words, random)
            # Played faster or slower, one voice stands for longer and shorter vocal tracts.
            samples = soxr.resample(samples, rate_hz * random.uniform(0.88, 1.12), RATE_HZ)
            name = f"{speaker}-{number:03d}"
            pcm = (samples / np.abs(samples).max() * 16_000).astype(np.int16)
            wavfile.write(folder / f"{name}.wav", RATE_HZ, pcm)
            text = " ".join(WORDS[word].split()[0] for word in words)
            for table, value in (("wav.scp", f"{name}.wav"), ("utt2spk", speaker), ("text", text)):
                tables[table].append(f"{name} {value}\n")
    for table, lines in tables.items():
        (folder / table).write_text("".join(sorted(lines)), encoding="utf-8")


if __name__ == "__main__":
    synthesize(Path(sys.argv[1]))
