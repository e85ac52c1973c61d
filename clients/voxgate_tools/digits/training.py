"""Training a digit pack: phone HMMs, a cohort, the word check's limits and the calibrations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import msgspec
import numpy as np

from voxgate.errors import VoxgateError
from voxgate_daemon.digits import PromptedSystem, sections
from voxgate_daemon.digits.sections import CohortSpeaker
from voxgate_daemon.scoring.free_speech import FreeSpeechSystem
from voxgate_daemon.scoring.policy import with_calibration
from voxgate_daemon.scoring.preset import Preset, load_preset, preset_names
from voxgate_daemon.scoring.scorers import allowance_section, section
from voxgate_models.arrays import Arrays
from voxgate_models.calibration_fit import fit_calibration
from voxgate_models.digits.distortion import Random
from voxgate_models.digits.hmms import PhoneHmms
from voxgate_models.digits.lexicon import Lexicon
from voxgate_models.digits.spoken import Spoken
from voxgate_models.embedding import Embedder, EmbeddingScorer, index_vector
from voxgate_models.pack import Pack, shipped_pack
from voxgate_tools.digits.development import Development
from voxgate_tools.digits.lexicon_files import read_lexicon
from voxgate_tools.digits.speech import train_hmms
from voxgate_tools.digits.takes import DigitVoice, digit_voice
from voxgate_tools.training.material import Material, Voice
from voxgate_tools.training.scenes import ALL_KINDS
from voxgate_tools.training.speech_pack import Progress

COHORT_SIZE = 40
FEWEST_VOICES = 8
MOST_VOICES = 200
_LARGEST_CAST = 21
# Each kind of site gets scenes until this many voices have been tested there.
_VOICES_PER_KIND = 30


@dataclass(frozen=True, eq=False)
class _Language:
    """HMMs for one language's digits, and the voices that can serve as its cohort."""

    pack: Pack
    lexicon: Lexicon
    voices: Sequence[DigitVoice]
    speakers: Sequence[CohortSpeaker]
    extractor: str | None

    def with_cohort(self, members: Sequence[int]) -> Pack:
        cohort = [self.speakers[member] for member in members[:COHORT_SIZE]]
        return self.pack.updated(
            Pack(sections.cohort_sections(cohort, self.lexicon, self.extractor))
        )


def _words(voices: Sequence[Voice]) -> set[str]:
    return {word for voice in voices for words in voice.words for word in words}


def _digit_voices(
    voices: Sequence[Voice], hmms: PhoneHmms, lexicon: Lexicon, random: Random, progress: Progress
) -> list[DigitVoice]:
    found: list[DigitVoice] = []
    for done, index in enumerate(random.permutation(len(voices)).tolist(), 1):
        wanted = len(found) < MOST_VOICES
        if wanted and (voice := digit_voice(voices[index], hmms, lexicon, random)):
            found.append(voice)
        progress("Cutting out digits", done, len(voices))
    if len(found) < FEWEST_VOICES:
        raise VoxgateError(
            "too_little_data",
            f"only {len(found)} speakers say every digit, or every phone of the digits, at least"
            f" twice; a digit pack needs {FEWEST_VOICES}",
        )
    return found


def borrowed_from_free_speech(network: Embedder) -> dict[str, Arrays]:
    """Copies, so that a digit pack's calibration holds whatever becomes of the speech pack."""
    preset, pack = load_preset("default"), shipped_pack("speech")
    calibration = FreeSpeechSystem(preset, pack, network).calibration
    if calibration is None:
        return {}
    copied = f"backend/{network.extractor}", allowance_section(network)
    return {
        **{name: pack.sections[name] for name in copied},
        sections.free_speech_section(network.extractor): calibration.to_arrays(),
    }


def _language(
    hmms: PhoneHmms,
    voices: Sequence[DigitVoice],
    network: Embedder | None,
    averages: Arrays | None = None,
) -> _Language:
    spoken = []
    for voice in voices:
        readings = (hmms.read(samples, words) for samples, words in voice.strings())
        spoken.append(Spoken.joined([reading.spoken for reading in readings if reading]))
    sexes = [voice.sex for voice in voices]
    averages = averages or sections.averages([each.phones for each in spoken], sexes, hmms.lexicon)
    own = {sections.HMMS: hmms.to_arrays(), sections.AVERAGES: averages}
    scorer = None
    if network:
        own |= borrowed_from_free_speech(network)
        scorer = EmbeddingScorer(network, None)
    speakers = []
    for each, sex in zip(spoken, sexes, strict=True):
        part = scorer.enroll(each.banks[:1000]) if scorer else None
        embedding = index_vector(part) if part else None
        speakers.append(CohortSpeaker.of(each.phones, averages["floors"], sex, embedding))
    return _Language(
        Pack(own), hmms.lexicon, voices, speakers, scorer.extractor if scorer else None
    )


def _casts(
    language: _Language,
    visitors: Sequence[DigitVoice],
    kinds: Sequence[str],
    effort: float,
    random: Random,
) -> Iterator[tuple[str, Sequence[DigitVoice], Sequence[int]]]:
    """Each scene's kind of site, its cast, and a cohort that shares no voice with the cast."""
    count = len(language.voices)
    size = min(_LARGEST_CAST, len(visitors) or count // 2)
    for kind in list(kinds) * max(1, int(np.ceil(effort * _VOICES_PER_KIND / size))):
        order = random.permutation(count).tolist()
        if visitors:
            yield (
                kind,
                [visitors[i] for i in random.permutation(len(visitors))[:size].tolist()],
                order,
            )
        else:
            yield kind, [language.voices[i] for i in order[:size]], order[size:]


def _variants(presets: Sequence[Preset], network: Embedder | None) -> list[Preset]:
    """The presets, by default all prompted ones, without the network and with any given."""
    presets = presets or [preset for preset in map(load_preset, preset_names()) if preset.prompted]
    variants = [preset.without_network() for preset in presets] + (list(presets) if network else [])
    return list({preset.scorers: preset for preset in variants}.values())


def train_digit_pack(
    material: Material,
    lexicon: str,
    network: Embedder | None = None,
    *,
    words_only: Material | None = None,
    abroad: tuple[Material, str] | None = None,
    keep_hmms: Pack | None = None,
    presets: Sequence[Preset] = (),
    kinds: Sequence[str] = ALL_KINDS,
    effort: float = 1.0,
    seed: int = 0,
    progress: Progress = lambda *_: None,
) -> Pack:
    """A pack for the digits of `lexicon`, from the transcribed voices of `material`.

    `words_only` is more speech for the HMMs alone. `abroad` is real digits in another language,
    with a lexicon in this one's phones: if the voices of `material` never say the digits, it
    shows the calibration how real ones fare against a spliced cohort.
    """
    voices = [voice for voice in material.voices if any(voice.words)]
    extra = words_only.voices if words_only else ()
    words = read_lexicon(lexicon, _words([*voices, *extra]))
    random = np.random.default_rng(seed)
    if keep_hmms:
        hmms = PhoneHmms.from_arrays(section(keep_hmms, sections.HMMS))
        words = _in_phones_of(hmms, words, lexicon)
    else:
        on_round = partial(progress, "Training the phone HMMs")
        hmms = train_hmms([*voices, *extra], words, material.noises, random, effort, on_round)
    # Seeded afresh, so that kept HMMs lead to the same pack as newly trained ones.
    random = np.random.default_rng(seed)
    averages = keep_hmms.sections.get(sections.AVERAGES) if keep_hmms else None
    home = _language(hmms, _digit_voices(voices, hmms, words, random, progress), network, averages)
    plan = [("home", home, cast) for cast in _casts(home, (), kinds, effort, random)]
    if abroad:
        theirs = _in_phones_of(hmms, read_lexicon(abroad[1], _words(abroad[0].voices)), abroad[1])
        foreign = replace(hmms, lexicon=theirs)
        away = _language(foreign, _digit_voices(voices, foreign, words, random, progress), network)
        visitors = _digit_voices(abroad[0].voices, foreign, theirs, random, progress)
        plan += [("abroad", away, cast) for cast in _casts(away, visitors, kinds, effort, random)]

    presets = _variants(presets, network)
    scorers = tuple(dict.fromkeys(name for preset in presets for name in preset.scorers))
    everything = msgspec.structs.replace(presets[0], scorers=scorers)
    development = Development()
    for done, (place, language, (kind, cast, cohort)) in enumerate(plan, 1):
        system = PromptedSystem(everything, language.with_cohort(cohort), network)
        elsewhere = "clean" if kind != "clean" and random.random() < 0.7 else random.choice(kinds)
        sites = material.site(random, kind), material.site(random, elsewhere)
        development.play(system, cast, sites, f"{place}, {kind}", random)
        progress("Calibrating", done, len(plan))
    return _calibrated(home.with_cohort(range(len(home.voices))), presets, network, development)


def _in_phones_of(hmms: PhoneHmms, lexicon: Lexicon, source: str) -> Lexicon:
    if unknown := set(lexicon.phones) - set(hmms.lexicon.phones):
        raise VoxgateError("bad_lexicon", f"{source}: the HMMs have no phone {min(unknown)!r}")
    return replace(lexicon, phones=hmms.lexicon.phones)


def _calibrated(
    pack: Pack, presets: Sequence[Preset], network: Embedder | None, development: Development
) -> Pack:
    pack = pack.updated(Pack({sections.WORD_LIMITS: development.word_limits()}))
    for preset in presets:
        calibration = fit_calibration(development.observations(preset.scorers))
        pack = with_calibration(pack, PromptedSystem(preset, pack, network).recipe, calibration)
    return pack
