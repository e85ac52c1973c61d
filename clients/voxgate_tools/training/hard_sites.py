"""Finding the sites at which strangers sound most alike, even after compensation.

A false-accept rate that held only on average over sites would fail at these every day.
"""

import math
from collections.abc import Callable

import numpy as np

from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_models.embedding import EmbeddingScorer
from voxgate_models.scorer import stack
from voxgate_tools.training.material import Material
from voxgate_tools.training.scenes import Scene, glimpse, play_hard_scene

_HARD_SHARE = 0.1
_FEWEST_VOICES = 6


def _strangers_likeness(scorer: EmbeddingScorer, scene: Scene) -> float:
    voices = scorer.backend.side(stack([scorer.enroll(each.banks) for each in scene.tests])).voice
    return float((voices @ voices.T)[np.triu_indices(len(voices), 1)].mean())


def hard_scenes(
    front_end: FrontEnd,
    scorer: EmbeddingScorer,
    material: Material,
    sites: int,
    rng: np.random.Generator,
    report: Callable[[int, int], None],
) -> list[Scene]:
    """Full scenes at the worst tenth of that many new `sites`."""
    found = []
    for done in range(1, sites + 1):
        scene, site = glimpse(front_end, material, rng)
        if len(scene.tests) >= _FEWEST_VOICES:
            found.append((_strangers_likeness(scorer, scene), scene.corpus, site))
        report(done, sites)
    found.sort(key=lambda each: -each[0])
    hardest = found[: math.ceil(_HARD_SHARE * sites)]
    return [play_hard_scene(front_end, material, corpus, site, rng) for _, corpus, site in hardest]
