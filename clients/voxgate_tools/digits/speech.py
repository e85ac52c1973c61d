"""Training a language's phone HMMs on transcribed voices."""

from collections.abc import Callable, Sequence

from voxgate.errors import VoxgateError
from voxgate_models.arrays import Floats
from voxgate_models.digits.acoustics import BANKS
from voxgate_models.digits.distortion import Random
from voxgate_models.digits.hmm_training import Transcribed, fit_perceptron, flat_start
from voxgate_models.digits.hmms import PhoneHmms
from voxgate_models.digits.lexicon import Lexicon
from voxgate_tools.digits.lexicon_files import spelling
from voxgate_tools.training.material import Voice

# Aligning takes memory in proportion to frames times words.
LONGEST_UTTERANCE_FRAMES = 6_000
_FRAMES_PER_ROUND = 3_500
_FEWEST_ROUNDS = 8
_MOST_ROUNDS = 400


def transcribed(voice: Voice, lexicon: Lexicon) -> list[tuple[Floats, Transcribed]]:
    """The clips that can be aligned: not too long or too short, and with a word that is known."""
    usable = []
    for samples, words in zip(voice.takes, voice.words, strict=True):
        spelled = [spelling(word) for word in words]
        frames = BANKS.frame_count(len(samples))
        known = any(word in lexicon.words for word in spelled)
        if known and len(words) < frames <= LONGEST_UTTERANCE_FRAMES:
            usable.append((samples, Transcribed.flat(BANKS(samples), spelled, lexicon)))
    return [(samples, utterance) for samples, utterance in usable if utterance]


def train_hmms(
    voices: Sequence[Voice],
    lexicon: Lexicon,
    noises: Sequence[Floats],
    random: Random,
    effort: float = 1.0,
    on_round: Callable[[int, int], None] = lambda done, total: None,
) -> PhoneHmms:
    utterances = [each for voice in voices for _, each in transcribed(voice, lexicon)]
    frames = sum(len(each.banks) for each in utterances)
    if frames < 3_000:
        raise VoxgateError(
            "too_little_data",
            "the phone HMMs need at least 30 s of speech whose words are in the lexicon, in"
            " utterances of up to a minute; check the corpus's `text` file",
        )
    flat_start(utterances, lexicon, random)
    rounds = max(_FEWEST_ROUNDS, round(effort * min(frames / _FRAMES_PER_ROUND, _MOST_ROUNDS)))
    hidden = (384, 256, 256) if rounds > 100 else (192, 128)
    # Dither, because recorded noises are padded with digital silence.
    hisses = [BANKS(noise + random.normal(0, 1e-4, len(noise))) for noise in noises]
    acoustics = fit_perceptron(utterances, lexicon, hidden, rounds, hisses, random, on_round)
    # Through the stored form, so that whatever is fitted next sees the weights that users get.
    return PhoneHmms.from_arrays(PhoneHmms(acoustics, lexicon).to_arrays())
