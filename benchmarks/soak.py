"""Run many attempts of varied length and rate, a tenth abandoned, and watch the daemon's memory.

python benchmarks/soak.py --attempts 20000 --model ../shared/models/campplus.onnx
"""

import asyncio
import random
import tempfile
from collections import Counter
from pathlib import Path

import click
import psutil
import soxr

from voxgate import AsyncClient
from voxgate_daemon.launch import Daemon, run_daemon
from voxgate_tools.cli import options
from voxgate_tools.cli.output import progress
from voxgate_tools.demo.voices import ADA, BEN, CLEO, RATE_HZ

VOICES = {"ada": ADA, "ben": BEN, "cleo": CLEO}
RATES_HZ = (8_000, 16_000, 16_000, 48_000)
LINES = 8
ALLOWED_GROWTH = 0.05


class Load:
    def __init__(self, daemon: Daemon, seed: int) -> None:
        self.outcomes: Counter[str] = Counter()
        self._daemon = daemon
        self._rng = random.Random(seed)
        self._audio = {
            (name, rate): soxr.resample(voice.test(), RATE_HZ, rate)
            for name, voice in VOICES.items()
            for rate in set(RATES_HZ)
        }

    async def run(self, attempts: int) -> None:
        numbers = iter(range(attempts))

        async def line() -> None:
            async with AsyncClient(self._daemon.endpoint) as client:
                for _ in numbers:
                    self.outcomes[await self._attempt(client)] += 1

        await asyncio.gather(*(line() for _ in range(LINES)))

    async def _attempt(self, client: AsyncClient) -> str:
        rng = self._rng
        name, rate = rng.choice(list(VOICES)), rng.choice(RATES_HZ)
        start, seconds = rng.uniform(0, 3), rng.uniform(0.1, 6)
        samples = self._audio[name, rate][int(start * rate) :][: int(seconds * rate)]
        claimed = name if rng.random() < 0.8 else rng.choice(list(VOICES))
        opening = client.verify(claimed, rate) if rng.random() < 0.9 else client.identify(rate)
        async with opening as attempt:
            if rng.random() < 0.1:
                await attempt.feed(samples[: rng.randrange(2 * rate)])
                return "abandoned"
            await attempt.feed(samples)
            return (await attempt.finish()).outcome

    def megabytes(self) -> float:
        """Resident memory, of the daemon and its workers together."""
        daemon = psutil.Process(self._daemon.pid)
        return float(sum(each.memory_info().rss for each in (daemon, *daemon.children())) / 1e6)


@click.command(help=__doc__)
@click.option("--attempts", default=20_000, show_default=True)
@click.option("--warm-up", default=1000, show_default=True)
@click.option("--workers", default=1, show_default=True)
@click.option("--seed", default=0, show_default=True)
@options.model
def main(attempts: int, warm_up: int, workers: int, seed: int, model: Path | None) -> None:
    # Every failure is still counted in the store; none is allowed to lock.
    settings = {"model": model, "workers": workers, "lockout_failures": 10**9}
    with tempfile.TemporaryDirectory() as folder, run_daemon(Path(folder), settings) as daemon:
        with daemon.client() as client:
            preset = client.health().preset
            for name, voice in VOICES.items():
                client.enroll(name, voice.enrollment(), RATE_HZ, consent="synthetic")
        load = Load(daemon, seed)
        asyncio.run(load.run(warm_up))
        load.outcomes.clear()
        levels = [load.megabytes()]
        with progress("Soaking") as report:
            for tenth in range(10):
                asyncio.run(load.run(attempts // 10))
                levels.append(load.megabytes())
                report(tenth + 1, 10)
    growth = levels[-1] / levels[0] - 1
    click.echo(f"{preset}: " + ", ".join(f"{n} {what}" for what, n in load.outcomes.most_common()))
    click.echo("MB after warm-up and each tenth: " + " ".join(f"{level:.0f}" for level in levels))
    click.echo(f"growth: {growth:+.1%}")
    if growth > ALLOWED_GROWTH:
        raise click.ClickException(f"memory grew by more than {ALLOWED_GROWTH:.0%}")


if __name__ == "__main__":
    main()
