"""A small Arabic pack, trained on cohort speakers and tried on others."""

from dataclasses import replace

import numpy as np
import pytest

from voxgate.errors import VoxgateError
from voxgate_daemon.digits.sections import HMMS
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_models.digits.hmms import PhoneHmms
from voxgate_models.pack import shipped_pack
from voxgate_tools.digits.cohort import cohort_pack
from voxgate_tools.digits.lexicon_files import read_lexicon
from voxgate_tools.digits.tables import paper_tables
from voxgate_tools.digits.takes import digit_voice
from voxgate_tools.digits.training import train_digit_pack
from voxgate_tools.evaluation.kaldi import Corpus
from voxgate_tools.evaluation.protocol import read_protocol
from voxgate_tools.training.material import Material, Voice

PRESET = load_preset("paper-projection")


@pytest.fixture(scope="module")
def protocol(shared):
    whole = read_protocol(shared / "protocols" / "digits-ar")
    cohort = tuple(replace(model, clips=model.clips[:40]) for model in whole.cohort[:8])
    speakers = {model.speaker for model in whole.models[:4]}
    tests = tuple(test for test in whole.tests if test.speaker in speakers)[::3]
    return replace(whole, models=whole.models[:4], tests=tests, cohort=cohort)


@pytest.fixture(scope="module")
def pack(protocol):
    return cohort_pack(PRESET, protocol)


def test_hmms_from_a_flat_start_tell_new_speakers_digits_apart(protocol, pack):
    hmms = PhoneHmms.from_arrays(pack.sections[HMMS])
    preferred = []
    for test in protocol.tests:
        samples, said = protocol.audio(test.speech), test.speech.words
        other = (str((int(said[0]) + 3) % 10), *said[1:])
        preferred.append(hmms.read(samples, said).shortfall < hmms.read(samples, other).shortfall)

    assert np.mean(preferred) > 0.85


def test_the_pack_is_calibrated_for_its_preset_and_no_other_is_borrowed(pack):
    over_english = shipped_pack("digits-en").updated(pack)

    assert Verifier(PRESET, over_english).calibrated
    assert not Verifier(load_preset("digits"), over_english).calibrated


def test_the_papers_tables_reach_as_far_as_the_cohort(protocol, pack):
    projections, gmms, named, _, storage = paper_tables(PRESET, pack, protocol)
    eers = {
        tuple(row[:2]): [float(cell.split()[0]) for cell in row[2:]] for row in projections.rows
    }

    assert list(eers) == [(h, n) for h in ("same", "other") for n in ("1", "2", "5", "8")]
    assert eers["same", "8"][2] < 5
    assert projections.rows[0][2].endswith("[25.7]")
    assert gmms.rows[0][:2] == ["same", "0"]
    assert named.rows[3][4] == "0.0 = 0/32"
    assert storage.rows[1][1:] == ["72 [72]", "120", "216 [216]", "216 [216]"]


def test_digits_spliced_from_read_speech_sound_like_those_digits(shared):
    corpus = Corpus(shared / "corpora" / "librispeech-background")
    utterances = corpus.by_speaker()["1088"]
    takes, words = [corpus.samples(u) for u in utterances], [u.words for u in utterances]
    hmms = PhoneHmms.from_arrays(shipped_pack("digits-en").sections[HMMS])
    lexicon = replace(read_lexicon("en", sum(words, ())), phones=hmms.lexicon.phones)
    voice = digit_voice(
        Voice("", "", "f", takes, 0, words), hmms, lexicon, np.random.default_rng(0)
    )

    def heard(take):
        return min("0123456789", key=lambda digit: hmms.read(take, (digit,)).shortfall)

    right = [heard(take) == digit for digit, ways in voice.first.items() for take in ways[0]]
    assert np.mean(right) > 0.8


def test_too_little_speech_and_an_unknown_language_are_refused(protocol, tmp_path):
    voice = Voice("ada", "", None, [np.ones(16_000, np.float32)], 1, [("1",)])
    with pytest.raises(VoxgateError, match="at least 30 s"):
        train_digit_pack(Material([voice]), "ar")
    with pytest.raises(VoxgateError, match="--set lexicon="):
        cohort_pack(PRESET, replace(protocol, corpus_directory=tmp_path / "numbers"))
