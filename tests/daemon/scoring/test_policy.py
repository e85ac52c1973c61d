from hypothesis import given
from hypothesis import strategies as st

from voxgate_daemon.scoring.policy import UNCALIBRATED, Policy

POLICY = Policy(accept_at=5, reject_at=-7)


def test_a_near_miss_is_looked_at_again_sooner_than_a_far_one():
    near, far, nearly_rejected = (POLICY.worth_a_look_at(score, 2) for score in (4.5, -1, -6.5))
    assert near == nearly_rejected < 2 * 1.2 < 2 * 1.7 < far


@given(st.sampled_from([POLICY, UNCALIBRATED]), st.floats(-7, 5), st.floats(0.5, 60))
def test_no_score_puts_the_next_look_off_for_long(policy, score, seconds):
    assert seconds <= policy.worth_a_look_at(score, seconds) < 3 * seconds
