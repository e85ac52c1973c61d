"""The paper's baseline (Olsen, sections 2 and 5): a Gaussian mixture for each triphone."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from voxgate_models import gmm
from voxgate_models.arrays import Arrays, Floats
from voxgate_models.digits.acoustics import BANKS
from voxgate_models.digits.spoken import Phone
from voxgate_models.frames import NATS_PER_DB, cepstra
from voxgate_models.scorer import stack

MOST_MIXTURES = 8
SEXES = (None, "f", "m")  # the order of the variance floors
# Further below a word's loudest frame, one frame tells more of the room than of the voice.
_FLOOR = -45 * NATS_PER_DB
_EM_PASSES = 5
_UNUSED_WEIGHT = 1e-30


def mixtures_for(takes: int) -> int:
    """2, 4, 8 and 8 for 1, 2, 5 and all takes."""
    return min(2 * takes, MOST_MIXTURES)


def features(banks: Floats) -> Floats:
    """All 24 coefficients of the cosine transform, [frames, 24]."""
    return cepstra(np.maximum(banks, _FLOOR), 0, BANKS.bands - 1)


def _by_triphone(phones: Sequence[Phone]) -> dict[int, list[Floats]]:
    takes: dict[int, list[Floats]] = {}
    for phone in phones:
        takes.setdefault(phone.triphone, []).append(features(phone.banks))
    return takes


def variance_floors(
    speakers: Sequence[Sequence[Phone]], sexes: Sequence[str | None], centers: Sequence[str]
) -> Floats:
    """Each phone's variance within a speaker, by sex, as [sexes, triphones, 24].

    `centers` names the phone in the middle of each triphone.
    """
    sums = np.zeros((len(SEXES), len(centers), BANKS.bands))
    counts = np.zeros((len(SEXES), len(centers), 1))
    for phones, sex in zip(speakers, sexes, strict=True):
        for triphone, takes in _by_triphone(phones).items():
            frames = np.vstack(takes)
            cells = np.ix_(list({0, SEXES.index(sex)}), np.array(centers) == centers[triphone])
            sums[cells] += len(frames) * frames.var(axis=0)
            counts[cells] += len(frames)
    anyone = (sums[0] + sums[0].sum(axis=0) / counts[0].sum()) / (counts[0] + 1)
    floors: Floats = (sums + anyone) / (counts + 1) + 1e-3
    return floors.astype(np.float32)


def fit_tied(points: Floats, masses: Floats, mixtures: int, floor: Floats) -> gmm.Mixture:
    """EM for a mixture whose components share one diagonal covariance, no smaller than `floor`.

    Each of the `points` [n, 24] stands for `masses` [n] frames. It starts from equal runs of them.
    """
    mixtures = min(mixtures, len(points))
    shares: Floats = np.eye(mixtures)[np.arange(len(points)) * mixtures // len(points)].T
    squares = masses @ points**2
    for _ in range(_EM_PASSES):
        shares = shares * masses
        counts = shares.sum(axis=1)
        means = shares @ points / counts[:, None]
        variances = np.maximum((squares - counts @ means**2) / counts.sum(), floor)
        mixture = gmm.Mixture(counts / counts.sum(), means, variances)
        shares = gmm.posteriors(mixture.coefficients(), points)
    return mixture


def enroll(phones: Sequence[Phone], floors: Floats, earlier: Arrays | None = None) -> Arrays:
    """A speaker's mixtures, padded to 8 components. `floors` is [triphones, 24]."""
    part = {
        "masses": np.zeros((len(floors), MOST_MIXTURES), np.float32),
        "means": np.zeros((len(floors), MOST_MIXTURES, BANKS.bands), np.float32),
        "variances": floors,
        "takes": np.zeros(len(floors), np.int32),
    }
    part = {name: np.array(values) for name, values in (earlier or part).items()}
    for triphone, takes in _by_triphone(phones).items():
        # In order of time within the phone, so that EM starts from its successive stages.
        progress = np.concatenate([np.linspace(0, 1, len(take)) for take in takes])
        frames = np.vstack(takes)[np.argsort(progress, kind="stable")]
        # The earlier frames are gone, so their components stand in for them.
        used = part["masses"][triphone] > 0
        points = np.vstack([part["means"][triphone, used], frames])
        masses = np.append(part["masses"][triphone, used], np.ones(len(frames)))
        part["takes"][triphone] += len(takes)
        mixtures = mixtures_for(int(part["takes"][triphone]))
        mixture = fit_tied(points, masses, mixtures, part["variances"][triphone])
        count = len(mixture.weights)
        part["masses"][triphone] = 0
        part["masses"][triphone, :count] = mixture.weights * masses.sum()
        part["means"][triphone, :count] = mixture.means
        part["variances"][triphone] = mixture.variances
    return part


def coefficients(part: Arrays) -> Floats:
    """What `gmm.frame_scores` needs, with the leading axes of `part`: [..., triphones, 8, 49]."""
    masses = part["masses"].astype(np.float32)
    weights = masses / masses.sum(axis=-1, keepdims=True).clip(min=1) + _UNUSED_WEIGHT
    means, variances = part["means"].astype(np.float32), part["variances"].astype(np.float32)
    return gmm.Mixture(weights, means, variances[..., None, :]).coefficients()


def cohort_normalized(target: Floats, cohort: Floats) -> Floats:
    """The log of equation 4, from log likelihoods `target` [models] and `cohort` [models, C]."""
    if not cohort.shape[1]:
        return target
    ratios: Floats = target - np.logaddexp.reduce(cohort, axis=1) + np.log(cohort.shape[1])
    return ratios


def shifted(part: Arrays, offsets: Floats) -> Arrays:
    """Several speakers' mixtures, as if `offsets` [speakers, 24] were taken off their banks."""
    return {**part, "means": part["means"] - cepstra(offsets, 0, BANKS.bands - 1)[:, None, None]}


class TriphoneGmms:
    """Compares phones with speakers' mixtures, and with the cohort's."""

    def __init__(self, cohort: Arrays) -> None:
        self._cohort = coefficients(cohort).swapaxes(0, 1).copy()  # by triphone first

    def frame_ratios(
        self, phones: Sequence[Phone], models: Sequence[Arrays], cohort_sizes: Sequence[int]
    ) -> Floats:
        """Equation 4 per frame, [models, sizes], against the first so many cohort speakers.

        Phones that a speaker never enrolled are left out, unless that leaves none.
        """
        triphones = [phone.triphone for phone in phones]
        said = {name: values[:, triphones] for name, values in stack(models).items()}
        known = said["takes"] > 0
        known |= ~known.any(axis=1, keepdims=True)
        frames = features(np.concatenate([phone.banks for phone in phones]))
        lengths = [len(phone.banks) for phone in phones]
        edges = [0, *accumulate(lengths)]
        # Equation 5, for each phone.
        own = gmm.run_scores(coefficients(said).swapaxes(0, 1), frames, edges)
        cohorts = (self._cohort[triphone, : max(cohort_sizes)] for triphone in triphones)
        target, cohort = (known * own).sum(axis=1), known @ gmm.run_scores(cohorts, frames, edges).T
        ratios = [cohort_normalized(target, cohort[:, :size]) for size in cohort_sizes]
        per_frame: Floats = np.stack(ratios, axis=1) / (known @ lengths)[:, None]
        return per_frame
