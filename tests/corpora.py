"""Small corpora and protocols on disk, for the evaluation tests."""

import numpy as np
from scipy.io import wavfile


def write_wav(path, samples, rate=16000):
    path.parent.mkdir(parents=True, exist_ok=True)
    wavfile.write(path, rate, np.asarray(samples, np.float32))
    return path


def hiss(seconds, seed=0, level=0.1):
    return np.random.default_rng(seed).normal(0, level, round(seconds * 16000)).astype(np.float32)


def write_tables(folder, **tables):
    """`wav_scp` stands for wav.scp."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in tables.items():
        (folder / name.replace("_", ".")).write_text(text, encoding="utf-8")
    return folder
