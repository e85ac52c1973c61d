"""Teaching the small network to give the large one's answers. It needs PyTorch."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from voxgate_models.arrays import Arrays, Floats, unit
from voxgate_models.small_network import LAYERS, LEAST_VARIANCE, Layer
from voxgate_tools.training.lessons import LEAST_FRAMES, Lesson

_BATCH = 32
_CROP_FRAMES = (LEAST_FRAMES, LEAST_FRAMES, 160, 200)
_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.1
_MASKED_BANDS = 8
# Besides matching the answer, it is to rank other voices as the answer does.
_RIVALS = 1024
_SHARPNESS = 15
_RANKING_WEIGHT = 0.15


def convolution(inputs: int, layer: Layer) -> nn.Conv2d:
    """On [bands, frames], since PyTorch is several times faster with the long axis last."""
    pairs = layer.kernel, layer.stride, layer.padding, layer.dilation
    kernel, stride, padding, dilation = ((bands, frames) for frames, bands in pairs)
    return nn.Conv2d(inputs, layer.channels, kernel, stride, padding, dilation, bias=False)


def frames_through(modules: Iterable[nn.Module], centred: torch.Tensor) -> torch.Tensor:
    """`SmallNetwork.frames` for a batch, with a module for each layer."""
    planes = centred.mT[:, None].contiguous(memory_format=torch.channels_last)
    for layer, module in zip(LAYERS, modules, strict=True):
        made = module(planes).relu_()
        planes = made + planes if layer.residual else made
    return planes.permute(0, 2, 3, 1).flatten(1, 2)


@torch.no_grad()
def exported(convolutions: Iterable[Any], weights: torch.Tensor, bias: torch.Tensor) -> Arrays:
    """Those layers and an output's `weights` and `bias`, for `SmallNetwork`."""
    layers = [(each.weight.permute(3, 2, 1, 0).flatten(0, 2), each.bias) for each in convolutions]
    arrays = {}
    for n, layer in enumerate([*layers, (weights, bias)]):
        arrays[f"weights{n}"] = layer[0].half().contiguous().numpy()
        arrays[f"bias{n}"] = layer[1].detach().numpy()
    return arrays


def fastest_precision() -> torch.autocast:
    """bfloat16 where the processor has it. Emulated, it is many times slower than float32."""
    capabilities = torch.cpu.get_capabilities()
    native = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.autocast("cpu", torch.bfloat16, enabled=native)


def schedule(share: float) -> float:
    """The learning rate, that far through the steps: it climbs, holds, and falls to nothing."""
    return min(50 * share, 1, 1.3 * (1 - share))


class Student(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        inputs = [1, *(layer.channels for layer in LAYERS)]
        self.convolutions = nn.ModuleList(map(convolution, inputs, LAYERS, strict=False))
        self.norms = nn.ModuleList(nn.BatchNorm2d(layer.channels) for layer in LAYERS)
        self.pooled_norm = nn.BatchNorm1d(2 * inputs[-1], affine=False)
        self.output = nn.Linear(2 * inputs[-1], size)

    def forward(self, banks: torch.Tensor) -> torch.Tensor:
        layers = map(nn.Sequential, self.convolutions, self.norms, strict=True)
        frames = frames_through(layers, banks - banks.mean(1, keepdim=True)).float()
        means = frames.mean(1)
        deviations = (frames.square().mean(1) - means.square()).clamp(min=LEAST_VARIANCE).sqrt()
        embeddings: torch.Tensor = self.output(self.pooled_norm(torch.cat([means, deviations], 1)))
        return embeddings

    @torch.no_grad()
    def to_arrays(self) -> Arrays:
        """With the norms folded in."""
        self.eval()
        modules: Any = self  # PyTorch's types lose track of what a module holds
        fused = map(fuse_conv_bn_eval, modules.convolutions, modules.norms, strict=True)
        norm = modules.pooled_norm
        weights = (self.output.weight / (norm.running_var + norm.eps).sqrt()).T
        return exported(fused, weights, self.output.bias - norm.running_mean @ weights)


def _crop(banks: Floats, frames: int, rng: np.random.Generator) -> Floats:
    start = rng.integers(len(banks) - frames + 1)
    crop = banks[start : start + frames].astype(np.float32)
    lowest = rng.integers(crop.shape[1])
    crop[:, lowest : lowest + rng.integers(_MASKED_BANDS)] = 0
    return crop


def _loss(guesses: torch.Tensor, answers: torch.Tensor, rivals: torch.Tensor) -> torch.Tensor:
    guesses, rivals = nn.functional.normalize(guesses), _SHARPNESS * torch.cat([answers, rivals]).T
    ranking = nn.functional.cross_entropy(guesses @ rivals, (answers @ rivals).softmax(1))
    return _RANKING_WEIGHT * ranking - (guesses * answers).sum(1).mean()


def distill(
    lessons: Sequence[Lesson],
    steps: int,
    rng: np.random.Generator,
    report: Callable[[int, int], None],
) -> Student:
    torch.manual_seed(rng.integers(2**31).item())
    embeddings = unit(np.array([lesson.answer for lesson in lessons]))
    answers = torch.from_numpy(unit(embeddings - embeddings.mean(axis=0)))
    lengths = np.array([len(lesson.banks) for lesson in lessons])
    student = Student(answers.shape[1])
    nn.utils.convert_conv2d_weight_memory_format(student, torch.channels_last)
    optimizer = torch.optim.AdamW(student.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * schedule(step / steps)
        frames = int(min(rng.choice(_CROP_FRAMES), lengths.max()))
        chosen = rng.choice(np.flatnonzero(lengths >= frames), _BATCH).tolist()
        banks = torch.from_numpy(np.array([_crop(lessons[i].banks, frames, rng) for i in chosen]))
        with fastest_precision():
            guesses = student(banks)
        optimizer.zero_grad()
        rivals = answers[rng.integers(len(answers), size=_RIVALS).tolist()]
        _loss(guesses.float(), answers[chosen], rivals).backward()
        optimizer.step()
        report(step + 1, steps)
    return student
