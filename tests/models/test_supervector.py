import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voxgate_daemon.scoring import load_preset
from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_daemon.scoring.scorers import build_scorer
from voxgate_models.pack import shipped_pack
from voxgate_models.supervector import SUPERVECTORS
from voxgate_tools.demo.voices import ADA, CLEO

PRESET, PACK = load_preset("default"), shipped_pack("speech")
speech = FrontEnd(PRESET, PACK).speech


@pytest.fixture(scope="module", params=SUPERVECTORS)
def scorer(request):
    return build_scorer(request.param, PRESET, PACK, None)


def test_a_voice_is_nearer_its_own_enrollment_than_another_womans_or_a_decoy(scorer):
    parts = [scorer.enroll(speech(np.concatenate(each.enrollment()))) for each in (ADA, CLEO)]
    parts.append(scorer.decoy(np.random.default_rng(0)))
    own, *others = scorer.tally().evidence(speech(ADA.test()), parts).scores[:, 0]
    assert own > max(others) + 0.1


@settings(max_examples=10)
@given(gain_nats=st.floats(-20, 20))
def test_speech_matches_itself_whatever_its_level(scorer, gain_nats):
    banks = speech(ADA.test())
    evidence = scorer.tally().evidence(banks + np.float32(gain_nats), [scorer.enroll(banks)])
    np.testing.assert_allclose(evidence.scores, 1, atol=1e-3)


def test_adding_speech_is_like_enrolling_with_all_of_it_and_never_overflows():
    scorer, banks = build_scorer("fine-supervector", PRESET, PACK, None), speech(ADA.test())
    whole, added = scorer.enroll(banks), scorer.enroll(banks[200:], scorer.enroll(banks[:200]))
    for name in whole:
        np.testing.assert_allclose(added[name], whole[name], atol=0.01)
    years = scorer.enroll(banks, whole | {"counts": 1e6 * whole["counts"]})
    assert np.isfinite(years["shifts"]).all()
