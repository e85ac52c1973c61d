"""Feed damaged and random messages to the parser, and whatever it lets through to the engine.

python benchmarks/fuzz.py --inputs 1000000
"""

import random
import tempfile
import time
from collections import Counter
from pathlib import Path

import click
import msgpack
from structlog.testing import capture_logs

from voxgate import messages
from voxgate_daemon.engine.context import Clock
from voxgate_daemon.engine.engine import Engine
from voxgate_daemon.engine.parsing import Malformed, parse
from voxgate_daemon.local import local_client
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_daemon.settings import Settings
from voxgate_daemon.store.store import Store
from voxgate_tools.demo.voices import ADA, RATE_HZ

VALID = [
    messages.Verify(1, "ada", RATE_HZ),
    messages.Identify(2, 44_100),
    messages.Enroll(3, "ben", "form 1", unused_days=1),
    messages.ImportSpeaker(4, "cleo"),
    *(messages.Chunk(id, 0, "s16le", bytes(range(99))) for id in (1, 2, 3)),
    messages.Chunk(4, 0, "export", b"\x80" * 40),
    messages.BeginClip(3, 8_000, ("1", "2")),
    messages.EndClip(3),
    *(messages.Finish(id, chunks) for id in (1, 2, 3, 4) for chunks in (0, 1)),
    messages.Cancel(1),
    messages.GetHealth(5),
    messages.ListSpeakers(5, "a"),
    messages.ShowSpeaker(5, "ada"),
    messages.ExportSpeaker(5, "ada", with_pack=False),
    messages.DeleteSpeaker(5, "ben"),
    messages.UnlockSpeaker(5, "ada"),
    messages.Watch(5, 2**40, following=True),
    messages.History(5, 1),
]
ODD_VALUES = [
    *(None, True, 0, -1, 2**53, 2**64 - 1, -(2**63), 0.5, 1e308, float("nan"), float("inf")),
    *("", " ", "\0", "-", "\u202e", "é" * 1000, "x" * 5000, "f32le", "decision", b"", b"\xff" * 8),
    *([], [[]], ["1"] * 2000, {}, {"id": 1}, msgpack.ExtType(5, b"x"), msgpack.Timestamp(2**40)),
]
# The openings of huge or endlessly nested values.
ODD_BYTES = [
    b"\xdf\xff\xff\xff\xff",
    b"\xdd\x7f\xff\xff\xff",
    b"\xc6\xff\xff\xff\xff",
    b"\x91" * 5000,
    b"\x81\xa0" * 5000,
]


def damaged(rng: random.Random) -> bytes:
    frame = messages.encode(rng.choice(VALID))
    kind = rng.random()
    if kind < 0.05:
        return rng.randbytes(rng.randrange(64))
    if kind < 0.35:
        fields = msgpack.unpackb(frame)
        fields[rng.choice([*fields, "prompt"])] = rng.choice(ODD_VALUES)
        return bytes(msgpack.packb(dict(rng.sample(list(fields.items()), len(fields)))))
    for _ in range(rng.choice([0, *[1, 1, 2, 5] * 5])):
        start = rng.randrange(len(frame) + 1)
        patch = rng.choice(ODD_BYTES) if rng.random() < 0.05 else rng.randbytes(rng.randrange(3))
        frame = frame[:start] + patch + frame[start + rng.choice([0, 1, 1, 99]) :]
    return frame


@click.command(help=__doc__)
@click.option("--inputs", default=1_000_000, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(inputs: int, seed: int) -> None:
    rng, verifier = random.Random(seed), Verifier(load_preset("lite"))
    counts: Counter[str] = Counter()
    slowest = now = 0.0
    with tempfile.TemporaryDirectory() as folder, capture_logs() as logs:
        with local_client(Path(folder), verifier, {}) as client:
            client.enroll("ada", ADA.enrollment(), RATE_HZ, consent="synthetic")
        settings = Settings(data=folder)
        with Store.open(settings, durable=False) as store:
            engine = Engine(settings, store, verifier, clock=Clock(steady=lambda: now))
            for _ in range(inputs):
                frame, began, now = damaged(rng), time.thread_time(), now + 0.01
                request = parse(frame)
                counts["malformed" if isinstance(request, Malformed) else "well formed"] += 1
                engine.handle((None, b"fuzzer"), request)
                for _, reply in engine.step().replies:
                    messages.encode(reply)
                    counts["decisions"] += isinstance(reply, messages.Decision)
                    counts["accepts"] += getattr(reply, "accepted", False)
                slowest = max(slowest, time.thread_time() - began)
                if logs:
                    raise click.ClickException(f"{frame[:200]!r} led to {logs}")
    click.echo(
        f"{inputs} inputs, no crash: " + ", ".join(f"{n} {what}" for what, n in counts.items())
    )
    click.echo(f"slowest: {1000 * slowest:.0f} ms of CPU")
    if counts["accepts"] or slowest > 5:
        raise click.ClickException("noise was accepted, or an input hung")


if __name__ == "__main__":
    main()
