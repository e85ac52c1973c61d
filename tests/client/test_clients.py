import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import voxgate
from engines import RATE_HZ, SILENCE, VOICES, exported, refused, speech, verify
from voxgate import messages, wire

pytest_plugins = ["daemons"]


@pytest.fixture(scope="module")
def site(start_module_daemon):
    daemon = start_module_daemon(lockout_failures=1000)
    with daemon.client() as client:
        client.enroll("ada", VOICES["ada"].enrollment(), rate=16000, consent="form 17")
    return daemon


@pytest.fixture
def client(site):
    with voxgate.Client(data=site.folder) as client:
        yield client


def test_importing_it_loads_only_numpy_pyzmq_and_the_codec():
    script = "import numpy, zmq, msgspec, sys; before = {*sys.modules}; import voxgate;"
    script += "print(*{*sys.modules} - before)"
    added = {
        name.split(".")[0]
        for name in subprocess.check_output([sys.executable, "-c", script], text=True).split()
    }
    assert added - sys.stdlib_module_names <= {"voxgate", "numpy", "zmq"}
    assert "asyncio" not in added


def test_a_decision_is_neither_true_nor_false(client):
    decision = verify(client, "ada", speech("ben"))
    assert not decision.accepted
    with pytest.raises(TypeError, match="accepted"):
        bool(decision)


def test_every_form_of_the_same_samples_scores_the_same(client):
    samples = speech("ada")
    forms = [samples, samples / 32768, samples.astype(">i2"), samples[:, None], bytes(samples)]
    forms.append(np.stack([samples, samples], axis=1)[:, 0])
    decisions = [verify(client, "ada", form) for form in forms]
    assert all(decision.accepted for decision in decisions)
    assert len({decision.score for decision in decisions}) == 1


@pytest.mark.parametrize("samples", [np.zeros((99, 2), np.int16), np.zeros(99, np.int32), "a.wav"])
def test_samples_of_an_unclear_form_are_refused(client, samples):
    with refused("bad_audio"):
        verify(client, "ada", samples)


@pytest.mark.parametrize("rate", [None, 0, 16, float("nan"), "16000"])
def test_a_bad_rate_is_refused(client, rate):
    with refused("bad_rate"):
        client.verify("ada", rate)


def test_running_scores_reach_the_callback(client):
    looks = []
    with client.verify("ada", rate=np.float64(RATE_HZ), on_running=looks.append) as attempt:
        attempt.feed(speech("ada"))
        assert attempt.finish().score == looks[-1].score


def test_threads_may_share_a_client(client):
    with ThreadPoolExecutor(4) as pool:
        decisions = pool.map(lambda name: verify(client, "ada", speech(name)), ["ada", "ben"] * 4)
        assert [decision.accepted for decision in decisions] == [True, False] * 4


def test_with_no_daemon_it_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(wire, "CONNECT_SECONDS", 0.1)
    monkeypatch.setenv("VOXGATE_DATA", str(tmp_path))
    with refused("no_daemon", match="voxgate serve"):
        voxgate.Client().health()


def test_a_file_that_is_not_a_key_is_named(tmp_path):
    (tmp_path / "door.key").write_text('{"name": "door"}')
    with refused("bad_key", match=r"door\.key"):
        voxgate.Client(key=tmp_path / "door.key")


def test_the_async_client_runs_many_things_at_once(site):
    async def attempt_with(client, name):
        async with client.verify("ada", rate=RATE_HZ) as attempt:
            for chunk in np.array_split(speech(name), 90):
                await attempt.feed(chunk)
                if attempt.done:
                    break
            return await attempt.finish()

    async def main():
        key = site.add_key("async", "admin")
        async with voxgate.AsyncClient(key=key) as client, client.watch() as watcher:
            next_event = asyncio.create_task(anext(watcher))
            *decisions, speaker = await asyncio.gather(
                *(attempt_with(client, name) for name in ["ada", "ben"] * 3),
                client.enroll("cleo", speech("cleo"), RATE_HZ, consent="yes"),
            )
            events = [await next_event] + [await anext(watcher) for _ in range(5)]
            assert await watcher.poll(0.01) is None
            with refused("unknown_speaker"):
                await client.delete("nobody")
        assert [decision.accepted for decision in decisions] == [True, False] * 3
        assert [event.number for event in events] == sorted(each.number for each in decisions)
        assert speaker.enrolled_by == "async"

    asyncio.run(main())


def test_a_chunk_that_strays_to_the_next_daemon_ends_as_a_lost_connection(daemon):
    with daemon.client() as client:
        client.import_speaker(exported("ada"))
        attempt = client.verify("ada", RATE_HZ)
        daemon.kill()
        daemon.start()
        # As when the sender is held up between its send and its next look at the socket.
        stream = attempt._steps.stream
        connection = stream.exchange.conversation.wire
        connection.send(messages.Chunk(stream.exchange.id, 0, "s16le", b""))
        assert connection._socket.poll(5000)
        with refused("connection_lost"):
            attempt.finish()


def test_a_restart_is_reported_and_a_watcher_gets_what_it_missed(daemon):
    connections = []
    with daemon.keyed_client("desk", "admin") as client:
        client.import_speaker(exported("ada"))
        with client.watch(on_connection=connections.append) as watcher:
            attempt = client.verify("ada", RATE_HZ)
            assert watcher.poll(0.05) is None
            daemon.kill()
            daemon.start()
            assert attempt.done
            with refused("connection_lost"):
                attempt.feed(speech("ada"))
            missed = verify(client, "ada", speech("ada"))
            first = next(watcher)
            fresh = verify(client, "ada", SILENCE)
            second = next(watcher)
    assert (first.number, first.accepted, first.past) == (missed.number, True, True)
    assert (second.number, second.past) == (fresh.number, False)
    assert connections == [True, False, True]
