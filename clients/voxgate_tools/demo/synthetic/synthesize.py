"""Regenerate the clips in this folder: `pip install piper-tts`, then run this file."""

import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reads it on import

import av
import numpy as np
import onnxruntime
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

from voxgate_tools.audio import Samples
from voxgate_tools.demo.voices import ADA, BEN, CLEO, DIGIT_SLOT_SECONDS, DIGIT_TAKES, RATE_HZ

PIPER_VOICES = {
    CLEO: "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    BEN: "en/en_US/john/medium/en_US-john-medium.onnx",
    ADA: "en/en_GB/cori/high/en_GB-cori-high.onnx",
}
ENROLLMENT_TEXTS = (
    "The harbour was quiet when the first ferry came in. Gulls circled above the fish market,"
    " and a baker carried warm loaves across the square. By eight o'clock every shop along the"
    " water had opened its shutters.",
    "My usual journey to work takes about half an hour. I walk through the orchard, cross the old"
    " railway bridge, and catch a yellow bus outside the library. On rainy Thursdays I choose to"
    " stay at home and enjoy a good book.",
)
TEST_TEXT = (
    "Good morning, it's me again. I left my jacket in the workshop yesterday evening,"
    " so please open the front door and let me come inside."
)
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
# Real recordings have a noise floor, and never the digital silence that padding would leave.
NOISE_FLOOR = 3e-4


def speak(piper: PiperVoice, text: str) -> Samples:
    pause = np.zeros(RATE_HZ // 5, np.float32)
    pieces = []
    for sentence in piper.synthesize(text, SynthesisConfig(volume=0.5)):
        pieces += [soxr.resample(sentence.audio_float_array, sentence.sample_rate, RATE_HZ), pause]
    return np.concatenate(pieces)


def digit_slot(piper: PiperVoice, word: str) -> Samples:
    slot = round(DIGIT_SLOT_SECONDS * RATE_HZ)
    # Given one word, Piper now and then mumbles on; such a take is drawn again.
    while len(samples := speak(piper, f"{word}.")) > slot:
        pass
    return np.pad(samples, (0, slot - len(samples)))


def write_opus(path: Path, samples: Samples, rng: np.random.Generator) -> None:
    noisy = (samples + rng.normal(0, NOISE_FLOOR, len(samples))).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(noisy[None], format="flt", layout="mono")
    frame.rate, frame.pts = RATE_HZ, 0
    with av.open(path, "w") as container:
        container.metadata["comment"] = "Synthetic speech, made with Piper"
        track = container.add_stream("libopus", rate=RATE_HZ, layout="mono", bit_rate=24_000)
        container.mux([*track.encode(frame), *track.encode(None)])


def main() -> None:
    onnxruntime.set_seed(0)
    rng = np.random.default_rng(0)
    for voice, file in PIPER_VOICES.items():
        model, config = (hf_hub_download("rhasspy/piper-voices", f) for f in (file, f"{file}.json"))
        piper = PiperVoice.load(model, config)
        for path, text in zip(voice.enrollment_files, ENROLLMENT_TEXTS, strict=True):
            write_opus(path, speak(piper, text), rng)
        write_opus(voice.test_file, speak(piper, TEST_TEXT), rng)
        slots = [digit_slot(piper, word) for word in DIGITS * DIGIT_TAKES]
        write_opus(voice.digits_file, np.concatenate(slots), rng)


if __name__ == "__main__":
    main()
