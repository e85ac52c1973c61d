"""The prompted system: a language's HMMs, the word check, and the scorers that a preset names."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_daemon.digits import sections
from voxgate_daemon.digits.enrollment import (
    Clip,
    PromptedEnrollment,
    prompt_sized,
    split_at_coverage,
)
from voxgate_daemon.digits.judge import PromptedJudge, VoiceComparison
from voxgate_daemon.digits.scorers import Scorers
from voxgate_daemon.digits.stream import PromptedStream
from voxgate_daemon.scoring.one_speaker import check_no_loud_talker
from voxgate_daemon.scoring.policy import calibration_in
from voxgate_daemon.scoring.preset import Preset
from voxgate_daemon.scoring.scorers import section
from voxgate_daemon.scoring.system import Stream
from voxgate_models.acoustics import AcousticsScorer
from voxgate_models.archive import fingerprint
from voxgate_models.arrays import Arrays, Floats
from voxgate_models.digits import word_check, word_embedding
from voxgate_models.digits.hmms import PhoneHmms
from voxgate_models.digits.lexicon import DIGITS
from voxgate_models.digits.library import Library
from voxgate_models.digits.spoken import Phone, Spoken
from voxgate_models.embedding import LARGE, Embedder, index_vector
from voxgate_models.pack import Pack
from voxgate_models.voiceprint import WORDS, Part, Voiceprint


class PromptedSystem:
    vocabulary = DIGITS

    def __init__(self, preset: Preset, pack: Pack, network: Embedder | None) -> None:
        self._preset, self._pack = preset, pack
        hmms, self._averages = section(pack, sections.HMMS), section(pack, sections.AVERAGES)
        self.hmms = PhoneHmms.from_arrays(hmms)
        self.word_check = word_check.WordCheck(self.hmms.lexicon, self._averages["sounds"])
        self.scorers = Scorers(preset, pack, network)
        self.front_end = fingerprint(hmms)
        extractor = f"{self.front_end}-{fingerprint(self._averages)}"
        self.extractors = dict.fromkeys([WORDS, *self.scorers.on_phones], extractor) | {
            name: scorer.extractor for name, scorer in self.scorers.on_speech.items()
        }
        made_by = [f"{name}:{self.extractors[name]}" for name in preset.scorers]
        references = [section(pack, sections.LIBRARY)]
        if embedding := self.scorers.embedding:
            references.append(embedding.backend.to_arrays())
        cohort = f"cohort_speakers={preset.cohort_speakers}"
        self.recipe = " ".join([*made_by, *map(fingerprint, references), cohort])

    def stream(self, rate_hz: int, prompt: tuple[str, ...] = ()) -> PromptedStream:
        return PromptedStream(self.hmms, self._preset, rate_hz, prompt)

    def judge(self, stream: Stream) -> PromptedJudge:
        assert isinstance(stream, PromptedStream), "it has the same front end"
        return PromptedJudge(
            self.scorers, self.word_check, self._word_limit("verification"), stream
        )

    def enrollment(self, earlier: Voiceprint | None = None) -> PromptedEnrollment:
        def build(clips: Sequence[Clip]) -> Voiceprint:
            spoken = Spoken.joined([clip.spoken for clip in clips])
            # The paper's scores do not allow for a reference of one take, so it refuses nobody.
            if AcousticsScorer.name in self.extractors:
                check_no_loud_talker(spoken.banks)
                self._check_one_speaker(clips, earlier)
            return self.voiceprint(spoken, earlier)

        return PromptedEnrollment(self.stream, build, self._word_limit("enrollment"))

    def voiceprint(self, spoken: Spoken, earlier: Voiceprint | None = None) -> Voiceprint:
        before = {name: part.arrays for name, part in earlier.parts.items()} if earlier else {}
        parts = self._phone_parts(spoken.phones, before)
        for name, scorer in self.scorers.on_speech.items():
            if scorer is self.scorers.embedding and self.scorers.embeds_by_words:
                parts |= word_embedding.enroll(scorer, spoken, len(self.hmms.lexicon.forms), before)
            else:
                parts[name] = scorer.enroll(spoken.banks, before.get(name))
        return self._labelled(parts)

    def decoy(self, rng: np.random.Generator) -> Voiceprint:
        parts = {name: scorer.decoy(rng) for name, scorer in self.scorers.on_speech.items()}
        return self._labelled(self._cohort_speaker_parts | parts)

    def index_vector(self, voiceprint: Voiceprint) -> Floats | None:
        return index_vector(voiceprint.parts[LARGE].arrays) if LARGE in self.extractors else None

    def _check_one_speaker(self, clips: Sequence[Clip], earlier: Voiceprint | None) -> None:
        """The first take of every digit, or the earlier voiceprint, judges the other strings."""
        calibration = calibration_in(self._pack, self.recipe)
        first, later = ([], clips) if earlier else split_at_coverage(clips)
        if calibration is None or not later:
            return
        reference = [earlier or self.voiceprint(Spoken.joined([clip.spoken for clip in first]))]
        comparisons = (VoiceComparison(self.scorers, each) for each in prompt_sized(later))
        ratios = [calibration.fusion(each.evidence(reference))[0] for each in comparisons]
        if earlier and np.mean(ratios) <= 0:
            raise VoxgateError(
                "mixed_speakers", "this does not sound like the speaker who is already enrolled"
            )
        # It takes as much evidence to call a string another's as to accept one.
        if min(ratios, default=0) <= -calibration.accept_at(self._preset.target_far):
            raise VoxgateError(
                "mixed_speakers", "the digits sound like more than one person; enroll one speaker"
            )

    def _word_limit(self, stage: str) -> float:
        """The largest shortfall that passes the word check."""
        return float(section(self._pack, sections.WORD_LIMITS)[stage])

    @cached_property
    def _cohort_speaker_parts(self) -> dict[str, Arrays]:
        library = Library.from_arrays(section(self._pack, sections.LIBRARY))
        own = library.speakers == 0
        phones = [
            Phone(triphone, means, means, self._averages["sounds"][triphone])
            for triphone, means in zip(
                library.triphones[own], library.state_means[own], strict=True
            )
        ]
        return self._phone_parts(phones, {})

    def _phone_parts(self, phones: Sequence[Phone], before: dict[str, Arrays]) -> dict[str, Arrays]:
        parts = {WORDS: word_check.enroll(phones, self.hmms.lexicon, before.get(WORDS))}
        for name, scorer in self.scorers.on_phones.items():
            parts[name] = scorer.enroll(phones, before.get(name))
        return parts

    def _labelled(self, parts: dict[str, Arrays]) -> Voiceprint:
        extractors = {word_embedding.SHIFTS: self.extractors.get(LARGE, ""), **self.extractors}
        labelled = {name: Part(extractors[name], arrays) for name, arrays in parts.items()}
        return Voiceprint(labelled, self._pack.id)
