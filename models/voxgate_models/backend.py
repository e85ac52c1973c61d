"""Comparing embeddings so that mood, microphone and room count for less than the voice."""

from dataclasses import dataclass, fields

import numpy as np

from voxgate_models import acoustics
from voxgate_models.arrays import Arrays, Floats, Ints, Mask, unit
from voxgate_models.calibration import Evidence, with_ones
from voxgate_models.novelty import Novelty, fit_novelty

_SITE_DIRECTIONS = 12
# A direction with this share of the usual variance between voices is taken to be half noise.
_HALF_NOISE_VARIANCE = 0.5


@dataclass(frozen=True, eq=False)
class Side:
    """Recordings on one side of a comparison, each a row."""

    direction: Floats
    site: Floats  # the part of the direction that anyone recorded there would share
    voice: Floats  # the direction without that part
    outline: Floats
    conditions: Floats


@dataclass(frozen=True, eq=False)
class Backend:
    mean: Floats  # [size]
    # [size, size]: shrinks the directions in which one speaker varies, and those in which none do
    whitening: Floats
    to_site: Floats  # [1 + size + profile, size]
    novelty: Novelty

    @classmethod
    def plain(cls, size: int) -> Backend:
        """A network that has not been calibrated is compared by plain cosine."""
        profile = acoustics.PROFILE_SIZE
        novelty = Novelty(np.zeros((1 + size, 1)), np.zeros((1 + profile, 1)), np.zeros((1, size)))
        return cls(np.zeros(size), np.eye(size), np.zeros((1 + size + profile, size)), novelty)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Backend:
        novelty = Novelty(*(arrays[field.name] for field in fields(Novelty)))
        return cls(arrays["mean"], arrays["whitening"], arrays["to_site"], novelty)

    def to_arrays(self) -> Arrays:
        own = {"mean": self.mean, "whitening": self.whitening, "to_site": self.to_site}
        return own | vars(self.novelty)

    def side(self, recordings: Arrays) -> Side:
        """`recordings` holds rows of `embedding`, `profile` and `frames`."""
        embeddings, profiles = recordings["embedding"], recordings["profile"]
        plain = unit(embeddings)
        whitened = (plain - self.mean) @ self.whitening
        direction = unit(whitened)
        site = np.hstack([direction, profiles]) @ self.to_site[1:] + self.to_site[0]
        # A short embedding is an unsure one, before whitening and after.
        powers = np.square([embeddings, whitened, site]).sum(axis=2)
        powers[:2] = np.log(powers[:2])
        heard = acoustics.conditions(recordings["frames"], profiles)
        conditions = np.hstack([heard, powers.T, self.novelty(plain, profiles)])
        voice, outline = unit(direction - site), acoustics.outlines(profiles)
        return Side(direction, site, voice, outline, conditions)


def compare(test: Side, enrolled: Side) -> Evidence:
    """One test against each enrollment. A site that they share is a condition, not a likeness."""
    scores = [enrolled.direction @ test.direction[0], enrolled.voice @ test.voice[0]]
    own = test.conditions.repeat(len(enrolled.site), axis=0)
    unlike = np.abs(own[:, 1:4] - enrolled.conditions[:, 1:4])  # in treble, bass and contrast
    apart = np.log(np.square(enrolled.outline - test.outline).mean(axis=1, keepdims=True) + 0.02)
    conditions = [own, enrolled.conditions, unlike, enrolled.site @ test.site.T, apart]
    return Evidence(np.array(scores).T, np.hstack(conditions))


def group_means(rows: Floats, labels: Ints) -> Floats:
    """For each row, the mean of the rows with its label."""
    _, group, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), rows.shape[1]))
    np.add.at(sums, group, rows)
    means: Floats = (sums / sizes[:, None])[group]
    return means


def _site_directions(rows: Floats, sites: Ints) -> Floats:
    """Linear discriminants of the sites. So few cannot also spell out who is speaking."""
    from scipy.linalg import eigh

    means = group_means(rows, sites)
    within = np.cov((rows - means).T)
    within += 0.01 * np.trace(within) / len(within) * np.eye(len(within))
    directions: Floats = eigh(np.cov(means.T), within)[1][:, -_SITE_DIRECTIONS:]
    return directions


def fit_backend(
    recordings: Arrays, speakers: Ints, sites: Ints, corpora: Ints, familiar: Mask
) -> Backend:
    """From recordings of the same speakers at many sites. Every corpus counts alike.

    Novelty is measured against those that are `familiar`.
    """
    from scipy.linalg import block_diag

    embeddings = unit(recordings["embedding"].astype(np.float64))
    weights = 1 / np.bincount(corpora)[corpora]
    mean = np.average(embeddings, axis=0, weights=weights)
    within = np.cov((embeddings - group_means(embeddings, speakers)).T, aweights=weights)
    variances, axes = np.linalg.eigh(within)
    # Halfway to no whitening at all: a few hundred speakers pin down only the main directions.
    whitening = axes * (variances / variances.mean() + 1) ** -0.5
    # Voices hardly use some directions. What moves an embedding there is a site or a language.
    variances, axes = np.linalg.eigh(
        np.cov(((embeddings - group_means(embeddings, sites)) @ whitening).T)
    )
    variances = variances.clip(min=0) / variances.mean()
    whitening = whitening @ axes * np.sqrt(variances / (variances + _HALF_NOISE_VARIANCE))

    directions, profiles = unit((embeddings - mean) @ whitening), recordings["profile"]
    narrowing = block_diag(
        1, _site_directions(directions, sites), _site_directions(profiles, sites)
    )
    descriptors = with_ones(np.hstack([directions, profiles])) @ narrowing
    # Each recording is to predict the mean of the others from its site, not its own voice.
    sizes = np.bincount(sites)[sites, None]
    others = (group_means(directions, sites) * sizes - directions) / np.maximum(sizes - 1, 1)
    to_site = narrowing @ np.linalg.lstsq(descriptors, others)[0]
    novelty = fit_novelty(
        embeddings[familiar], profiles[familiar], corpora[familiar], weights[familiar]
    )
    return Backend(mean.astype("f4"), whitening.astype("f4"), to_site.astype("f4"), novelty)
