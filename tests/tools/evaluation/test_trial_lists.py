import pytest

from corpora import write_tables
from voxgate import VoxgateError
from voxgate_tools.evaluation.trial_lists import read_evaluation


def named_trials(protocol):
    return [
        (protocol.models[model].name, protocol.tests[test].name, bool(target))
        for model, test, target in zip(*protocol.trials, strict=True)
    ]


def clips(model):
    return [str(clip.pieces[0]) for clip in model.clips]


@pytest.fixture
def kaldi(tmp_path):
    names = ["a1", "a2", "a3", "b1", "b2"]
    return write_tables(
        tmp_path / "data",
        wav_scp="".join(f"{name} {name}.wav\n" for name in names),
        utt2spk="".join(f"{name} {name[0]}\n" for name in names),
    )


def test_a_voxceleb_list_keeps_its_order_and_repeats_and_finds_its_speakers(tmp_path):
    write_tables(tmp_path / "wav" / "x", **{"1_wav": "", "2_wav": ""})
    lines = ["1 x/1.wav x/2.wav", "0 x/1.wav y/1.wav", "1 x/3.wav x/2.wav", "1 x/1.wav x/2.wav"]
    protocol = read_evaluation(write_tables(tmp_path, list="\n".join(lines)) / "list")
    assert named_trials(protocol) == [(a, b, n == "1") for n, a, b in map(str.split, lines)]
    assert (len(protocol.models), len(protocol.tests)) == (2, 2)
    assert protocol.tests[0].speech.pieces[0].utterance.path == tmp_path / "wav" / "x" / "2.wav"
    (first, third), (second, stranger) = protocol.speaker_numbers
    assert first == second == third != stranger


def test_a_kaldi_model_is_an_utterance_or_a_speaker_less_the_tests(kaldi):
    protocol = read_evaluation(write_tables(kaldi, trials="a a3 target\nb1 a3 NonTarget\n"))
    assert named_trials(protocol) == [("a", "a3", True), ("b1", "a3", False)]
    assert list(map(clips, protocol.models)) == [["a1", "a2"], ["b1"]]


def test_models_may_come_from_another_directory(kaldi, tmp_path):
    enroll = write_tables(tmp_path / "enroll", wav_scp="e e.wav", utt2spk="e a")
    write_tables(tmp_path, list="a a1 target")
    assert clips(read_evaluation(tmp_path / "list", kaldi, enroll).models[0]) == ["e"]


def test_a_list_in_a_protocol_picks_among_its_pairs(kaldi, tmp_path):
    tables = {"corpus": "../data", "enroll": "a a1\nb b1", "tests": "t a k=v a2\nu b - b2"}
    protocol = read_evaluation(write_tables(tmp_path / "p", **tables, trials="b t nontarget"))
    assert named_trials(protocol) == [("b", "t", False)]
    assert protocol.tests[0].tags == {"k": "v"}


@pytest.mark.parametrize(
    ("trials", "cause"),
    [
        ("a a1 target\na a2", "line 2: expected"),
        ("a a1 maybe", "line 1: expected"),
        ("a a1 target\nc a2 nontarget", "line 2: 'c' is not in"),
        ("b b1 target\nb b2 target", "--enroll-corpus"),
        ("", "is empty"),
    ],
)
def test_a_bad_list_is_refused_by_cause(kaldi, trials, cause):
    with pytest.raises(VoxgateError, match=cause):
        read_evaluation(write_tables(kaldi, trials=trials))


def test_a_list_far_from_its_audio_says_how_to_find_it(tmp_path):
    with pytest.raises(VoxgateError, match="--corpus"):
        read_evaluation(write_tables(tmp_path, list="1 a.wav b.wav") / "list")
