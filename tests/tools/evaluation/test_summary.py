from pathlib import Path

import numpy as np
import pytest

from voxgate_tools.evaluation import protocol as protocols
from voxgate_tools.evaluation.recordings import Utterance
from voxgate_tools.evaluation.scores import ACCEPT, REJECT, UNDECIDED, Scores
from voxgate_tools.evaluation.speech import Speech
from voxgate_tools.evaluation.summary import summarize


def scores_of(matrix, speakers, sexes):
    """`matrix` is [tests, models], and a score above 0 is accepted after that many seconds."""
    speech = {n: Speech.of(Utterance(n, n, Path(), sex=sex)) for n, sex in sexes.items()}
    protocol = protocols.Protocol(
        "made up",
        tuple(protocols.Model(name, name, (speech[name],)) for name in sexes),
        tuple(
            protocols.Test(f"t{n}", name, speech[name], {"half": str(10 - 5 * (n % 2))})
            for n, name in enumerate(speakers)
        ),
    )
    raw = np.ravel(matrix).astype(float)
    outcome = np.select([raw > 0, raw <= 0], [ACCEPT, REJECT], UNDECIDED)
    return Scores(protocol, protocol.trials, raw, outcome, np.nan_to_num(abs(raw)), {}, {})


@pytest.fixture
def small():
    matrix = [[3, -1], [1, 2], [-4, 5], [np.nan, np.nan]]
    return scores_of(matrix, ["a a", "a a", "b", "b"], {"a a": "f", "b": "m"})


def test_counts_follow_the_outcomes_and_an_unscored_test_is_an_error(small):
    summary = summarize(small)
    figures = summary.overall
    assert (figures.false_accepts, figures.far_percent) == (1, 25)
    assert (figures.false_rejects, figures.undecided_targets, figures.frr_percent) == (1, 1, 25)
    assert (figures.identification_errors, figures.identification_tests) == (2, 4)
    assert (figures.unscored_trials, figures.median_seconds_to_accept) == (2, 3)
    halves = [(value, each.false_rejects) for value, each in summary.by_tag["half"].items()]
    assert halves == [("5", 1), ("10", 0)]
    assert [summary.by_sex[sex].false_accepts for sex in "fm"] == [0, 1]
    assert summary.by_sex["same"].eer_percent is None


def test_the_scores_file_has_five_fields_for_every_trial(small, tmp_path):
    small.write(tmp_path / "scores")
    lines = (tmp_path / "scores").read_text().splitlines()
    assert len(lines) == 8
    assert lines[0] == "a%20a t0 3.000000 accept 3.00"
    assert lines[-1] == "b t3 -4.000000 undecided 0.00"


def test_errors_of_one_speaker_give_a_wider_interval_than_as_many_spread_out():
    names = [f"s{number}" for number in range(10)]
    own = np.repeat(np.eye(10, dtype=bool), 10, axis=0)

    def frr_interval(missed_tests):
        matrix = np.where(own, 1, -1)
        matrix[missed_tests] = -2
        figures = summarize(scores_of(matrix, np.repeat(names, 10), dict.fromkeys(names))).overall
        assert figures.frr_percent == 10
        assert figures.eer_interval[0] <= figures.eer_percent <= figures.eer_interval[1]
        return figures.frr_interval

    assert frr_interval(slice(0, 100, 10)) == (10, 10)
    assert frr_interval(slice(0, 10)) == (0, 30)
