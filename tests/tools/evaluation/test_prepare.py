from collections import Counter

import pytest

from corpora import hiss, write_tables, write_wav
from voxgate import VoxgateError
from voxgate_tools.evaluation.prepare import Design, prepare
from voxgate_tools.evaluation.protocol import read_protocol


def prepared(tmp_path, files, **design):
    for name in files:
        write_wav(tmp_path / "source" / name, hiss(0.1))
    prepare(tmp_path / "source", tmp_path / "protocol", Design(**design))
    return read_protocol(tmp_path / "protocol")


def utterances(*speech):
    return [piece.utterance for each in speech for piece in each.pieces]


def test_a_folder_per_speaker_with_any_names(tmp_path):
    speakers = ["Zoe\u0308 Smith", "李明", '#1 "Al"']
    files = [f"{speaker}/take {n}.WAV" for speaker in speakers for n in range(4)]
    protocol = prepared(tmp_path, [*files, "李明/._take 0.wav", "guest/only.wav"])
    assert {model.name for model in protocol.models} == {"Zoë_Smith", "李明", '#1_"Al"'}
    assert [len(model.clips) for model in protocol.models] == [2, 2, 2]
    assert len(protocol.tests) == 7
    assert all(len(protocol.audio(test.speech)) == 1600 for test in protocol.tests)


def test_librispeech_tests_come_from_other_chapters(tmp_path):
    files = [f"dev/{r}/{c}/{r}-{c}-000{n}.flac" for r in "12" for c in "78" for n in range(3)]
    source = write_tables(tmp_path / "source", SPEAKERS_TXT=";ID |SEX| NAME\n1 | F | A\n2 | M | B")
    write_tables(source / "dev/1/8", **{"1-8_trans_txt": "1-8-0000 GOOD DAY"})
    protocol = prepared(tmp_path, files, enroll_seconds=0.15)
    assert [each.name for each in utterances(*protocol.models[0].clips)] == ["1-7-0000", "1-7-0001"]
    assert {test.name.split("-")[1] for test in protocol.tests} == {"8"}
    assert (protocol.tests[0].speech.words, protocol.tests[0].speech.sex) == (("GOOD", "DAY"), "f")


def test_crema_d_gives_emotion_ratio_tests_and_a_separate_cohort(tmp_path):
    files = [
        f"AudioWAV/{actor}_{sentence}_{emotion}_XX.wav"
        for actor in (1001, 1002, 1003)
        for sentence in ("DFA", "IEO", "IOM", "ITH")
        for emotion in ("NEU", "HAP")
    ]
    sexes = '"ActorID","Age","Sex"\n1001,51,"Male"\n1002,21,"Male"\n1003,21,"Male"\n'
    write_tables(tmp_path / "source", VideoDemographics_csv=sexes)
    files.append("AudioMP3/1001_DFA_NEU_XX.mp3")
    protocol = prepared(tmp_path, files, enroll_sentences=1, cohort_speakers=1)
    assert (len(protocol.models), len(protocol.cohort), len(protocol.tests)) == (2, 1, 34)
    assert {test.tags["emotion"] for test in protocol.tests} == {"elation"}
    enrolled = utterances(*(model.clips[0] for model in protocol.models + protocol.cohort))
    assert {(each.path.suffix, each.sex, each.emotion) for each in enrolled} == {
        (".wav", "m", "neutral")
    }


@pytest.mark.parametrize("transcribed", [True, False])
def test_a_corpus_shaped_like_masc_gives_the_papers_table_1(tmp_path, transcribed):
    takes = {
        f"{speaker}-{emotion}-{sentence:02}-{take}": (speaker, emotion, sentence)
        for speaker in "ab"
        for emotion in ("neutral", "anger")
        for sentence in range(20)
        for take in range(3)
    }
    columns = {"utt2spk": 0, "utt2emotion": 1} | ({"text": 2} if transcribed else {})
    write_tables(
        tmp_path / "source",
        wav_scp="".join(f"{name} {name}.wav\n" for name in takes),
        **{t: "".join(f"{n} {row[c]}\n" for n, row in takes.items()) for t, c in columns.items()},
    )
    protocol = prepared(tmp_path, [], enroll_sentences=5 if transcribed else 15)
    enrolled = {takes[each.name][1:] for each in utterances(*protocol.models[0].clips)}
    assert enrolled == {("neutral", sentence) for sentence in range(5)}
    assert len(protocol.models[0].clips) == 15
    counts = Counter(int(test.tags["ratio"]) for test in protocol.tests if test.speaker == "a")
    assert counts == {0: 15, 20: 45, 33: 45, 50: 45, 67: 45, 80: 45, 100: 15}
    for test in protocol.tests:
        lengths = Counter()
        for piece in test.speech.pieces:
            lengths[piece.utterance.emotion] += piece.end - piece.start
            assert takes[piece.utterance.name][2] >= 5
        assert lengths.total() == pytest.approx(3)
        assert round(100 * lengths["anger"] / 3) == int(test.tags["ratio"])


@pytest.mark.parametrize(
    ("files", "design", "cause"),
    [
        (["loose.wav"], {}, "a folder per speaker looks like"),
        (["a/1.wav", "a/2.wav"], {}, "needs two"),
        (["a b/1.wav", "a_b/2.wav"], {}, "share a name"),
        (["a/1.wav", "b/1.wav"], {"emotion_ratios": True}, "need a utt2emotion"),
    ],
)
def test_unusable_recordings_are_refused_and_nothing_is_written(tmp_path, files, design, cause):
    with pytest.raises(VoxgateError, match=cause):
        prepared(tmp_path, files, **design)
    assert not (tmp_path / "protocol").exists()


def test_an_existing_protocol_is_not_overwritten(tmp_path):
    write_tables(tmp_path / "protocol", tests="mine")
    with pytest.raises(VoxgateError, match="not empty"):
        prepared(tmp_path, ["a/1.wav", "a/2.wav", "b/1.wav", "b/2.wav"])
    assert (tmp_path / "protocol" / "tests").read_text() == "mine"
