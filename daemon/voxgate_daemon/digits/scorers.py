"""The voice scorers that a prompted preset names, behind one interface, set up from a pack."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from voxgate_daemon.digits.sections import (
    AVERAGES,
    LIBRARY,
    MIXTURES,
    free_speech_section,
    mean_embedding_section,
)
from voxgate_daemon.scoring.preset import Preset
from voxgate_daemon.scoring.scorers import build_scorer, section
from voxgate_models.arrays import Arrays, Floats
from voxgate_models.calibration import Calibration
from voxgate_models.digits import projection, triphone_gmm
from voxgate_models.digits.library import Library, equalized
from voxgate_models.digits.spoken import Phone
from voxgate_models.embedding import LARGE, Embedder, EmbeddingScorer
from voxgate_models.pack import Pack
from voxgate_models.scorer import Scorer


class PhoneScorer(Protocol):
    """A text-dependent scorer."""

    def enroll(self, phones: Sequence[Phone], earlier: Arrays | None) -> Arrays:
        """A voiceprint part. With `earlier`, that part with these phones added."""

    def scores(self, phones: Sequence[Phone], parts: Sequence[Arrays]) -> Floats:
        """[parts], higher meaning more alike."""


class ProjectionScorer:
    def __init__(self, library: Library, components: int, *, equalized: bool = False) -> None:
        self._triphones = library.triphone_count
        self._projections = projection.Projections(library, components, equalized=equalized)

    def enroll(self, phones: Sequence[Phone], earlier: Arrays | None) -> Arrays:
        return projection.enroll(phones, self._triphones, earlier)

    def scores(self, phones: Sequence[Phone], parts: Sequence[Arrays]) -> Floats:
        angles: Floats = self._projections.component_angles(phones, parts).mean(axis=1)
        return -angles


class TriphoneGmmScorer:
    def __init__(self, cohort: Arrays, floors: Floats, cohort_size: int) -> None:
        self._gmms = triphone_gmm.TriphoneGmms(cohort)
        self._floors = floors[triphone_gmm.SEXES.index(None)]
        self._cohort_size = cohort_size

    def enroll(self, phones: Sequence[Phone], earlier: Arrays | None) -> Arrays:
        return triphone_gmm.enroll(phones, self._floors, earlier)

    def scores(self, phones: Sequence[Phone], parts: Sequence[Arrays]) -> Floats:
        return self._gmms.frame_ratios(phones, parts, [self._cohort_size])[:, 0]


@dataclass(frozen=True, eq=False)
class Equalized:
    """A scorer that never sees the average spectrum, and so cannot match on a microphone."""

    scorer: PhoneScorer
    spectra: Floats

    def enroll(self, phones: Sequence[Phone], earlier: Arrays | None) -> Arrays:
        return self.scorer.enroll(equalized(phones, self.spectra), earlier)

    def scores(self, phones: Sequence[Phone], parts: Sequence[Arrays]) -> Floats:
        return self.scorer.scores(equalized(phones, self.spectra), parts)


def build_phone_scorer(name: str, preset: Preset, pack: Pack) -> PhoneScorer | None:
    """None if the scorer of that name is a text-independent one."""
    library = Library.from_arrays(section(pack, LIBRARY))
    mixtures, averages = section(pack, MIXTURES), section(pack, AVERAGES)
    spectra, floors, size = averages["spectra"], averages["floors"], preset.cohort_speakers
    match name:
        case "projection":
            return ProjectionScorer(library, size)
        case "equalized-projection":
            return Equalized(
                ProjectionScorer(library.equalized(spectra), size, equalized=True), spectra
            )
        case "triphone-gmm":
            return TriphoneGmmScorer(mixtures, floors, size)
        case "equalized-triphone-gmm":
            mixtures = triphone_gmm.shifted(mixtures, library.speaker_offsets(spectra))
            return Equalized(TriphoneGmmScorer(mixtures, floors, size), spectra)
    return None


class Scorers:
    """A preset's scorers: those that need the phones, and those that take any speech."""

    def __init__(self, preset: Preset, pack: Pack, network: Embedder | None) -> None:
        self.names = preset.scorers
        self.on_phones: dict[str, PhoneScorer] = {}
        self.on_speech: dict[str, Scorer] = {}
        for name in self.names:
            if scorer := build_phone_scorer(name, preset, pack):
                self.on_phones[name] = scorer
            else:
                self.on_speech[name] = build_scorer(name, preset, pack, network)
        embedding = self.on_speech.get(LARGE)
        self.embedding = embedding if isinstance(embedding, EmbeddingScorer) else None
        extractor = network.extractor if network else ""
        digits = pack.sections.get(mean_embedding_section(extractor), {})
        # What all the cohort's digits have in common to the network: the words and the language.
        self.mean_embedding = digits.get("mean", 0)
        self.embeds_by_words = "by_words" in digits
        arrays = pack.sections.get(free_speech_section(extractor))
        self.free_speech_calibration = Calibration.from_arrays(arrays) if arrays else None
