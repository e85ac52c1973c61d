"""Ways to change a recording: through FFmpeg's codecs and filters, or on its short-time spectra."""

import io
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import av
import av.filter
import numpy as np
from numpy.typing import NDArray
from scipy import signal

from voxgate_models.arrays import RATE_HZ, Floats
from voxgate_models.channel import rms

type Effect = Callable[[Floats], Floats]
type Spectra = NDArray[Any]  # complex, [bins, frames]

LEVEL = 0.05


def at_usual_level(samples: Floats) -> Floats:
    return samples * LEVEL / (rms(samples) + 1e-30)


def _frame(samples: Floats) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(samples[None].astype("f4"), "flt", "mono")
    frame.sample_rate = RATE_HZ
    return frame


def through_codec(samples: Floats, name: str, container: str, rate_hz: int, bits: int) -> Floats:
    """Encoded at that many `bits` a second, and decoded again."""
    coded = io.BytesIO()
    with av.open(coded, "w", container) as file:
        options = {"b": str(bits), "compression_level": "5"}
        stream = file.add_stream(name, rate_hz, options, layout="mono")
        assert isinstance(stream, av.AudioStream)
        file.mux([*stream.encode(_frame(samples)), *stream.encode(None)])
    coded.seek(0)
    resample = av.AudioResampler("flt", "mono", RATE_HZ).resample
    with av.open(coded, "r", container) as file:
        frames = [each for frame in file.decode(audio=0) for each in resample(frame)]
    return np.concatenate([each.to_ndarray()[0] for each in frames])


def through_filter(samples: Floats, name: str, options: str) -> Floats:
    """One of FFmpeg's audio filters."""
    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=RATE_HZ, format="flt", layout="mono")
    graph.link_nodes(
        source, graph.add(name, options), graph.add("aformat", "flt"), graph.add("abuffersink")
    )
    graph.configure()
    graph.push(_frame(samples))
    graph.push(None)
    pieces = []
    with suppress(EOFError):
        while True:
            pieces.append(graph.pull().to_ndarray()[0])
    return np.concatenate(pieces)


def on_spectra(size: int, change: Callable[[Floats, Spectra], Spectra]) -> Effect:
    """`change` takes the samples and their spectra, and gives new spectra."""

    def changed(samples: Floats) -> Floats:
        spectra = change(samples, signal.stft(samples, nperseg=size)[2])
        rebuilt: Floats = signal.istft(spectra, nperseg=size)[1]
        return rebuilt

    return changed
