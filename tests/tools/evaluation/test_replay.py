import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib.resources import files

import numpy as np
import pytest
from click.testing import CliRunner
from distributed import LocalCluster, SchedulerPlugin

from corpora import hiss, write_tables, write_wav
from voxgate import VoxgateError
from voxgate_daemon.launch import run_daemon
from voxgate_tools.cli import main
from voxgate_tools.evaluation.protocol import read_protocol
from voxgate_tools.evaluation.replay import Replay
from voxgate_tools.evaluation.scores import OUTCOMES
from voxgate_tools.evaluation.system import choose_system
from voxgate_tools.evaluation.workers import Workers, open_workers

CLIPS = files("voxgate_tools.demo") / "synthetic"
VOICES = {"ada": '"Zoë <b>Smith"', "ben": "-李明", "cleo": "cleo"}
# Seven of them, so that the tests make several batches.
FRACTIONS = ["", "@0:0.9", "@0:0.8", "@0.1:1", "@0.2:1", "@0.1:0.9", "@0.3:1"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three synthetic voices, a model and a test of silence, and a test that is not audio."""
    root = tmp_path_factory.mktemp("replay")
    names = [f"{voice}-{part}" for voice in VOICES for part in ("enroll-1", "enroll-2", "test")]
    write_wav(root / "data" / "quiet.wav", hiss(6, level=1e-4))
    paths = {name: CLIPS / f"{name}.opus" for name in names}
    paths |= {"quiet": "quiet.wav", "junk": "utt2spk"}
    write_tables(
        root / "data",
        wav_scp="".join(f"{name} {path}\n" for name, path in paths.items()),
        utt2spk="".join(f"{name} {name.split('-')[0]}\n" for name in paths),
    )
    tests = [
        f"{voice}{number} {name} cut=${number % 2}<i> {voice}-test{fraction}\n"
        for voice, name in VOICES.items()
        for number, fraction in enumerate(FRACTIONS)
    ]
    return write_tables(
        root,
        corpus="data",
        enroll="".join(f"{n} {v}-enroll-1 {v}-enroll-2\n" for v, n in VOICES.items())
        + "mute quiet",
        tests="".join(tests) + "silent cleo - quiet\njunk cleo - junk\n",
    )


@pytest.fixture(scope="module")
def lite():
    return choose_system("lite")


@pytest.fixture(scope="module")
def replay(folder, lite):
    return Replay(read_protocol(folder), lite)


@pytest.fixture(scope="module")
def scores(replay):
    return replay.scores()


def assert_same(scores, other):
    np.testing.assert_allclose(other.raw, scores.raw, atol=1e-3)
    np.testing.assert_array_equal(other.outcome, scores.outcome)
    np.testing.assert_array_equal(other.seconds, scores.seconds)
    assert other.problems() == scores.problems()


def voxgate(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result


def test_true_speakers_outscore_impostors_and_no_trial_is_dropped(scores):
    trials = scores.trials
    assert len(scores.raw) == 4 * 23
    assert scores.raw[scores.scored & trials.target].min() > np.nanmax(scores.raw[~trials.target])
    assert list(scores.refused_models) == ["mute"]
    assert set(scores.unscored_tests) == {"silent", "junk"}
    assert "cannot read" in scores.unscored_tests["junk"]
    np.testing.assert_array_equal(scores.scored, (trials.model < 3) & (trials.test < 21))
    assert set(scores.score[~scores.scored]) == {np.nanmin(scores.raw)}
    assert {OUTCOMES[outcome] for outcome in scores.outcome[~scores.scored]} == {"undecided"}


def test_outcomes_are_what_an_ordinary_daemon_tells_a_client(replay, scores, tmp_path_factory):
    protocol = replay.protocol
    settings = {"preset": "lite", "workers": 0}
    with run_daemon(tmp_path_factory.mktemp("d"), settings) as daemon, daemon.client() as client:
        clips = list(map(protocol.audio, protocol.models[0].clips))
        client.enroll("ada", clips, 16000, consent="test")
        for test in (0, 7, 14):
            with client.verify("ada", 16000) as attempt:
                attempt.feed(protocol.audio(protocol.tests[test].speech))
                decision = attempt.finish()
            assert decision.trials == ()
            assert OUTCOMES[scores.outcome[4 * test]] == decision.outcome
            assert scores.seconds[4 * test] == decision.audio_seconds


def test_live_claims_only_the_own_speaker_and_decides_the_same(replay, scores):
    live = replay.scores(live=True)
    assert live.trials.target.all()
    np.testing.assert_array_equal(live.outcome, scores.outcome[scores.trials.target])
    np.testing.assert_array_equal(live.seconds, scores.seconds[scores.trials.target])


def test_a_prompted_preset_needs_transcripts(replay):
    with pytest.raises(VoxgateError, match="no transcript of 'ada-enroll-1'"):
        Replay(replay.protocol, choose_system("digits"))


def test_a_file_that_only_a_worker_lacks_ends_the_run(lite, tmp_path):
    clip = tmp_path / "clip.opus"
    write_tables(tmp_path, wav_scp="a clip.opus", utt2spk="a ada")
    write_tables(tmp_path, corpus=".", enroll="ada a", tests="t ada - a")
    with ThreadPoolExecutor(1) as executor:
        replay = Replay(read_protocol(tmp_path), lite, Workers(executor))
        assert replay.voiceprints[0].code == "unreadable_audio"
        clip.write_bytes((CLIPS / "ada-test.opus").read_bytes())
        with pytest.raises(VoxgateError, match="at the same path"):
            replay.scores()


def test_sockets_give_the_same_scores(replay, scores):
    assert_same(scores, Replay(replay.protocol, choose_system("lite", via_daemon=True)).scores())


def test_processes_give_the_same_scores(replay, scores, lite):
    with open_workers(jobs=2) as workers:
        assert_same(scores, Replay(replay.protocol, lite, workers).scores())


def test_a_dead_process_ends_the_run_with_a_message():
    with pytest.raises(VoxgateError, match="worker process died"), open_workers(jobs=2) as workers:
        workers.executor.submit(partial(os._exit, 1)).result()


@contextmanager
def dask_cluster():
    """A scheduler in this process, and two workers in their own, by name."""
    with LocalCluster(
        n_workers=0, processes=True, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1"]
        processes = {name: subprocess.Popen([*command, f"--name={name}"]) for name in "ab"}
        try:
            cluster.wait_for_workers(2, timeout=120)
            yield cluster, processes
        finally:
            for process in processes.values():
                process.kill()
                process.wait()


def test_dask_gives_the_same_scores_though_a_busy_worker_is_killed(replay, scores, lite):
    killed = []

    class Killer(SchedulerPlugin):
        def transition(self, key, start, finish, *args, **details):
            if finish == "processing" and not killed:
                killed.append(cluster.scheduler.tasks[key].processing_on.name)
                processes[killed[0]].kill()

    with (
        dask_cluster() as (cluster, processes),
        open_workers(scheduler=cluster.scheduler_address) as workers,
    ):
        on_dask = Replay(replay.protocol, lite, workers)
        assert len(on_dask.voiceprints) == 4
        cluster.scheduler.add_plugin(Killer())
        assert_same(scores, on_dask.scores())
        assert processes[killed[0]].wait() == -signal.SIGKILL


def test_the_command_writes_json_scores_and_a_report(folder, scores, tmp_path):
    outputs = "--scores", tmp_path / "scores", "--report", tmp_path / "report.html"
    result = voxgate("replay", folder, "--preset", "lite", "--json", *outputs)
    figures = json.loads(result.stdout)
    assert (figures["trials"], figures["overall"]["target_trials"]) == (92, 23)
    assert figures["overall"]["false_rejects"] >= 2
    assert "model mute" in result.stderr
    rows = [line.split() for line in (tmp_path / "scores").read_text("utf-8").splitlines()]
    assert [row[:2] for row in rows[:2]] == [["Zoë%20<b>Smith", "ada0"], ["-李明", "ada0"]]
    np.testing.assert_allclose([float(row[2]) for row in rows], scores.score, atol=1e-3)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("<svg") == 2
    assert "cut=$1&lt;i&gt;" in page
    assert "<i>" not in page
    assert all(link.startswith("#") for link in re.findall(r'(?:href|src)="(.*?)"', page))


def test_a_folder_per_speaker_is_prepared_and_replayed(tmp_path):
    for voice, speaker in (("ada", "Zoë Smith"), ("ben", "李 明")):
        (tmp_path / "in" / speaker).mkdir(parents=True)
        for clip in (f"{voice}-enroll-1.opus", f"{voice}-test.opus"):
            (tmp_path / "in" / speaker / f"my {clip}").write_bytes((CLIPS / clip).read_bytes())
    assert "2 models, 2 tests" in voxgate("prepare", tmp_path / "in", tmp_path / "out").stdout
    printed = voxgate("replay", tmp_path / "out", "--preset", "lite").stdout
    assert re.search(r"^all +0\.00 ", printed, re.MULTILINE)


def test_a_list_is_scored_in_its_own_order(tmp_path):
    pairs = [("ada", "ada"), ("ben", "ada"), ("ada", "ben"), ("ben", "ben"), ("ada", "ada")]
    lines = [f"{int(a == b)} {a}-enroll-1.opus {b}-test.opus" for a, b in pairs]
    write_tables(tmp_path, list="\n".join(lines))
    options = "--corpus", CLIPS, "--preset", "lite", "--scores", tmp_path / "scores", "--json"
    figures = json.loads(voxgate("replay", tmp_path / "list", *options).stdout)
    assert (figures["models"], figures["tests"], figures["overall"]["eer_percent"]) == (2, 2, 0)
    rows = [line.split() for line in (tmp_path / "scores").read_text().splitlines()]
    assert [row[:2] for row in rows] == [line.split()[1:] for line in lines]
    assert float(rows[0][2]) == pytest.approx(float(rows[4][2]), abs=1e-3)
