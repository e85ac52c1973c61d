"""The conditions of a recording: how long, how wide and how clean its speech is."""

from collections.abc import Sequence

import numpy as np

from voxgate_models.arrays import Arrays, Floats
from voxgate_models.calibration import Evidence
from voxgate_models.frames import cepstra
from voxgate_models.scorer import stack

# Of the 80 Kaldi bands.
_BELOW_150_HZ = slice(1, 5)
_TELEPHONE = slice(12, 52)
_ABOVE_4500_HZ = slice(66, 78)
_DEPTH_NATS = 16
PROFILE_SIZE = 160

# From a profile to its treble, bass and contrast.
_AVERAGING = np.zeros((PROFILE_SIZE, 3), np.float32)
_AVERAGING[_ABOVE_4500_HZ, 0] = _AVERAGING[_BELOW_150_HZ, 1] = _AVERAGING[80:][_TELEPHONE, 2] = 1
_AVERAGING /= _AVERAGING.sum(axis=0)
# Above these limits a band is simply present, and below them simply absent.
_LIMITS = np.array([[-7, -7, 0], [-2, -1, np.inf]], np.float32)


def levelled(banks: Floats) -> Floats:
    """`banks` against the speech's own level, with a floor about where Kaldi's usually falls."""
    peaks = np.sort(banks.max(axis=1))
    # np.median is slow to call.
    median = (peaks[(len(peaks) - 1) // 2] + peaks[len(peaks) // 2]) / 2
    relative: Floats = banks - median
    return np.maximum(relative, -_DEPTH_NATS, out=relative)


def describe(levelled_banks: Floats) -> Arrays:
    """Each band's mean and deviation, and the number of frames behind them."""
    means = levelled_banks.mean(axis=0)
    profile = np.concatenate([means - means[_TELEPHONE].mean(), levelled_banks.std(axis=0)])
    return {"frames": np.array(len(levelled_banks), np.float32), "profile": profile}


def averaged(first: Arrays, second: Arrays) -> Arrays:
    """Two descriptions as one, each counting by its frames."""
    frames = first["frames"] + second["frames"]
    share = first["frames"] / frames
    return {name: share * first[name] + (1 - share) * second[name] for name in first} | {
        "frames": frames
    }


def conditions(frames: Floats, profiles: Floats) -> Floats:
    """Length, treble, bass, and the contrast that noise and echo take away: [recordings, 4]."""
    return np.column_stack([np.log(frames), (profiles @ _AVERAGING).clip(*_LIMITS)])


def outlines(profiles: Floats) -> Floats:
    """The broad shape of the average spectrum, c1 to c7, blind to how empty an empty band is."""
    return cepstra(np.maximum(profiles[:, :80], -8), 1, 7)


class AcousticsScorer:
    """Gives no score, only the conditions of both sides, for scorers that measure none."""

    name = "acoustics"
    extractor = "kaldi-80"

    def enroll(self, banks: Floats, earlier: Arrays | None = None) -> Arrays:
        part = describe(levelled(banks))
        return part if earlier is None else averaged(part, earlier)

    def tally(self) -> AcousticsScorer:
        return self

    def decoy(self, rng: np.random.Generator) -> Arrays:
        """Ten seconds or so of clean, wide-band speech."""
        profile = np.concatenate([np.zeros(80), np.full(80, rng.uniform(2.2, 3))])
        return {"frames": np.array(rng.uniform(600, 1500)), "profile": profile}

    def evidence(self, banks: Floats, parts: Sequence[Arrays]) -> Evidence:
        rows = stack([self.enroll(banks), *parts])
        both = conditions(rows["frames"], rows["profile"])
        test, enrolled = both[:1].repeat(len(parts), axis=0), both[1:]
        columns = np.hstack([test, enrolled, np.abs(test - enrolled)[:, 1:]])
        return Evidence(np.empty((len(parts), 0), np.float32), columns)
