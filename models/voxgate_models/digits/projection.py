"""Projection models (Olsen, section 3): a speaker is their direction from each cohort speaker."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxgate_models.arrays import Arrays, Floats, unit
from voxgate_models.digits.acoustics import BANKS
from voxgate_models.digits.lexicon import STATES_PER_PHONE
from voxgate_models.digits.library import Library
from voxgate_models.digits.spoken import Phone
from voxgate_models.frames import cepstra

DIMENSIONS = STATES_PER_PHONE * BANKS.bands
# Ten takes cannot fill a 72 by 72 matrix, so a speaker's covariance leans on the pooled one,
# and that a little on the identity.
POOLED_SHARE = 0.8
IDENTITY_SHARE = 0.1


def handset_covariance() -> Floats:
    """What a change of handset does to a phone vector, [72, 72], with trace one.

    It adds one smooth curve to all three states: cosines, the slower the stronger.
    """
    curves = cepstra(np.eye(BANKS.bands), 1, BANKS.bands - 1) / np.sqrt(np.arange(1, BANKS.bands))
    covariance: Floats = np.tile(curves @ curves.T, (STATES_PER_PHONE, STATES_PER_PHONE))
    return covariance / float(np.trace(covariance))


def phone_vectors(state_means: Floats) -> Floats:
    """A phone's three mean frames [..., 3, 24], joined and scaled to norm one, [..., 72]."""
    joined = state_means.reshape(*state_means.shape[:-2], DIMENSIONS)
    # In log energies a gain is an offset, which scaling alone would not remove.
    return unit(joined - joined.mean(axis=-1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Components:
    """The cohort speakers' statistics for one triphone.

    Each one's U is the pooled covariance plus a scatter of low rank. So U⁻¹ is a shared matrix
    less G Gᵀ (Woodbury), which takes a fraction of the memory and of the time.
    """

    means: Floats  # [components, 72]
    shared: Floats  # [72, 72]
    corrections: Floats  # each G, [components, 72, takes]

    @cached_property
    def _shared_means(self) -> Floats:
        means: Floats = self.means @ self.shared
        return means[:, None]

    def projection_vectors(self, means: Floats) -> Floats:
        """Equation 11, a = U⁻¹(μ_tar - μ_imp), as [components, speakers, 72]."""
        own = (means - self.means[:, None]) @ self.corrections @ self.corrections.mT
        vectors: Floats = means @ self.shared - self._shared_means - own
        return vectors


def angles(reference: Floats, test: Floats) -> Floats:
    """Equation 13, in degrees, over the last axis."""
    degrees: Floats = np.degrees(np.arccos((unit(reference) * unit(test)).sum(-1).clip(-1, 1)))
    return degrees


def enroll(phones: Sequence[Phone], triphones: int, earlier: Arrays | None = None) -> Arrays:
    """A speaker's model: the mean vector of each triphone, and how many takes are behind it."""
    sums, counts = np.zeros((triphones, DIMENSIONS), np.float32), np.zeros(triphones, np.int32)
    if earlier is not None:
        sums += earlier["means"] * earlier["counts"][:, None]
        counts += earlier["counts"]
    for phone in phones:
        sums[phone.triphone] += phone_vectors(phone.state_means)
        counts[phone.triphone] += 1
    return {"means": (sums / counts.clip(min=1)[:, None]).astype(np.float32), "counts": counts}


def _components(takes: Sequence[Floats], count: int, unseen: Floats | float) -> Components:
    """Of the first `count` speakers, from everyone's takes."""
    everyone = np.vstack(takes)
    means = np.array([(own if len(own) else everyone).mean(axis=0) for own in takes])
    deviations = [own - mean for own, mean in zip(takes, means, strict=True)]
    freedom = [max(len(own) - 1, 1) for own in takes]
    pooled = sum(each.T @ each for each in deviations) / sum(freedom)
    sphere = np.eye(DIMENSIONS) * (np.trace(pooled) / DIMENSIONS + 1e-8)
    pooled += IDENTITY_SHARE * (sphere - pooled) + np.trace(pooled) * unseen
    shared = np.linalg.inv(POOLED_SHARE * pooled.astype(np.float64))
    roots = np.zeros((count, max(map(len, takes[:count])), DIMENSIONS))
    for root, own, degrees in zip(roots, deviations, freedom, strict=False):
        root[: len(own)] = own * np.sqrt((1 - POOLED_SHARE) / degrees)
    inner = np.linalg.cholesky(np.eye(roots.shape[1]) + roots @ shared @ roots.mT)
    corrections = np.linalg.solve(inner, roots @ shared).mT
    return Components(
        *(each.astype("f4", order="C") for each in (means[:count], shared, corrections))
    )


class Projections:
    """Compares phones with speakers' models, through the first `components` cohort speakers."""

    def __init__(self, library: Library, components: int, *, equalized: bool = False) -> None:
        # Each cohort speaker used one handset, so their takes do not show what another would do.
        unseen = 0.0 if equalized else handset_covariance()
        self.components = min(components, library.speaker_count)
        vectors = phone_vectors(library.state_means)
        self._statistics = []
        for triphone in range(library.triphone_count):
            chosen = library.triphones == triphone
            own, owners = vectors[chosen], library.speakers[chosen]
            takes = [own[owners == speaker] for speaker in range(library.speaker_count)]
            self._statistics.append(_components(takes, self.components, unseen))

    def component_angles(self, phones: Sequence[Phone], models: Sequence[Arrays]) -> Floats:
        """Angles [models, components], averaged over the phones. Equation 14 is their mean.

        Phones that a speaker never enrolled are left out. With none left, the angles are right.
        """
        triphones = [phone.triphone for phone in phones]
        known = np.array([model["counts"][triphones] > 0 for model in models])
        tested = phone_vectors(np.array([phone.state_means for phone in phones]))
        means = np.stack([*(model["means"][triphones] for model in models), tested], axis=1)
        vectors = np.array(
            [
                self._statistics[triphone].projection_vectors(own)
                for triphone, own in zip(triphones, means, strict=True)
            ]
        )
        each = angles(vectors[:, :, :-1], vectors[:, :, -1:]).T
        total = (known[:, None] * (each - 90)).sum(axis=-1)
        mean: Floats = 90 + total / known.sum(axis=1, keepdims=True).clip(min=1)
        return mean
