"""Kill the daemon with SIGKILL in the middle of writes, and check the store after each restart.

python benchmarks/kills.py --kills 200
"""

import multiprocessing
import os
import random
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

import click

from voxgate import Client, VoxgateError
from voxgate_daemon.engine.export_file import Export
from voxgate_daemon.server.serve import serve
from voxgate_daemon.settings import Settings
from voxgate_daemon.store.audit import SPEAKER_CHANGES
from voxgate_daemon.store.store import Store
from voxgate_tools.demo.voices import ADA, RATE_HZ

NAMES = [f"speaker {number}" for number in range(12)]
# Each write has a consent text of its own, which tells afterwards which one stands.
Consents = dict[str, str]


def run_quietly(settings: Settings, ready: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    serve(settings, on_ready=lambda _: ready.send_bytes(b""))


@contextmanager
def daemon(settings: Settings) -> Iterator[BaseProcess]:
    """Forked from a process that has done the imports, so that a restart is quick."""
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["voxgate_daemon.server.serve", "voxgate_tools.demo.voices"])
    ours, theirs = processes.Pipe()
    process = processes.Process(target=run_quietly, args=(settings, theirs))
    process.start()
    theirs.close()
    try:
        ours.recv_bytes()
        yield process
    finally:
        process.kill()
        process.join()


def write_until_killed(
    client: Client, rng: random.Random, export: Export, acknowledged: Consents
) -> tuple[int, Consents]:
    """Returns how many writes were acknowledged, and the state if the last one got through."""
    writes = 0
    while True:
        name, consent, kind = rng.choice(NAMES), f"form {rng.random()}", rng.random()
        intended = acknowledged | {name: consent}
        try:
            if name in acknowledged and kind < 0.5:
                del intended[name]
                client.delete(name)
            elif kind > 0.98:
                client.enroll(name, ADA.test(), RATE_HZ, consent=consent, replace=True)
            else:
                record = export.record._replace(name=name, consent=consent)
                client.import_speaker(export._replace(record=record).to_bytes(), replace=True)
        except VoxgateError as error:
            if error.code not in ("connection_lost", "no_daemon"):
                raise
            return writes, intended
        acknowledged.clear()
        acknowledged |= intended
        writes += 1


def stored(client: Client, settings: Settings) -> Consents:
    speakers = client.speakers()
    if any(speaker.standing != "ok" for speaker in speakers):
        raise click.ClickException("a voiceprint is half-written")
    with Store.open(settings) as store:
        last = {event.name: event.kind for event in store.audit.search(kind=SPEAKER_CHANGES)}
    if {name for name in last if last[name] != "delete"} != {each.name for each in speakers}:
        raise click.ClickException("the audit log and the speakers disagree")
    return {speaker.name: speaker.consent for speaker in speakers}


@click.command(help=__doc__)
@click.option("--kills", default=200, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(kills: int, seed: int) -> None:
    rng, writes, unacknowledged = random.Random(seed), 0, 0
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data=folder, preset="lite", workers=0)
        with daemon(settings), Client(data=folder) as client:
            client.enroll("ada", ADA.enrollment(), RATE_HZ, consent="synthetic")
            export = Export.from_bytes(client.export_speaker("ada", with_pack=False))
        acknowledged = intended = {"ada": "synthetic"}
        for number in range(kills + 1):
            with daemon(settings) as process, Client(data=folder) as client:
                found = stored(client, settings)
                if found not in (acknowledged, intended):
                    raise click.ClickException(f"kill {number} lost an acknowledged write")
                unacknowledged += found != acknowledged
                acknowledged = found
                if number < kills:
                    threading.Timer(rng.uniform(0.01, 0.2), process.kill).start()
                    count, intended = write_until_killed(client, rng, export, acknowledged)
                    writes += count
    click.echo(f"{kills} kills, {writes} acknowledged writes, none lost")
    click.echo(f"{unacknowledged} kills fell between a commit and its acknowledgement")


if __name__ == "__main__":
    main()
