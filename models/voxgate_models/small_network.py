"""Our own small speaker network. It ships in the pack, having learned from the large one."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxgate_models.archive import fingerprint
from voxgate_models.arrays import Arrays, Floats

LEAST_VARIANCE = 1e-4


@dataclass(frozen=True)
class Layer:
    """A convolution and a ReLU. Pairs are (frames, bands)."""

    channels: int
    kernel: tuple[int, int]
    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    padding: tuple[int, int] = (0, 0)
    residual: bool = False


LAYERS = (
    Layer(16, (3, 3), stride=(2, 1), padding=(1, 1)),
    Layer(16, (3, 3), stride=(1, 2), padding=(1, 1)),
    Layer(32, (3, 3), stride=(1, 2), padding=(1, 1)),
    Layer(32, (3, 3), padding=(1, 1), residual=True),
    Layer(256, (1, 20)),  # all the bands that are left
    *(Layer(256, (3, 1), dilation=(n, 1), padding=(n, 0), residual=True) for n in (1, 2, 3)),
    Layer(512, (1, 1)),
)


def _convolved(planes: Floats, layer: Layer, weights: Floats) -> Floats:
    """[frames, bands, channels] in and out."""
    (frames, bands, channels), (ahead, above) = planes.shape, layer.padding
    padded = np.zeros((frames + 2 * ahead, bands + 2 * above, channels), np.float32)
    padded[ahead : ahead + frames, above : above + bands] = planes
    spans = [(size - 1) * gap + 1 for size, gap in zip(layer.kernel, layer.dilation, strict=True)]
    windows = sliding_window_view(padded, (*spans, channels))
    taps = windows[:: layer.stride[0], :: layer.stride[1], 0, :: layer.dilation[0]]
    convolved: Floats = taps.reshape(-1, len(weights)) @ weights
    return convolved.reshape(*taps.shape[:2], -1)


class SmallNetwork:
    """`arrays` has `weights<n>` [inputs, outputs] and `bias<n>` for each layer and the output."""

    def __init__(self, arrays: Arrays) -> None:
        self.extractor = f"small-{fingerprint(arrays)}"
        *self._layers, self._output = (
            (arrays[f"weights{n}"].astype(np.float32), arrays[f"bias{n}"])
            for n in range(len(LAYERS) + 1)
        )
        self.size = len(self._output[1])

    def frames(self, centred: Floats) -> Floats:
        """The last convolution's output, at half the frame rate."""
        planes = centred[..., None]
        for layer, (weights, bias) in zip(LAYERS, self._layers, strict=True):
            made = _convolved(planes, layer, weights)
            made += bias
            np.maximum(made, 0, out=made)
            planes = made + planes if layer.residual else made
        return planes[:, 0]

    def output(self, pooled: Floats) -> Floats:
        weights, bias = self._output
        outputs: Floats = pooled @ weights + bias
        return outputs

    def embed(self, banks: Floats) -> Floats:
        frames = self.frames(banks - banks.mean(axis=0))
        deviations = np.sqrt(np.maximum(frames.var(axis=0), LEAST_VARIANCE))
        return self.output(np.concatenate([frames.mean(axis=0), deviations]))
