"""Score selection: keep the frames that a model likes best, and average only those."""

from typing import Literal

import numpy as np

from voxgate_models.arrays import Floats, Mask

type Selection = Literal["none", "mean", "quantile"]


def selected(scores: Floats, selection: Selection, level: float = 0) -> Mask:
    """Which of `scores` [models, frames] count, judged against the whole buffer (section 4.1).

    `mean` keeps those above the model's mean plus `level` standard deviations, `quantile` those
    above its `level` quantile. Where nothing is above the threshold, the best frames count.
    """
    if selection == "none":
        return np.ones(scores.shape, bool)
    if selection == "quantile":
        threshold = np.quantile(scores, level, axis=1, keepdims=True)
    else:
        threshold = scores.mean(axis=1, keepdims=True)
        if level:
            threshold += level * scores.std(axis=1, keepdims=True)
    above: Mask = scores > threshold
    empty = ~above.any(axis=1)
    if empty.any():
        above[empty] = scores[empty] == scores[empty].max(axis=1, keepdims=True)
    return above


def selected_mean(scores: Floats, selection: Selection, level: float = 0) -> Floats:
    """Equation 1 over the selected frames: [models, frames] to [models]."""
    kept = selected(scores, selection, level)
    means: Floats = (scores * kept).sum(axis=1) / kept.sum(axis=1)
    return means
