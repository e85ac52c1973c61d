"""What each scorer measures a voice against, fitted on development scenes."""

import math
from collections.abc import Sequence

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_models import adapted_gmm, speaker_gmm, supervector
from voxgate_models.arrays import Arrays
from voxgate_models.backend import fit_backend
from voxgate_models.embedding import Embedder, EmbeddingScorer, index_vector
from voxgate_models.gmm import Mixture, fit_mixture
from voxgate_models.pack import Pack
from voxgate_models.scorer import stack
from voxgate_models.views import VIEWS
from voxgate_tools.training.scenes import PLAIN_KINDS, Heard, Scene

_BACKGROUND_FRAMES = 70_000
_ADAPTED_COHORT = 20
_PAPER_COHORT = 35
_DECOY_VOICES = 200


def _enrollments(scenes: Sequence[Scene]) -> list[Heard]:
    heard = [each for s in scenes for each in (*s.enrolled_here, *s.enrolled_elsewhere)]
    if len({each.voice for each in heard}) < 3:
        raise VoxgateError(
            "too_little_data", "at least 6 speakers need 4 s of speech to enroll, and more to test"
        )
    return heard


def _one_each(heard: Sequence[Heard], most: int, rng: np.random.Generator) -> list[Heard]:
    """One random recording of each of some random voices."""
    chosen = {heard[index].voice: heard[index] for index in rng.permutation(len(heard)).tolist()}
    return list(chosen.values())[:most]


def _speaker_numbers(heard: Sequence[Heard]) -> list[int]:
    numbers: dict[object, int] = {}
    return [numbers.setdefault(each.voice, len(numbers)) for each in heard]


def _away_from_trials(scenes: Sequence[Scene]) -> list[Heard]:
    """Speech from no trial's simulated site: a mixture learns a site too well for that."""
    clean = [each for s in scenes if s.kind in PLAIN_KINDS for each in (*s.enrolled_here, *s.tests)]
    return list(dict.fromkeys(clean + [e for s in scenes if not s.enrolled_here for e in s.tests]))


def background(name: str, scenes: Sequence[Scene], rng: np.random.Generator, effort: float) -> Pack:
    """A view's background model. It is an extractor: voiceprints depend on it."""
    view, heard = VIEWS[name], _away_from_trials(scenes)
    step = max(1, round(sum(len(each.banks) for each in heard) / (_BACKGROUND_FRAMES * effort)))
    frames = np.concatenate([view.features(each.banks, 1)[::step] for each in heard])
    model = fit_mixture(frames, view.components, rng.integers(2**31).item(), iterations=15)
    return Pack({f"background/{name}": vars(model)})


def adapted_cohort(
    pack: Pack, scenes: Sequence[Scene], rng: np.random.Generator, *, keep_sites: bool = False
) -> Pack:
    """`pack` with the adapted GMM's cohort and, unless they are kept, the sites' directions."""
    model = Mixture.from_arrays(pack.sections[f"background/{adapted_gmm.VIEW}"])
    name = f"cohort/{adapted_gmm.AdaptedGmmScorer.name}"

    def statistics(heard: Sequence[Heard]) -> Arrays:
        return stack([adapted_gmm.statistics(model, each.banks) for each in heard])

    plain = _enrollments([scene for scene in scenes if scene.kind in PLAIN_KINDS])
    members = statistics(_one_each(plain, _ADAPTED_COHORT, rng))
    if keep_sites:
        directions = pack.sections[name]["site directions"]
    else:
        heard = _away_from_trials(scenes)
        speakers = np.array(_speaker_numbers(heard))
        directions = adapted_gmm.fit_site_directions(model, statistics(heard), speakers)
    return pack.updated(Pack({name: {"site directions": directions, **members}}))


def supervector_references(
    name: str, pack: Pack, scenes: Sequence[Scene], rng: np.random.Generator
) -> Pack:
    model = pack.sections[f"background/{supervector.SUPERVECTORS[name]}"]
    scorer, heard = supervector.SupervectorScorer(name, model, {}), _away_from_trials(scenes)
    recordings = stack([scorer.enroll(each.banks) for each in heard])
    fitted = supervector.fit_references(recordings, np.array(_speaker_numbers(heard)), rng)
    return pack.updated(Pack({f"cohort/{name}": fitted}))


def paper_cohort(pack: Pack, scenes: Sequence[Scene], rng: np.random.Generator) -> Pack:
    members = _one_each(_enrollments(scenes), _PAPER_COHORT, rng)
    models = stack([speaker_gmm.fit_speaker(each.banks) for each in members])
    return pack.updated(Pack({"cohort/speaker-gmm": models}))


def backend(
    pack: Pack,
    scenes: Sequence[Scene],
    network: Embedder,
    rng: np.random.Generator,
    familiar_voices: float = math.inf,
) -> Pack:
    """`pack` with a backend for this network.

    The more voices novelty is measured against, the less novel any other seems. So that it means
    in use what it did in calibration, only about `familiar_voices` of them serve for that.
    """
    scorer = EmbeddingScorer(network, None)
    sites = [
        clips for s in scenes for clips in ([*s.tests, *s.enrolled_here], s.enrolled_elsewhere)
    ]
    heard = [each for clips in sites for each in clips]
    parts = {each: scorer.enroll(each.banks) for each in heard}
    speakers = np.array(_speaker_numbers(heard))
    fitted = fit_backend(
        stack([*parts.values()]),
        speakers,
        np.repeat(np.arange(len(sites)), [len(clips) for clips in sites]),
        np.unique([each.voice.corpus for each in heard], return_inverse=True)[1],
        familiar=speakers % max(1, round(speakers.max() / familiar_voices)) == 0,
    )
    usual = [each for s in scenes if s.kind in ("clean", "microphone") for each in s.enrolled_here]
    decoys = stack([parts[e] for e in _one_each(usual or _enrollments(scenes), _DECOY_VOICES, rng)])
    section = {f"decoy {name}": rows.astype("f2") for name, rows in decoys.items()}
    return pack.updated(Pack({f"backend/{network.extractor}": {**fitted.to_arrays(), **section}}))


def recentered_backend(pack: Pack, scenes: Sequence[Scene], network: Embedder) -> Pack:
    """`pack` with embeddings measured from the mean of these voices."""
    scorer, name = EmbeddingScorer(network, None), f"backend/{network.extractor}"
    vectors = [index_vector(scorer.enroll(each.banks)) for each in _enrollments(scenes)]
    return pack.updated(Pack({name: {**pack.sections[name], "mean": np.mean(vectors, axis=0)}}))
