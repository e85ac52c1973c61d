import numpy as np
import pytest

from corpora import hiss, write_tables, write_wav
from voxgate import VoxgateError
from voxgate_tools.evaluation.kaldi import Corpus
from voxgate_tools.evaluation.recordings import Recordings


def test_segments_labels_and_paths_with_spaces(tmp_path):
    samples = hiss(2)
    write_wav(tmp_path / "my audio" / "é 1.wav", samples)
    write_tables(
        tmp_path,
        wav_scp="rec my audio/é 1.wav\n",
        segments="a rec 0.5 1.25\nb rec 1.5 -1\n",
        utt2spk="a Zoë Smith\nb Zoë Smith\n",
        spk2gender='"Zoë Smith" F\n',
        text="a 4  2\n",
        utt2emotion="b Anger\n",
    )
    corpus = Corpus(tmp_path)
    a, b = corpus.by_speaker()["Zoë Smith"]
    assert (a.words, a.sex, a.emotion, b.words, b.emotion) == (("4", "2"), "f", None, (), "anger")
    np.testing.assert_array_equal(corpus.samples(a), samples[8000:20000])
    np.testing.assert_array_equal(corpus.samples("b"), samples[24000:])


def test_other_rates_arrive_at_16_khz(tmp_path):
    write_wav(tmp_path / "a.wav", 0.5 * np.sin(2 * np.pi * 440 * np.arange(8000) / 8000), 8000)
    samples = Corpus(write_tables(tmp_path, wav_scp="a a.wav", utt2spk="a ada")).samples("a")
    assert len(samples) == 16000
    assert np.argmax(np.abs(np.fft.rfft(samples))) == 440


def test_a_shell_pipe_is_named_and_never_run(tmp_path):
    pipe = f"touch {tmp_path / 'ran'} |"
    write_tables(tmp_path, wav_scp=f"a {pipe}\n", utt2spk="a ada\n")
    with pytest.raises(VoxgateError, match="shell pipe") as refusal:
        Corpus(tmp_path)
    assert pipe in refusal.value.message
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("segments", "cause"),
    [
        ("a rec 0,5 1,5", "like 1.5 2.75"),
        ("a rec 2 1", "later end"),
        ("a rec nan 1", "later end"),
        ("a other 0 1", "'other' is not in wav.scp"),
        ("a rec 0", "expected `utterance recording start end"),
        ("b rec 0 1", "no speaker for 'b'"),
    ],
)
def test_a_bad_segment_is_refused_by_cause(tmp_path, segments, cause):
    write_tables(tmp_path, wav_scp="rec a.wav", utt2spk="a ada", segments=segments)
    with pytest.raises(VoxgateError, match=cause):
        Corpus(tmp_path)


def test_the_cache_keeps_the_latest_recordings_within_its_bound(tmp_path):
    a, b, c = (write_wav(tmp_path / f"{n}.wav", hiss(1, n)) for n in range(3))
    recordings = Recordings(cache_bytes=2 * 16000 * 4)
    first_a, first_b = recordings.whole(a), recordings.whole(b)
    recordings.whole(a)
    recordings.whole(c)
    assert recordings.whole(a) is first_a
    assert recordings.whole(b) is not first_b
