"""Drives the engine with arbitrary messages from several clients, in arbitrary order."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from engines import RATE_HZ, SILENCE, Rig, exported, speech
from voxgate import messages
from voxgate_daemon.engine.parsing import parse

PEERS = [(None, b"0"), (None, b"1"), ("door", b"2"), ("revoked", b"3")]
OUTCOMES = Counter()
peers, ids = st.sampled_from(PEERS), st.integers(0, 2)
sounds = st.sampled_from(["ada", "ada", "ada", "ben", "silence", "noise", "nan"])
lengths = st.sampled_from([256_000, 256_000, 64_000, 6_401, 640, 1, 0])


def audio(sound, length):
    if sound == "nan":
        return "f32le", bytes(np.full(length // 4, np.nan, "<f4"))
    if sound == "noise":
        return "s16le", np.random.default_rng(0).bytes(length)
    return "s16le", bytes(np.tile(SILENCE, 8) if sound == "silence" else speech(sound))[:length]


class Attempt:
    def __init__(self, name):
        self.name, self.chunks, self.adas_seconds, self.spoiled = name, 0, 0.0, False


class AnySequence(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.rig = Rig(Path(self.folder.name))
        self.rig.key("door", "verify")
        self.open = {}
        self.decisions = []

    def send(self, peer, request, step=True):
        frame = request if isinstance(request, bytes) else messages.encode(request)
        self.rig.engine.handle(peer, parse(frame))
        if step:
            self.step()

    def step(self, opening=None):
        while True:
            self.check(self.rig.engine.step(), opening)
            if self.rig.engine.idle_seconds():
                return

    def check(self, output, opening=None):
        for peer, reply in output.replies:
            assert getattr(reply, "code", None) != "internal"
            if isinstance(reply, messages.Started) and opening:
                assert (peer, reply.id) not in self.open
                self.open[peer, reply.id] = opening
            if isinstance(reply, messages.Running | messages.Decision):
                assert (peer, reply.id) in self.open, "a second decision, or one for no attempt"
                assert reply.score is None or peer[0] is None
            if isinstance(reply, messages.Decision):
                self.check_decision(self.open.pop((peer, reply.id)), reply)

    def check_decision(self, attempt, decision):
        self.decisions.append(decision)
        OUTCOMES[decision.outcome] += 1
        if decision.accepted:
            least = self.rig.verifier.preset.min_speech_seconds
            assert min(attempt.adas_seconds, decision.speech_seconds) >= least
            assert attempt.name in ("ada", None)
            assert not attempt.spoiled

    def pick(self, data):
        peer, id = data.draw(st.sampled_from(list(self.open)))
        return peer, id, self.open[peer, id]

    @rule(
        peer=peers,
        id=ids,
        name=st.sampled_from(["ada", "ada", "nobody", None]),
        sound=sounds,
        length=lengths,
    )
    def begin(self, peer, id, name, sound, length):
        self.step()
        if (peer, id) in self.open:
            self.open[peer, id].spoiled = True
        self.send(
            peer,
            messages.Verify(id, name, RATE_HZ) if name else messages.Identify(id, RATE_HZ),
            False,
        )
        self.step(Attempt(name))
        if (peer, id) in self.open:
            self.speak(peer, id, sound, length, step=False)

    @precondition(lambda self: self.open)
    @rule(data=st.data(), sound=sounds, length=lengths, step=st.booleans())
    def feed(self, data, sound, length, step):
        self.speak(*self.pick(data)[:2], sound, length, step)

    def speak(self, peer, id, sound, length, step):
        attempt = self.open[peer, id]
        attempt.chunks += 1
        attempt.adas_seconds += (sound == "ada") * length / 2 / RATE_HZ
        self.send(peer, messages.Chunk(id, attempt.chunks - 1, *audio(sound, length)), step)

    @precondition(lambda self: self.open)
    @rule(data=st.data(), step=st.booleans())
    def finish(self, data, step):
        peer, id, attempt = self.pick(data)
        self.send(peer, messages.Finish(id, attempt.chunks), step)

    @rule(peer=peers, id=ids, kind=st.integers(0, 2), step=st.booleans())
    def spoil(self, peer, id, kind, step):
        if (peer, id) in self.open:
            self.open[peer, id].spoiled = True
        cut_short = messages.encode(messages.Finish(id, 0))[:-1]
        self.send(peer, [messages.Cancel(id), messages.GetHealth(id), cut_short][kind], step)

    @rule(peer=peers, id=ids, seq=st.integers(100, 101), junk=st.binary(max_size=9))
    def stray(self, peer, id, seq, junk):
        for request in (
            messages.Chunk(id, seq, *audio("ada", 256_000)),
            messages.EndClip(id),
            junk,
        ):
            self.send(peer, request, step=False)

    @rule(seconds=st.sampled_from([0.1, 4, 11, 40]))
    def wait(self, seconds):
        self.rig.seconds += seconds
        self.step()

    @rule(kind=st.sampled_from([messages.DeleteSpeaker, messages.UnlockSpeaker, None, None]))
    def administer(self, kind):
        if kind:
            self.send(PEERS[0], kind(9, "ada"))
            return
        self.send(PEERS[0], messages.ImportSpeaker(9))
        for seq, start in enumerate(range(0, len(exported("ada")), 1 << 19)):
            self.send(
                PEERS[0], messages.Chunk(9, seq, "export", exported("ada")[start:][: 1 << 19])
            )
        self.send(PEERS[0], messages.Finish(9, seq + 1))

    def teardown(self):
        try:
            self.check(self.rig.engine.shut_down())
            assert not self.open, "an attempt got no decision"
            recorded = self.rig.events(kind=["verify", "identify"])
            assert [(each.number, each.outcome) for each in recorded] == [
                (each.number, each.outcome) for each in self.decisions
            ]
        finally:
            self.rig.store.database.close()
            self.folder.cleanup()


def test_every_attempt_gets_one_decision_and_no_accept_lacks_speech():
    run_state_machine_as_test(
        AnySequence, settings=settings(max_examples=30, stateful_step_count=40)
    )
    assert set(OUTCOMES) == {"accept", "reject", "undecided"}
