"""Whether an enrollment is all one voice, asked of the same scores that verify."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from voxgate_models.arrays import FRAMES_PER_SECOND, Floats

_PIECE_FRAMES = 2 * FRAMES_PER_SECOND
_MOST_PIECES = 12


def _pieces(clips: Sequence[Floats]) -> list[Floats]:
    """Stretches of about 2 s. Clips part them where they can, since speakers change there."""
    pieces: list[Floats] = []
    for clip in clips:
        if pieces and len(pieces[-1]) < _PIECE_FRAMES / 2:
            clip = np.concatenate([pieces.pop(), clip])
        pieces += np.array_split(clip, max(1, len(clip) // _PIECE_FRAMES))
    pieces = [piece for piece in pieces if len(piece) >= _PIECE_FRAMES / 2]
    spread = np.linspace(0, len(pieces) - 1, min(len(pieces), _MOST_PIECES))
    return [pieces[round(index)] for index in spread]


@dataclass(frozen=True, eq=False)
class Split:
    """The two parts of some speech that are least alike."""

    smaller: Floats
    larger: Floats
    likeness: float  # the mean log-likelihood ratio between their pieces


def weakest_split(
    clips: Sequence[Floats], ratios: Callable[[Sequence[Floats]], Floats]
) -> Split | None:
    """`ratios` scores each of some pieces against each as an enrollment, [pieces, pieces]."""
    pieces = _pieces(clips)
    if len(pieces) < 2:
        return None
    likeness = ratios(pieces)
    likeness = (likeness + likeness.T) / 2
    np.fill_diagonal(likeness, -np.inf)
    np.fill_diagonal(likeness, likeness.max(axis=1))
    centering = np.eye(len(pieces)) - 1 / len(pieces)
    order = np.argsort(np.linalg.eigh(centering @ likeness @ centering)[1][:, -1])
    likeness = likeness[order][:, order]
    across, cut = min((float(likeness[:at, at:].mean()), at) for at in range(1, len(pieces)))
    parts = (np.concatenate([pieces[i] for i in group]) for group in (order[:cut], order[cut:]))
    smaller, larger = sorted(parts, key=len)
    return Split(smaller, larger, across)
