"""The `lite` scorer: a background model, MAP-adapted to each speaker, with selection and T-norm.

A model adapted to an enrollment learns its microphone and room along with its voice, and then
likes everyone who speaks there. So the background is first moved to the enrollment's site, along
the few directions in which sites differ, and a frame's score is the speaker's model against that.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxgate_models import gmm
from voxgate_models.archive import fingerprint
from voxgate_models.arrays import Arrays, Floats, Ints
from voxgate_models.backend import group_means
from voxgate_models.calibration import Evidence
from voxgate_models.frame_scores import FrameScores
from voxgate_models.frames import cepstra
from voxgate_models.selection import Selection, selected_mean
from voxgate_models.tnorm import tnorm

COMPONENTS = 64
RELEVANCE = 12.0
SITE_DIRECTIONS = 20
# A component's frames say no more about the site than this many would: they share one voice.
_SITE_FRAMES = 10.0
_DEPTH_NATS = 7.0
_FRAME_STRIDE = 2  # overlapping frames say the same thing


@dataclass(frozen=True)
class Band:
    """A stretch of the 80 Kaldi bands, and which of its cepstra to keep."""

    bands: tuple[int, int]
    cepstra: tuple[int, int]

    def features(self, banks: Floats) -> Floats:
        """Valleys are filled to a fixed depth under each frame's peak, as noise would fill them."""
        low, high = self.bands
        peak = banks[:, 10:55].max(axis=1, keepdims=True)
        filled = np.log(
            np.exp(np.minimum(banks[:, low:high] - peak, 60)) + np.exp(-_DEPTH_NATS).item()
        )
        return cepstra(filled, *self.cepstra)


# The lowest cepstra are mostly the microphone. The narrow band is what a telephone leaves.
BANDS = {"wide-gmm": Band((0, 76), (3, 56)), "narrow-gmm": Band((5, 56), (2, 36))}


def statistics(band: Band, background: gmm.Mixture, banks: Floats) -> Arrays:
    """All that MAP adaptation needs of some speech."""
    frames = band.features(banks)
    shares = gmm.posteriors(background.coefficients(), frames)
    return {"counts": shares.sum(axis=1), "sums": shares @ frames}


def fit_site_directions(background: gmm.Mixture, recordings: Arrays, speakers: Ints) -> Floats:
    """How one speaker's means move from site to site: [components, dimensions, directions]."""
    from sklearn.utils.extmath import randomized_svd

    means = gmm.adapted_means(background, recordings["counts"], recordings["sums"], RELEVANCE)
    rows = (means / np.sqrt(background.variances)).reshape(len(means), -1)
    _, spreads, axes = randomized_svd(
        rows - group_means(rows, speakers), SITE_DIRECTIONS, random_state=0
    )
    directions: Floats = (axes.T * spreads / np.sqrt(len(rows))).astype(np.float32)
    return directions.reshape(*background.means.shape, -1)


class AdaptedGmmScorer:
    """`references` holds the site directions and the cohort, which may change between packs."""

    def __init__(
        self,
        name: str,
        background: Arrays,
        references: Arrays,
        selection: Selection,
        selection_level: float,
    ) -> None:
        self.name = name
        self.extractor = fingerprint(background)
        self.selection = selection, selection_level
        self._band = BANDS[name]
        self._background = gmm.Mixture.from_arrays(background)
        self._directions = references["site directions"].astype(np.float32)
        self._overlaps = np.einsum("cdr,cds->crs", self._directions, self._directions)
        self._cohort = {name: references[name] for name in ("counts", "sums")}
        self._shared_models = np.concatenate(
            [self._coefficients(self._cohort), self._background.coefficients()[None]]
        )

    def enroll(self, banks: Floats, earlier: Arrays | None = None) -> Arrays:
        part = statistics(self._band, self._background, banks)
        return part if earlier is None else {name: part[name] + earlier[name] for name in part}

    def tally(self) -> "AdaptedGmmTally":
        buffer = FrameScores(
            self._band.features, self._coefficients, self._shared_models, _FRAME_STRIDE
        )
        return AdaptedGmmTally(buffer, *self.selection)

    def decoy(self, rng: np.random.Generator) -> Arrays:
        """A blend of two members of the cohort."""
        pair = rng.choice(len(self._cohort["counts"]), 2, replace=False)
        return {name: rows[pair].mean(axis=0) for name, rows in self._cohort.items()}

    def _coefficients(self, parts: Arrays) -> Floats:
        """Two models for each part in turn: the speaker's, and the background at their site."""
        weights, means, variances = vars(self._background).values()
        counts, sums, deviations = parts["counts"], parts["sums"], np.sqrt(variances)
        trust = 1 / (1 + counts / _SITE_FRAMES)
        pulls = (sums - counts[..., None] * means) / deviations * trust[..., None]
        precisions = np.tensordot(counts * trust, self._overlaps, 1) + np.eye(
            self._overlaps.shape[1]
        )
        factors = np.linalg.solve(precisions, np.tensordot(pulls, self._directions, 2)[..., None])
        shifts = np.tensordot(factors[..., 0].astype(np.float32), self._directions, (1, 2))
        site = gmm.Mixture(weights, means + deviations * shifts, variances)
        both = np.stack([gmm.adapted_means(site, counts, sums, RELEVANCE), site.means], axis=1)
        return gmm.Mixture(weights, both.reshape(-1, *means.shape), variances).coefficients()


@dataclass(frozen=True)
class AdaptedGmmTally:
    buffer: FrameScores
    selection: Selection
    selection_level: float

    def evidence(self, banks: Floats, parts: Sequence[Arrays]) -> Evidence:
        count = len(parts)
        likelihoods = self.buffer.update(banks, parts)
        speakers, sites, background = likelihoods[:-1:2], likelihoods[1::2], likelihoods[-1]
        ratios = speakers - sites
        # Selection lowers the error rates but lengthens the impostors' tail, so both count.
        both = selected_mean(ratios, self.selection, self.selection_level), ratios.mean(axis=1)
        scores = [tnorm(each[:count], each[count:]) for each in both]
        scores += [both[0][:count], np.tanh((sites[:count] - background).mean(axis=1) / 4)]
        return Evidence(np.stack(scores, axis=1), np.empty((count, 0), np.float32))
