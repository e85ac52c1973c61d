"""Teaching the small network's layers to hear a second voice. It needs PyTorch."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn
from torch.nn.functional import avg_pool1d, binary_cross_entropy_with_logits

from voxgate_models.arrays import Arrays, Floats
from voxgate_models.second_voice import BLOCK_FRAMES
from voxgate_models.small_network import LAYERS
from voxgate_tools.training.company import Recording
from voxgate_tools.training.distillation import (
    convolution,
    exported,
    fastest_precision,
    frames_through,
    schedule,
)

CROP_FRAMES = 320
_BATCH = 16
_VOICE_SIZE = 48
_ODDS_BLOCKS, _VOICE_BLOCKS = 8, 3  # each is judged on its mean over so many
_LEARNING_RATE = 1e-3
_WEIGHT_DECAY = 0.05
# A voice this far behind the speaker counts in full, and from there less and less.
_LOUD_DB, _FAINT_DB = 8, 18


class Student(nn.Module):
    def __init__(self, small_network: Arrays) -> None:
        super().__init__()
        inputs = [1, *(layer.channels for layer in LAYERS)]
        convolutions = list(map(convolution, inputs, LAYERS, strict=False))
        for n, each in enumerate(convolutions):
            weights = torch.tensor(small_network[f"weights{n}"], dtype=torch.float32)
            each.weight.data = weights.reshape(each.weight.shape[::-1]).permute(3, 2, 1, 0)
            each.bias = nn.Parameter(torch.tensor(small_network[f"bias{n}"]))
        self.convolutions = nn.ModuleList(convolutions)
        self.output = nn.Linear(inputs[-1], 1 + _VOICE_SIZE)
        self.same_odds = nn.Parameter(torch.tensor(3.0))  # of two vectors that are equal

    def forward(self, centred: torch.Tensor) -> torch.Tensor:
        """[batch, outputs, blocks]."""
        blocks = frames_through(self.convolutions, centred).unflatten(1, (-1, BLOCK_FRAMES // 2))
        outputs: torch.Tensor = self.output(blocks.mean(2)).float().mT
        return outputs

    def loss(self, outputs: torch.Tensor, turns: torch.Tensor, db: torch.Tensor) -> torch.Tensor:
        behind = ((_FAINT_DB - db) / (_FAINT_DB - _LOUD_DB)).clamp(0, 1)
        odds = avg_pool1d(outputs[:, 0], _ODDS_BLOCKS, _ODDS_BLOCKS // 2)
        hearing = binary_cross_entropy_with_logits(odds, behind[:, None].expand_as(odds))

        voices = avg_pool1d(outputs[:, 1:], _VOICE_BLOCKS, 1)
        others = avg_pool1d(turns, _VOICE_BLOCKS * BLOCK_FRAMES, BLOCK_FRAMES)
        first, second = torch.triu_indices(voices.shape[2], voices.shape[2], _VOICE_BLOCKS)
        distances = (voices[..., first] - voices[..., second]).square().sum(1)
        unlike = (others[:, first] - others[:, second]).abs()
        # Whose a moment is, with a talker behind, is not known.
        weights = (1 - behind[:, None]) * (1 + 2 * unlike)
        parting = binary_cross_entropy_with_logits(distances - self.same_odds, unlike, weights)
        return hearing + parting


def teach(
    small_network: Arrays,
    recordings: Sequence[Recording],
    steps: int,
    rng: np.random.Generator,
    report: Callable[[int, int], None],
) -> Arrays:
    """Arrays for `SecondVoiceFinder`."""
    torch.manual_seed(rng.integers(2**31).item())
    student = Student(small_network)
    nn.utils.convert_conv2d_weight_memory_format(student, torch.channels_last)
    optimizer = torch.optim.AdamW(student.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)

    def crop(recording: Recording) -> tuple[Floats, Floats, float]:
        start = rng.integers(len(recording.banks) - CROP_FRAMES + 1)
        kept = slice(start, start + CROP_FRAMES)
        centred = recording.banks[kept] - recording.banks.mean(axis=0, dtype=np.float32)
        return centred, recording.turns[kept], recording.behind_db

    for step in range(steps):
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * schedule(step / steps)
        crops = (crop(recordings[i]) for i in rng.integers(len(recordings), size=_BATCH).tolist())
        banks, turns, db = (torch.tensor(np.array(e, "f4")) for e in zip(*crops, strict=True))
        with fastest_precision():
            outputs = student(banks)
        optimizer.zero_grad()
        loss = student.loss(outputs, turns, db)
        loss.backward()
        nn.utils.clip_grad_norm_(student.parameters(), 1)
        optimizer.step()
        report(step + 1, steps)
    return exported(student.convolutions, student.output.weight.T, student.output.bias)
