"""A mixture's verdict at little cost: which way each side pulls the background model's means.

The networks never see a recording's average spectrum, and weigh its sounds all together. This
compares the two sides sound by sound.
"""

from dataclasses import dataclass

import numpy as np

from voxgate_models import gmm
from voxgate_models.archive import fingerprint
from voxgate_models.arrays import Arrays, Floats, Ints, unit
from voxgate_models.backend import group_means
from voxgate_models.calibration import Evidence
from voxgate_models.scorer import SidedTally
from voxgate_models.views import VIEWS

SUPERVECTORS = {f"{view}-supervector": view for view in VIEWS}

_FRAME_STRIDE = 2
_RELEVANCE = 4.0
_SITE_DIRECTIONS = 40
_DECOYS = 8


@dataclass(frozen=True, eq=False)
class Side:
    """Recordings on one side of a comparison, each a row."""

    pull: Floats
    site: Floats  # the pull along the directions in which one speaker varies
    voice_length: Floats  # of the rest of the pull


def _pulls(parts: Arrays) -> Floats:
    """Scaled so that chance moves every component alike, however few its frames."""
    pulls = parts["shifts"] * np.sqrt(parts["counts"] + _RELEVANCE)[..., None]
    return unit(pulls.reshape(len(pulls), -1))


def fit_references(recordings: Arrays, speakers: Ints, rng: np.random.Generator) -> Arrays:
    """From recordings of the same speakers at many sites."""
    from sklearn.utils.extmath import randomized_svd

    pulls = _pulls(recordings)
    within = (pulls - group_means(pulls, speakers)).astype(np.float32)
    axes = randomized_svd(within, _SITE_DIRECTIONS, n_iter=2, random_state=0)[2]
    # Each decoy blends a few recordings, so that it is nobody's.
    blends = rng.integers(len(pulls), size=(_DECOYS, 3))
    return {
        "mean": pulls.mean(axis=0),
        "site directions": axes.astype(np.float16),
        **{f"decoy {n}": rows[blends].mean(axis=1) for n, rows in recordings.items()},
    }


class SupervectorScorer:
    def __init__(self, name: str, background: Arrays, references: Arrays) -> None:
        self.name = name
        self.extractor = fingerprint(background)
        self._features = VIEWS[SUPERVECTORS[name]].features
        mixture = gmm.Mixture.from_arrays(background)
        self._coefficients, self._means = mixture.coefficients(), mixture.means
        self._scales = mixture.variances**-0.5
        self._references = {name: rows.astype(np.float32) for name, rows in references.items()}

    def enroll(self, banks: Floats, earlier: Arrays | None = None) -> Arrays:
        part = self._describe(banks, earlier)
        return {**part, "shifts": part["shifts"].astype(np.float16)}

    def _describe(self, banks: Floats, earlier: Arrays | None = None) -> Arrays:
        """Each component's frames, and how many deviations MAP adaptation moves its mean."""
        frames = self._features(banks, _FRAME_STRIDE)
        shares = gmm.posteriors(self._coefficients, frames)
        counts = shares.sum(axis=1)
        offsets = (shares @ frames - counts[:, None] * self._means) * self._scales
        if earlier is not None:
            counts = counts + earlier["counts"]
            offsets += earlier["shifts"] * (earlier["counts"] + _RELEVANCE)[:, None]
        return {"counts": counts, "shifts": offsets / (counts + _RELEVANCE)[:, None]}

    def tally(self) -> SidedTally[Side]:
        return SidedTally(self._describe, self._side, _compare)

    def decoy(self, rng: np.random.Generator) -> Arrays:
        blend = rng.dirichlet(np.ones(_DECOYS)).astype(np.float32)
        return {
            name: np.tensordot(blend, self._references[f"decoy {name}"], 1)
            for name in ("counts", "shifts")
        }

    def _side(self, parts: Arrays) -> Side:
        pull = _pulls(parts) - self._references["mean"]
        site = pull @ self._references["site directions"].T
        voice_length = np.sqrt(np.vecdot(pull, pull) - np.vecdot(site, site))
        return Side(pull, site, voice_length)


def _compare(test: Side, enrolled: Side) -> Evidence:
    """A shared site is a condition as well as a score, since strangers can have it too."""
    voice = enrolled.pull @ test.pull[0] - enrolled.site @ test.site[0]
    voice /= enrolled.voice_length * test.voice_length
    site = unit(enrolled.site) @ unit(test.site[0])
    return Evidence(np.array([voice, site]).T, site[:, None])
