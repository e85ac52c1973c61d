from hypothesis import given
from hypothesis import strategies as st

from voxgate_daemon.scoring.policy import Policy

POLICY = Policy(accept_at=5, reject_at=-4)
SCORES = st.floats(-4, 5)


def test_a_score_near_either_threshold_is_looked_at_again_sooner_than_one_far_from_both():
    looks = [POLICY.is_worth_a_look(score, 1.2, final=False) for score in (4.5, 0, -3.5)]
    assert looks == [True, False, True]


def test_the_final_look_is_skipped_only_if_it_could_hardly_accept():
    looks = [POLICY.is_worth_a_look(score, 1.2, final=True) for score in (4.5, 2.5, 0, -3.5)]
    assert looks == [True, True, False, False]


@given(SCORES, st.floats(1, 10), st.floats(1, 10), st.booleans())
def test_more_speech_never_makes_a_look_less_worth_it(score, growth, more, final):
    sooner, later = (POLICY.is_worth_a_look(score, g, final) for g in (growth, growth * more))
    assert later or not sooner


@given(SCORES, st.booleans())
def test_no_score_puts_the_next_look_off_for_good(score, final):
    assert POLICY.is_worth_a_look(score, 6, final)
