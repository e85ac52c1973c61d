"""Verification and identification among 100 speakers and among 100,000."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np

from speed_parts.rig import Rig, batches, cpu_meter, resident_mb, stream
from voxgate.messages import OWNER, Event
from voxgate_daemon.launch import Daemon
from voxgate_daemon.settings import load_settings
from voxgate_daemon.store.shortlist import pack_vector
from voxgate_daemon.store.store import Store
from voxgate_models.network import CAMPPLUS_SIZE
from voxgate_tools.evaluation.exhibits import Table

SIZES = (100, 100_000)


def _fill(daemon: Daemon, real: str, outsider: bytes, count: int) -> None:
    """Adds speakers who share an outsider's voiceprint, each at a random place in the index."""
    rng = np.random.default_rng(0)
    with Store.open(load_settings(daemon.folder), durable=False) as store, store.database.writing():
        record = store.speakers.find(real)
        for number in range(count - store.speakers.count()):
            name, vector = f"speaker {number}", pack_vector(rng.normal(size=CAMPPLUS_SIZE))
            event = Event(time=record.enrolled_at, kind="enroll", source=OWNER, name=name)
            store.speakers.put(record._replace(name=name), outsider, vector, event)


def many_speakers(rig: Rig) -> Iterator[Table]:
    workload = rig.workload("cross-chapter")
    *_, absent = workload.enrollments
    claims = [claim for claim in workload.true_claims if claim.speaker != absent]
    spent, accepted = Counter(), Counter()
    with ExitStack() as stack:
        sites = {}
        for size in SIZES:
            daemon = stack.enter_context(rig.daemon("default", workload, workers=1))
            with Store.open(load_settings(daemon.folder)) as store:
                outsider = store.speakers.voiceprint_bytes(absent)
            client = stack.enter_context(daemon.client())
            client.delete(absent)
            daemon.stop()
            _fill(daemon, claims[0].speaker, outsider, size)
            daemon.start()
            client = stack.enter_context(daemon.client())
            stream(client, None, claims[0].clip.chunks)
            sites[size] = daemon, client, cpu_meter(daemon)

        for batch in batches(claims * 2):
            for size, (_, client, daemon_cpu) in sites.items():
                for kind in ("verify", "identify"):
                    began = daemon_cpu()
                    for claim in batch:
                        name = claim.speaker if kind == "verify" else None
                        decision = stream(client, name, claim.clip.chunks)
                        accepted[size, kind] += decision.accepted and decision.name == claim.speaker
                    spent[size, kind] += 1000 * (daemon_cpu() - began) / (2 * len(claims))

        def row(size: int) -> list[str]:
            daemon, verify, identify = (
                sites[size][0],
                spent[size, "verify"],
                spent[size, "identify"],
            )
            disk_mb = sum(path.stat().st_size for path in daemon.folder.iterdir()) / 1e6
            return [
                f"{size:,}",
                f"{verify:.1f}",
                f"{identify:.1f}",
                f"{identify / verify:.2f}",
                f"{accepted[size, 'identify'] // 2} of {len(claims)}",
                f"{max(resident_mb(daemon)):.0f}",
                f"{disk_mb:.0f}",
            ]

        header = ["Speakers", "Verify ms", "Identify ms", "Ratio", "Identified"]
        yield Table(
            "Many speakers",
            "`default` on `cross-chapter`, in CPU per true speaker's decision. All but 14 of the"
            " speakers are filler, at random places in the index.",
            [*header, "Largest process MB", "Disk MB"],
            [row(size) for size in SIZES],
        )
