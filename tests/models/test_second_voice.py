import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxgate_daemon.scoring.one_speaker import NETWORK
from voxgate_models.pack import shipped_pack
from voxgate_models.second_voice import SecondVoiceFinder, split

SEEDS = st.integers(0, 2**32 - 1)


@given(SEEDS, st.integers(20, 200), st.floats(0.17, 0.45))
def test_two_groups_are_parted_wherever_their_members_lie(seed, count, share):
    rng = np.random.default_rng(seed)
    others = rng.permutation(count) < round(share * count)
    minority, apart = split(rng.normal(0, 0.1, (count, 8)) + 3 * others[:, None])
    assert minority.tolist() == others.tolist()
    assert apart == pytest.approx(8 * 9 * others.var(), rel=0.1)


@given(SEEDS, st.integers(2, 200))
def test_any_split_leaves_both_parts_some_and_explains_no_more_than_there_is(seed, count):
    vectors = np.random.default_rng(seed).standard_cauchy((count, 4))
    minority, apart = split(vectors)
    assert max(1, 0.15 * count - 0.5) <= minority.sum() <= count / 2
    assert 0 < apart <= vectors.var(axis=0).sum() * (1 + 1e-9)


@pytest.mark.parametrize(("frames", "heard"), [(319, 300), (1210, 1200), (18_000, 4800)])
def test_the_level_does_not_matter_and_long_speech_is_sampled(frames, heard):
    finder = SecondVoiceFinder(shipped_pack("second-voice").sections[NETWORK])
    banks = np.random.default_rng(0).normal(0, 2, (frames, 80)).astype(np.float32)
    quiet, loud = finder(banks), finder(banks + 5)
    assert loud.behind == pytest.approx(quiet.behind, abs=1e-3)
    assert len(quiet.smaller) + len(quiet.larger) == heard
