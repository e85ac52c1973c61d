from dataclasses import replace

import numpy as np
import pytest

from voxgate_tools.evaluation.frame_scores import CALM, EMOTIONAL, OTHERS, OWN, tally
from voxgate_tools.evaluation.protocol import read_protocol
from voxgate_tools.evaluation.replay import Replay
from voxgate_tools.evaluation.score_selection import has_emotion_ratios, paper_section
from voxgate_tools.evaluation.system import choose_system


def test_frames_are_tallied_by_model_and_emotion():
    scores = np.array([[-9, -8, -7], [-1, -2, -6], [-5, -5, -20]], float)
    own, emotional = np.array([False, True, False]), np.array([False, False, True])
    counted = tally(scores, scores > scores.mean(axis=1, keepdims=True), own, emotional)
    assert counted.frames.tolist() == counted.histogram.sum(axis=2).tolist() == [[2, 1], [4, 2]]
    assert (counted.score_sum[OWN, CALM], counted.score_sum[OTHERS, EMOTIONAL]) == (-3, -27)
    assert counted.kept.tolist() == [[2, 0], [2, 1]]


@pytest.fixture(scope="module")
def tables(shared):
    """Of the anger tests of the first eight actors."""
    whole = read_protocol(shared / "protocols" / "emotion")
    speakers = {model.speaker for model in whole.models[:8]}
    tests = [t for t in whole.tests if t.speaker in speakers and t.tags["emotion"] == "anger"]
    protocol = replace(whole, models=whole.models[:8], cohort=whole.cohort[:8], tests=tuple(tests))
    assert has_emotion_ratios(protocol)
    replay = Replay(protocol, choose_system("paper-selection"))
    exhibits = paper_section(replay, replay.scores()).exhibits
    return {each.title: each.rows for each in exhibits if hasattr(each, "rows")}


def test_selection_lowers_the_eer_of_angry_speech(tables):
    ours, papers = tables["EER %"]
    assert float(ours[2]) < float(ours[1])
    assert papers[1:] == ["13.52", "10.17", "24.8"]


def test_neutral_frames_score_highest_and_are_kept_more_often(tables):
    assert float(tables["The order of the four scores"][0][1]) > 0
    ours, _ = tables["The emotion ratio after selection (Table 2)"]
    emotional_kept, neutral_kept, before, after = (float(cell.split()[0]) for cell in ours[2:])
    assert emotional_kept < neutral_kept
    assert after < before
