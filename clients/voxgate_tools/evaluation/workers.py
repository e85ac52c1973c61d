"""Where batches run: in this process, in a pool of processes, or on a Dask cluster."""

import math
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from multiprocessing import forkserver
from multiprocessing.connection import Connection

from voxgate.errors import VoxgateError
from voxgate_tools.extras import needs_extra

type Batch[T] = Callable[[Callable[[], None]], list[T]]
"""Does its items, calls its argument after each, and returns one result per item."""

# Every batch pays for a new engine, so batches are large; but a lost one has to be done again.
_MOST_ITEMS = 2000
_FEWEST_ITEMS = 2
_QUEUED_PER_WORKER = 3
_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 60


@dataclass(frozen=True)
class Workers:
    executor: Executor | None = None
    count: int = 1

    def map[Item, T](
        self,
        items: Sequence[Item],
        batch: Callable[[Sequence[Item]], Batch[T]],
        report: Callable[[float, float], None],
        file_of: Callable[[Item], object] = id,
    ) -> Iterator[T]:
        """Each item's result, in order. `batch` packs a run of neighbouring items for a worker.

        Items from one file stay together where they can, since each batch decodes for itself.
        """
        done = 0

        def advance(count: int = 1) -> None:
            nonlocal done
            done += count
            report(done, len(items))

        advance(0)
        batches = (batch(items[part]) for part in self._split([file_of(each) for each in items]))
        if self.executor is None:
            for each in batches:
                yield from each(advance)
            return
        # Only a few batches exist at a time: those of a long list hold gigabytes of voiceprints.
        pending: deque[Future[list[T]]] = deque()
        while True:
            for each in islice(batches, _QUEUED_PER_WORKER * self.count - len(pending)):
                pending.append(self.executor.submit(each, _unwatched))
            if not pending:
                return
            results = pending.popleft().result()
            advance(len(results))
            yield from results

    def _split(self, files: Sequence[object]) -> Iterator[slice]:
        """Batches that shrink toward the end, so that all workers finish together."""
        start, items = 0, len(files)
        while start < items:
            share = math.ceil((items - start) / (2 * self.count)) if self.executor else items
            size = min(max(share, _FEWEST_ITEMS, items // (16 * self.count)), _MOST_ITEMS)
            stops = range(start + size, min(start + 2 * size, items))
            stop = next((at for at in stops if files[at] != files[at - 1]), start + size)
            yield slice(start, stop)
            start = stop


@contextmanager
def open_workers(jobs: int = 1, scheduler: str | None = None) -> Iterator[Workers]:
    if scheduler:
        with _cluster(scheduler) as workers:
            yield workers
    elif jobs > 1:
        with _pool(jobs) as workers:
            yield workers
    else:
        yield Workers()


@contextmanager
def _pool(jobs: int) -> Iterator[Workers]:
    # Never a plain fork, which the threads of ONNX Runtime and the progress bar would not survive.
    context = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
    if sys.platform == "linux":
        # The engine is imported once for all workers, while this process does the same.
        context.set_forkserver_preload(["voxgate_tools.evaluation.batches"])
        forkserver.ensure_running()
    lifeline, held = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory(prefix="vg", ignore_cleanup_errors=True) as scratch:
        pool = ProcessPoolExecutor(jobs, context, _start_worker, (lifeline, scratch))
        try:
            yield Workers(pool, jobs)
        except BrokenProcessPool as error:
            raise VoxgateError(
                "worker_lost", "a worker process died, perhaps out of memory; try fewer --jobs"
            ) from error
        finally:
            held.close()
            pool.shutdown()


def _start_worker(lifeline: Connection, scratch: str) -> None:
    """A worker ends the moment that its parent is done, interrupted or killed, and not before."""

    def follow_parent() -> None:
        lifeline.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tempfile.tempdir = scratch
    threading.Thread(target=follow_parent, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    with needs_extra("dask"):
        import distributed
        from distributed.comm.addressing import get_address_host_port

    try:
        get_address_host_port(address)  # a client made of a malformed address hangs at exit
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise VoxgateError("no_scheduler", f"no Dask scheduler at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, _FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            raise VoxgateError("no_scheduler", f"{address} has no workers") from error
        # Dask itself runs a lost worker's batches again elsewhere.
        yield Workers(client.get_executor(pure=False), sum(client.nthreads().values()))


def _unwatched() -> None:
    """Another process cannot move our progress bar; its batch counts when it is done."""
