"""How the frames of neutral and of emotional speech score, against the own model and others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from voxgate_daemon.engine.export_file import Export
from voxgate_models.arrays import RATE_HZ, STEP_SAMPLES, Floats, Ints, Mask
from voxgate_models.selection import selected
from voxgate_models.voiceprint import Voiceprint
from voxgate_tools.evaluation.emotion_ratios import NEUTRAL
from voxgate_tools.evaluation.protocol import Test
from voxgate_tools.evaluation.recordings import Recordings
from voxgate_tools.evaluation.system import System

# The paper's histogram has bins of 0.5. Log-likelihoods outside these land in no bin.
BIN_EDGES = np.arange(-150, 50.1, 0.5)
OWN, OTHERS = 0, 1
CALM, EMOTIONAL = 0, 1


@dataclass(frozen=True)
class FrameTally:
    """Of one test. Each array starts with the axes [OWN or OTHERS, CALM or EMOTIONAL]."""

    frames: Ints
    score_sum: Floats
    kept: Ints
    histogram: Ints


def tally_batch(
    system: System,
    exports: Sequence[bytes],
    tests: Sequence[tuple[Test, Mask]],
    advance: Callable[[], None],
) -> list[FrameTally]:
    """Each test comes with a mask that marks its own speaker among the exported voiceprints."""
    voiceprints = [Voiceprint.from_bytes(Export.from_bytes(each).voiceprint) for each in exports]
    recordings = Recordings()
    tallies = []
    with threadpool_limits(1):
        for test, own in tests:
            attempt = system.verifier.trials(voiceprints, RATE_HZ)
            attempt.feed(test.speech.render(recordings))
            attempt.finish()
            frames, scores = attempt.frame_scores()
            kept = selected(scores.T, system.preset.selection, system.preset.selection_level)
            tallies.append(tally(scores.T, kept, own, _is_emotional(test, frames, recordings)))
            advance()
    return tallies


def tally(scores: Floats, kept: Mask, own: Mask, emotional: Mask) -> FrameTally:
    """From `scores` and `kept` [models, frames], `own` [models] and `emotional` [frames]."""
    cells = [
        [np.ix_(models, frames) for frames in (~emotional, emotional)] for models in (own, ~own)
    ]
    return FrameTally(
        np.array([[scores[cell].size for cell in row] for row in cells]),
        np.array([[scores[cell].sum(dtype=float) for cell in row] for row in cells]),
        np.array([[kept[cell].sum() for cell in row] for row in cells]),
        np.array([[np.histogram(scores[cell], BIN_EDGES)[0] for cell in row] for row in cells]),
    )


def _is_emotional(test: Test, frames: Ints, recordings: Recordings) -> Mask:
    """Whether the middle of each 20 ms frame lies in a piece of an emotional utterance."""
    pieces = test.speech.pieces
    ends = np.cumsum([len(piece.render(recordings)) for piece in pieces])
    emotional = np.array([piece.utterance.emotion != NEUTRAL for piece in pieces])
    return emotional[np.searchsorted(ends[:-1], (frames + 1) * STEP_SAMPLES, "right")]
