"""Comparing embeddings so that mood, microphone and room count for less than the voice."""

from dataclasses import dataclass

import numpy as np

from voxgate_models import acoustics
from voxgate_models.arrays import Arrays, Floats, Ints
from voxgate_models.calibration import Evidence, with_ones

_SITE_DIRECTIONS = 12


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


@dataclass(frozen=True, eq=False)
class Side:
    """Recordings on one side of a comparison, each a row."""

    direction: Floats
    site: Floats  # the part of the direction that anyone recorded there would share
    voice: Floats  # the direction without that part
    conditions: Floats


@dataclass(frozen=True, eq=False)
class Backend:
    mean: Floats  # [size]
    whitening: Floats  # [size, size]: shrinks the directions in which one speaker varies
    to_site: Floats  # [1 + size + profile, size]

    def side(self, recordings: Arrays) -> Side:
        """`recordings` holds rows of `embedding`, `profile` and `frames`."""
        embeddings, profiles = recordings["embedding"], recordings["profile"]
        whitened = (unit(embeddings) - self.mean) @ self.whitening
        direction = unit(whitened)
        site = with_ones(np.hstack([direction, profiles])) @ self.to_site
        # A short embedding is an unsure one, before whitening and after.
        powers = np.square(np.stack([embeddings, whitened, site])).sum(axis=2)
        powers[:2] = np.log(powers[:2])
        conditions = np.hstack([acoustics.conditions(recordings["frames"], profiles), powers.T])
        return Side(direction, site, unit(direction - site), conditions)


def compare(test: Side, enrolled: Side) -> Evidence:
    """One test against each enrollment. A site that they share is a condition, not a likeness."""
    scores = [enrolled.direction @ test.direction[0], enrolled.voice @ test.voice[0]]
    own = test.conditions.repeat(len(enrolled.site), axis=0)
    conditions = np.hstack([own, enrolled.conditions, enrolled.site @ test.site.T])
    return Evidence(np.stack(scores, axis=1), conditions)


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


def fit_backend(recordings: Arrays, speakers: Ints, sites: Ints, weights: Floats) -> Backend:
    """From recordings of the same speakers at many sites."""
    from scipy.linalg import block_diag

    embeddings = unit(recordings["embedding"].astype(np.float64))
    mean = np.average(embeddings, axis=0, weights=weights)
    within = np.cov((embeddings - group_means(embeddings, speakers)).T, aweights=weights)
    variances, axes = np.linalg.eigh(within)
    # Halfway to no whitening at all: a few hundred speakers pin down only the main directions.
    whitening = axes * (variances / variances.mean() + 1) ** -0.5 @ axes.T

    directions, profiles = unit((embeddings - mean) @ whitening), recordings["profile"]
    narrowing = block_diag(
        1, _site_directions(directions, sites), _site_directions(profiles, sites)
    )
    descriptors = with_ones(np.hstack([directions, profiles])) @ narrowing
    # Each recording is to predict the mean of the others from its site, not its own voice.
    sizes = np.bincount(sites)[sites, None]
    others = (group_means(directions, sites) * sizes - directions) / np.maximum(sizes - 1, 1)
    to_site = narrowing @ np.linalg.lstsq(descriptors, others)[0]
    return Backend(*(each.astype(np.float32) for each in (mean, whitening, to_site)))
