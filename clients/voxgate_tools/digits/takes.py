"""Takes of each digit in each voice: cut out where it was said, or else spliced from its phones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from voxgate_models.arrays import STEP_SAMPLES, Floats
from voxgate_models.digits.acoustics import BANKS
from voxgate_models.digits.alignment import run_starts, word_spans
from voxgate_models.digits.distortion import Random
from voxgate_models.digits.hmm_training import Transcribed
from voxgate_models.digits.hmms import PhoneHmms
from voxgate_models.digits.lexicon import (
    DIGITS,
    STATES_PER_PHONE,
    Lexicon,
    Pronunciation,
    Triphone,
    triphones_of,
)
from voxgate_tools.digits.speech import transcribed
from voxgate_tools.training.material import Voice

MOST_TAKES = 6
SPLICED_TAKES = 4
# A shorter "to" or "for" in running speech is too slurred to stand for a digit.
_SHORTEST_TAKE_FRAMES = 20
_MARGIN_FRAMES = 15
_FADE = np.linspace(0, 1, 64, dtype=np.float32)

# For each digit, the takes of each way of saying it.
type Takes = Mapping[str, Sequence[Sequence[Floats]]]


@dataclass(frozen=True, eq=False)
class DigitVoice:
    """Two sets of takes that share no audio, to enroll with and to test with."""

    name: str
    sex: str | None
    first: Takes
    second: Takes

    def strings(self) -> Iterator[tuple[Floats, tuple[str, ...]]]:
        """All the takes, as clips that hold one take of each digit that still has one."""
        ways = [(d, way) for takes in (self.first, self.second) for d in DIGITS for way in takes[d]]
        said = [(n, digit, take) for digit, way in ways for n, take in enumerate(way)]
        for number in sorted({n for n, _, _ in said}):
            own = [(take, digit) for n, digit, take in said if n == number]
            yield np.concatenate([take for take, _ in own]), tuple(digit for _, digit in own)


@dataclass(frozen=True, eq=False)
class _Segment:
    triphone: Triphone
    samples: Floats  # of the whole utterance
    start: int
    stop: int


def _sample(frame: int) -> int:
    """Where a frame takes over from the one before."""
    return frame * STEP_SAMPLES + (BANKS.window_samples - STEP_SAMPLES) // 2


def _spoken_words(
    samples: Floats, utterance: Transcribed
) -> Iterator[tuple[Pronunciation, Floats]]:
    """Each word that is long enough, with a little of the silence around it."""
    spans = word_spans(utterance.graph, utterance.path)
    stops = [0, *(span.stop for _, span in spans)]
    starts = [*(span.start for _, span in spans[1:]), len(utterance.path)]
    for (way, span), before, after in zip(spans, stops, starts, strict=False):
        if span.stop - span.start >= _SHORTEST_TAKE_FRAMES:
            start = max(before, span.start - _MARGIN_FRAMES)
            yield way, samples[_sample(start) : _sample(min(after, span.stop + _MARGIN_FRAMES))]


def _segments(samples: Floats, utterance: Transcribed) -> Iterator[_Segment]:
    phones = utterance.graph.places[utterance.path] // STATES_PER_PHONE
    for way, span in word_spans(utterance.graph, utterance.path):
        edges = [*(span.start + run_starts(phones[span])).tolist(), span.stop]
        for triphone, (start, stop) in zip(triphones_of(way), pairwise(edges), strict=False):
            yield _Segment(triphone, samples, _sample(start), _sample(stop))


def _choose(wanted: Triphone, own: Sequence[_Segment], random: Random) -> _Segment:
    """A long segment in the same context if there is one, backing off to the bare phone."""
    merits = [
        1.5 * ((each.triphone[0] == wanted[0]) + (each.triphone[2] == wanted[2]))
        + 2 * np.log(min(each.stop - each.start, 20 * STEP_SAMPLES))
        for each in own
    ]
    return own[int(np.argmax(merits + 0.7 * random.gumbel(size=len(own))))]


def _splice(segments: Sequence[_Segment]) -> Floats:
    joined = np.zeros(_MARGIN_FRAMES // 3 * STEP_SAMPLES, np.float32)
    for segment in segments:
        piece = segment.samples[segment.start - len(_FADE) : segment.stop].copy()
        piece[: len(_FADE)] = _FADE * piece[: len(_FADE)] + _FADE[::-1] * joined[-len(_FADE) :]
        joined = np.concatenate([joined[: -len(_FADE)], piece])
    joined[-len(_FADE) :] *= _FADE[::-1]
    return joined


def _takes(
    aligned: Sequence[tuple[Floats, Transcribed]], lexicon: Lexicon, random: Random
) -> Takes:
    said: dict[Pronunciation, list[Floats]] = {}
    by_phone: dict[str, list[_Segment]] = {}
    for samples, utterance in aligned:
        for way, take in _spoken_words(samples, utterance):
            said.setdefault(way, []).append(take)
        for segment in _segments(samples, utterance):
            by_phone.setdefault(segment.triphone[1], []).append(segment)
    takes: dict[str, list[list[Floats]]] = {digit: [] for digit in DIGITS}
    for digit, way in lexicon.forms:
        own = said.get(way, [])[:MOST_TAKES]
        if len(own) < 2 and set(way) <= by_phone.keys():
            own += [
                _splice([_choose(each, by_phone[each[1]], random) for each in triphones_of(way)])
                for _ in range(SPLICED_TAKES - len(own))
            ]
        if own:
            takes[digit].append(own)
    return takes


def digit_voice(
    voice: Voice, hmms: PhoneHmms, lexicon: Lexicon, random: Random
) -> DigitVoice | None:
    """The digits of `hmms` in this voice, whose words `lexicon` has. None if a phone is lacking."""
    aligned = transcribed(voice, lexicon)
    for _, utterance in aligned:
        utterance.realign(hmms.acoustics.likelihoods(utterance.banks))
    # Dealt out in the order of their words, so that both halves get takes of every digit.
    aligned.sort(key=lambda pair: pair[1].graph.ways)
    halves = [_takes(aligned[half::2], hmms.lexicon, random) for half in (0, 1)]
    complete = all(ways for takes in halves for ways in takes.values())
    return DigitVoice(voice.name, voice.sex, *halves) if complete else None
