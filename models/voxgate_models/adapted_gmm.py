"""A scorer of `lite`: a background model, MAP-adapted to each speaker, with selection and T-norm.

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
from voxgate_models.scorer import stack
from voxgate_models.selection import Selection, selected_mean
from voxgate_models.tnorm import tnorm
from voxgate_models.views import fine

VIEW = "fine"
RELEVANCE = 12.0
# A component's frames say no more about the site than this many would: they share one voice.
_SITE_FRAMES = 10.0
_SITE_DIRECTIONS = 20
_TNORM_REACH = 10.0
_SITE_REACH = 4.0
_FRAME_STRIDE = 2  # overlapping frames say the same thing


def statistics(background: gmm.Mixture, banks: Floats) -> Arrays:
    """All that MAP adaptation needs of some speech."""
    frames = fine(banks)
    shares = gmm.posteriors(background.coefficients(), frames)
    return {"counts": shares.sum(axis=1), "sums": shares @ frames}


def fit_site_directions(background: gmm.Mixture, recordings: Arrays, speakers: Ints) -> Floats:
    """How one speaker's means move from site to site: [components, dimensions, directions]."""
    from sklearn.utils.extmath import randomized_svd

    means = gmm.adapted_means(background, recordings["counts"], recordings["sums"], RELEVANCE)
    rows = (means / np.sqrt(background.variances)).reshape(len(means), -1)
    within = rows - group_means(rows, speakers)
    _, spreads, axes = randomized_svd(within, _SITE_DIRECTIONS, random_state=0)
    directions: Floats = (axes.T * spreads / np.sqrt(len(rows))).astype(np.float32)
    return directions.reshape(*background.means.shape, -1)


class AdaptedGmmScorer:
    """`references` holds the site directions and the cohort, which may change between packs."""

    name = "adapted-gmm"

    def __init__(
        self,
        background: Arrays,
        references: Arrays,
        selection: Selection,
        selection_level: float,
    ) -> None:
        self.extractor = fingerprint(background)
        self.selection = selection, selection_level
        self._background = gmm.Mixture.from_arrays(background)
        self._directions = references["site directions"].astype(np.float32)
        self._overlaps = np.einsum("cdr,cds->crs", self._directions, self._directions)
        self._cohort = {name: references[name] for name in ("counts", "sums")}
        self._shared_models = np.concatenate(
            [self._coefficients(self._cohort), self._background.coefficients()[None]]
        )

    def enroll(self, banks: Floats, earlier: Arrays | None = None) -> Arrays:
        part = statistics(self._background, banks)
        return part if earlier is None else {name: part[name] + earlier[name] for name in part}

    def tally(self) -> AdaptedGmmTally:
        buffer = FrameScores(fine, self._coefficients, self._shared_models, _FRAME_STRIDE)
        return AdaptedGmmTally(self, buffer)

    def decoy(self, rng: np.random.Generator) -> Arrays:
        """A blend of two members of the cohort."""
        pair = rng.choice(len(self._cohort["counts"]), 2, replace=False)
        return {name: rows[pair].mean(axis=0) for name, rows in self._cohort.items()}

    def gains(self, parts: Arrays) -> Floats:
        """The mean frame score that each part's own speech gets: the scale of its scores."""
        speaker, site = self._means(parts)
        counts, shift = parts["counts"][..., None], speaker - site
        fit = shift * (parts["sums"] - counts * (site + shift / 2)) / self._background.variances
        gains: Floats = np.maximum(fit.sum(axis=(1, 2)) / counts.sum(axis=(1, 2)), 1e-3)
        return gains

    def _means(self, parts: Arrays) -> tuple[Floats, Floats]:
        """Each part's speaker, and their site's background: [parts, components, dimensions]."""
        weights, means, variances = vars(self._background).values()
        counts, sums, deviations = parts["counts"], parts["sums"], np.sqrt(variances)
        trust = 1 / (1 + counts / _SITE_FRAMES)
        pulls = (sums - counts[..., None] * means) / deviations * trust[..., None]
        prior = np.eye(self._overlaps.shape[1], dtype=np.float32)
        precisions = np.tensordot(counts * trust, self._overlaps, 1) + prior
        factors = np.linalg.solve(precisions, np.tensordot(pulls, self._directions, 2)[..., None])
        shifts = np.tensordot(factors[..., 0], self._directions, (1, 2))
        site = gmm.Mixture(weights, means + deviations * shifts, variances)
        return gmm.adapted_means(site, counts, sums, RELEVANCE), site.means

    def _coefficients(self, parts: Arrays) -> Floats:
        """Two models for each part in turn: the speaker's, and their site's."""
        weights, means, variances = vars(self._background).values()
        both = np.stack(self._means(parts), axis=1).reshape(-1, *means.shape)
        return gmm.Mixture(weights, both, variances).coefficients()


@dataclass(frozen=True)
class AdaptedGmmTally:
    scorer: AdaptedGmmScorer
    buffer: FrameScores

    def evidence(self, banks: Floats, parts: Sequence[Arrays]) -> Evidence:
        count = len(parts)
        likelihoods = self.buffer.update(banks, parts)
        speakers, sites, background = likelihoods[:-1:2], likelihoods[1::2], likelihoods[-1]
        ratios = speakers - sites
        # Selection lowers the error rates but lengthens the impostors' tail, so both count.
        selected, plain = selected_mean(ratios, *self.scorer.selection), ratios.mean(axis=1)
        gains = self.scorer.gains(stack([*parts, self.scorer.enroll(banks)]))
        scale = np.sqrt(gains[:-1] * gains[-1])
        scores = [
            selected[:count] / scale,
            plain[:count] / scale,
            # Squashed: at a site unlike the cohort's, its scores agree and T-norm explodes.
            np.tanh(tnorm(selected[:count], selected[count:]) / _TNORM_REACH),
            np.tanh(tnorm(plain[:count], plain[count:]) / _TNORM_REACH),
            np.tanh((sites[:count] - background).mean(axis=1) / _SITE_REACH),
        ]
        return Evidence(np.stack(scores, axis=1), np.empty((count, 0), np.float32))
