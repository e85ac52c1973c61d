"""Finding the sites at which strangers sound most alike, even after compensation.

A false-accept rate that held only on average over sites would fail at these every day.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from heapq import nlargest
from operator import itemgetter

import numpy as np

from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_models.embedding import EmbeddingScorer
from voxgate_models.scorer import stack
from voxgate_tools.training.material import Material
from voxgate_tools.training.scenes import Scene, glimpse, play_hard_scene
from voxgate_tools.training.sites import FAMILIES, Site

_HARD_SHARE = 0.04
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
    """Full scenes at the worst of that many new `sites`, family by family."""
    # All from one corpus, or the search would find corpora instead of sites.
    corpus = Counter(voice.corpus for voice in material.voices).most_common(1)[0][0]
    material = replace(material, voices=[each for each in material.voices if each.corpus == corpus])
    families: dict[int, list[tuple[float, Site]]] = defaultdict(list)
    for done in range(1, sites + 1):
        scene, site = glimpse(front_end, material, rng)
        if len(scene.tests) >= _FEWEST_VOICES:
            families[FAMILIES[site.kind]].append((_strangers_likeness(scorer, scene), site))
        report(done, sites)
    return [
        play_hard_scene(front_end, material, corpus, site, rng)
        for found in families.values()
        for _, site in nlargest(math.ceil(_HARD_SHARE * len(found)), found, key=itemgetter(0))
    ]
