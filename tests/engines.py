"""The real engine, store and scorers in this process, on a clock that the test moves."""

import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from voxgate import Client, VoxgateError, messages
from voxgate_daemon.engine.context import Clock
from voxgate_daemon.engine.engine import Engine
from voxgate_daemon.local import LocalWire, local_client
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_daemon.settings import load_settings
from voxgate_daemon.store.client_keys import ClientKey
from voxgate_daemon.store.store import Store
from voxgate_tools.demo.voices import ADA, BEN, CLEO, RATE_HZ

VOICES = {"ada": ADA, "ben": BEN, "cleo": CLEO}
SILENCE = np.zeros(RATE_HZ, np.int16)


@cache
def verifier(preset="lite"):
    return Verifier(load_preset(preset))


@cache
def speech(name):
    """Part of the voice's enrollment, as int16: these tests need sure accepts, not fair ones."""
    samples = np.concatenate(VOICES[name].enrollment())[: 10 * RATE_HZ]
    return (samples.clip(-1, 1) * 32767).astype(np.int16)


@cache
def exported(name, preset="lite"):
    """An enrolled voice. Importing it is much quicker than enrolling again."""
    voice, transcripts = VOICES[name], None
    clips = voice.enrollment()
    if words := verifier(preset).vocabulary:
        transcripts = [words[start : start + 5] for start in (0, 5)] * 3
        clips = [voice.say(said, take=n // 2) for n, said in enumerate(transcripts)]
    with (
        tempfile.TemporaryDirectory() as folder,
        local_client(Path(folder), verifier(preset), {}) as client,
    ):
        client.enroll(name, clips, RATE_HZ, consent="form 17", transcripts=transcripts)
        return client.export_speaker(name)


def verify(client, name, samples):
    """With no name, identify."""
    with client.verify(name, RATE_HZ) if name else client.identify(RATE_HZ) as attempt:
        attempt.feed(samples)
        return attempt.finish()


@contextmanager
def refused(code, match=None):
    with pytest.raises(VoxgateError, match=match) as caught:
        yield
    assert caught.value.code == code


class Rig:
    """An engine with ada enrolled. `owner` is a client, and `ask` sends bare messages."""

    def __init__(self, folder, preset="lite", **overrides):
        self.settings = load_settings(folder, None, overrides)
        self.verifier = verifier(preset)
        self.seconds = 0.0
        self.epoch = time.time()
        self.start()
        self.owner.import_speaker(exported("ada", preset))

    def start(self):
        self.store = Store.open(self.settings, create=True, durable=False)
        clock = Clock(lambda: self.epoch + self.seconds, lambda: self.seconds)
        self.engine = Engine(self.settings, self.store, self.verifier, clock=clock)
        self._inboxes = []
        self._wires = {}
        self.owner = self.client(None)

    def crash(self):
        """Lose all that is not in the store."""
        self.store.database.close()
        self.start()

    def client(self, public_key):
        return Client(wire=lambda: LocalWire(self.engine, self._inboxes, public_key), timeout=2)

    def key(self, name, *roles, doors=()):
        """A client with a new key, whose public half is its name."""
        self.store.keys.add(ClientKey(name, name, roles, doors))
        return self.client(name)

    def ask(self, *requests, key=None):
        if key not in self._wires:
            self._wires[key] = LocalWire(self.engine, self._inboxes, key)
        for request in requests:
            self._wires[key].send(request)
        return list(self._wires[key].receive())

    def wait(self, seconds):
        self.seconds += seconds
        LocalWire(self.engine, self._inboxes).wait(0)

    def fail(self, name="ada", times=1, client=None):
        for _ in range(times):
            assert not verify(client or self.owner, name, speech("ben")[: 3 * RATE_HZ]).accepted

    def events(self, **filters):
        return list(self.store.audit.search(**filters))


def chunk(id, seq, samples):
    return messages.Chunk(id, seq, "s16le", bytes(samples))
