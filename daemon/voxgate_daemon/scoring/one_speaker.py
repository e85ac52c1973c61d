"""Whether an enrollment is all one voice, asked of the same scores that verify."""

from collections.abc import Callable, Sequence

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


def weakest_likeness(
    clips: Sequence[Floats], ratios: Callable[[Sequence[Floats]], Floats]
) -> float:
    """The mean log-likelihood ratio across the two most different parts of the speech.

    `ratios` scores each of some pieces against each as an enrollment, [pieces, pieces].
    """
    pieces = _pieces(clips)
    if len(pieces) < 2:
        return np.inf
    likeness = ratios(pieces)
    likeness = (likeness + likeness.T) / 2
    np.fill_diagonal(likeness, -np.inf)
    np.fill_diagonal(likeness, likeness.max(axis=1))
    centering = np.eye(len(pieces)) - 1 / len(pieces)
    order = np.argsort(np.linalg.eigh(centering @ likeness @ centering)[1][:, -1])
    likeness = likeness[order][:, order]
    return min(float(likeness[:cut, cut:].mean()) for cut in range(1, len(pieces)))
