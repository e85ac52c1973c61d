import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxgate_daemon.scoring.one_speaker import NETWORK
from voxgate_models.pack import shipped_pack
from voxgate_models.second_voice import Finding, SecondVoiceFinder, split

SEEDS = st.integers(0, 2**32 - 1)


def parted(voices, clips=None):
    return Finding(0, None, voices, clips, split(voices))


def test_a_second_parting_keeps_clips_whole_where_that_leaves_two_parts():
    voices = np.array([0, 1, 0, 0, 0, 0, 0, 1, 1, 1.0])[:, None]
    _, by_clip = parted(voices, np.repeat([0, 1, 2], [3, 4, 3])).partings()
    assert by_clip.minority.tolist() == [False] * 7 + [True] * 3
    assert len([*parted(voices, np.zeros(10, int)).partings()]) == 1


@pytest.mark.parametrize(("blocks", "partings"), [(3, 1), (8, 2)])
def test_a_clip_of_one_word_is_not_judged_alone(blocks, partings):
    voices = np.repeat([0, 1.0], [80, 20])[:, None]
    clips = np.repeat([0, 1], [100 - blocks, blocks])
    assert len([*parted(voices, clips).partings()]) == partings


@given(SEEDS, st.integers(20, 200), st.floats(0.17, 0.45))
def test_two_groups_are_parted_wherever_their_members_lie(seed, count, share):
    rng = np.random.default_rng(seed)
    others = rng.permutation(count) < round(share * count)
    finding = parted(rng.normal(0, 0.1, (count, 8)) + 3 * others[:, None])
    assert finding.minority.tolist() == others.tolist()
    assert finding.apart == pytest.approx(8 * 9 * others.var(), rel=0.1)


@given(SEEDS, st.integers(2, 200))
def test_any_split_leaves_both_parts_some_and_explains_no_more_than_there_is(seed, count):
    vectors = np.random.default_rng(seed).standard_cauchy((count, 4))
    finding = parted(vectors)
    assert max(1, 0.15 * count - 0.5) <= finding.minority.sum() <= count / 2
    assert 0 < finding.apart <= vectors.var(axis=0).sum() * (1 + 1e-9)


@pytest.mark.parametrize(("frames", "heard"), [(319, 300), (1210, 1200), (18_000, 4800)])
def test_the_level_does_not_matter_and_long_speech_is_sampled(frames, heard):
    finder = SecondVoiceFinder(shipped_pack("second-voice").sections[NETWORK])
    banks = np.random.default_rng(0).normal(0, 2, (frames, 80)).astype(np.float32)
    quiet, loud = finder(banks), finder(banks + 5)
    assert loud.behind == pytest.approx(quiet.behind, abs=1e-3)
    assert quiet.banks.size == 80 * heard
