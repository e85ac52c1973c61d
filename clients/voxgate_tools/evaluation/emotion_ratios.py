"""The score-selection paper's tests (its Table 1): three sentences, partly emotional."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from voxgate_tools.evaluation.protocol import Test, tag_value
from voxgate_tools.evaluation.recordings import Utterance
from voxgate_tools.evaluation.speech import Piece, Speech

NEUTRAL = "neutral"
SENTENCES_PER_TEST = 3
# The emotion ratio in percent, and how many of the three sentences that makes emotional.
EMOTIONAL_SENTENCES = {0: 0.0, 20: 0.6, 33: 1.0, 50: 1.5, 67: 2.0, 80: 2.4, 100: 3.0}

_Twins = tuple[Utterance, Utterance]


def split_by_emotion(
    utterances: Sequence[Utterance], enroll_sentences: int
) -> tuple[list[Utterance], list[Test]]:
    """One speaker's enrollment, neutral takes of the first sentences, and tests from the rest."""
    neutral = _takes_by_sentence(utterances, NEUTRAL)
    sentences = list(neutral)
    enrollment = [take for sentence in sentences[:enroll_sentences] for take in neutral[sentence]]
    tests: list[Test] = []
    for emotion in sorted({each.emotion for each in utterances if each.emotion} - {NEUTRAL}):
        emotional = _takes_by_sentence(utterances, emotion)
        twins_by_sentence = [
            zip(neutral[sentence], emotional.get(sentence, ()), strict=False)
            for sentence in sentences[enroll_sentences:]
        ]
        # Take by take, so that a test does not repeat a sentence.
        twins = [each for take in zip_longest(*twins_by_sentence) for each in take if each]
        tests += _tests(twins, emotion)
    return enrollment, tests


def _takes_by_sentence(
    utterances: Sequence[Utterance], emotion: str
) -> dict[str | int, list[Utterance]]:
    """Without transcripts, an emotion's nth utterance is taken to be the nth sentence."""
    takes: dict[str | int, list[Utterance]] = {}
    for position, utterance in enumerate(each for each in utterances if each.emotion == emotion):
        takes.setdefault(utterance.text or position, []).append(utterance)
    return takes


def _tests(twins: Sequence[_Twins], emotion: str) -> Iterator[Test]:
    for number in range(len(twins) // SENTENCES_PER_TEST):
        triple = twins[number * SENTENCES_PER_TEST : (number + 1) * SENTENCES_PER_TEST]
        speaker = triple[0][0].speaker
        for ratio, length in EMOTIONAL_SENTENCES.items():
            # Table 1 has 45 mixed tests for 15 pure ones: the emotion starts at each sentence.
            for first in range(SENTENCES_PER_TEST if 0 < ratio < 100 else 1):
                pieces = [
                    piece
                    for place, pair in enumerate(triple)
                    for piece in _splice(pair, length - (place - first) % SENTENCES_PER_TEST)
                ]
                yield Test(
                    f"{speaker}-{emotion}-{ratio}-{number + 1}{'abc'[first]}",
                    speaker,
                    Speech(tuple(pieces)),
                    {"emotion": tag_value(emotion), "ratio": str(ratio)},
                )


def _splice(twins: _Twins, emotional_share: float) -> list[Piece]:
    """One sentence that starts in its emotional take and ends in its neutral one."""
    neutral, emotional = twins
    cut = round(min(max(emotional_share, 0), 1), 6)
    pieces = Piece(emotional, 0, cut), Piece(neutral, cut, 1)
    return [piece for piece in pieces if piece.start < piece.end]
