"""Starting the daemon, in an order that lets each failure be named."""

import os
import resource
from collections.abc import Callable
from contextlib import ExitStack, suppress

import structlog
import zmq
from threadpoolctl import threadpool_limits

from voxgate.errors import VoxgateError
from voxgate_daemon.engine.engine import Engine
from voxgate_daemon.engine.evaluation import Evaluation
from voxgate_daemon.server.loading import load_verifier, notice_of, recipe_of
from voxgate_daemon.server.loop import Server
from voxgate_daemon.server.worker_process import Setup, WorkerProcess
from voxgate_daemon.settings import Settings
from voxgate_daemon.store.store import Store, sole_use_of_folder

_MOST_WORKERS_UNASKED = 16

log = structlog.get_logger()


def serve(
    settings: Settings,
    *,
    on_ready: Callable[[Server], None] = lambda _: None,
    evaluation: Evaluation | None = None,
) -> None:
    """Run until SIGTERM or SIGINT."""
    with ExitStack() as stack:
        stack.enter_context(sole_use_of_folder(settings))
        store = stack.enter_context(Store.open(settings, create=True, durable=evaluation is None))
        store.database.check()
        _allow_many_connections()
        context = zmq.Context()
        stack.callback(context.destroy, linger=500)
        # Bound before the slow part, so that an early client waits instead of finding nobody.
        server = stack.enter_context(Server(context, settings, store))

        count = _usable_cores() if settings.workers is None else settings.workers
        scorers = [WorkerProcess("scorer", patience_seconds=20) for _ in range(count)]
        enroller = WorkerProcess("enroller", patience_seconds=120) if count else None
        workers = [*scorers, enroller] if enroller else []
        for worker in workers:
            stack.callback(worker.stop)

        stack.enter_context(threadpool_limits(1))
        verifier, network = load_verifier(settings, store.speakers.pack, download=settings.download)
        recipe = recipe_of(verifier, network)
        _join_cluster(store, recipe)
        for worker in workers:
            worker.set_up(Setup(settings, recipe))
        notice = notice_of(verifier, network)
        if (store.is_news(notice or "") or not verifier.calibrated) and notice:
            log.warning(notice)
        engine = Engine(
            settings,
            store,
            verifier,
            scorers=scorers,
            enroller=enroller,
            model=network.extractor if network else None,
            notice=notice,
            evaluation=evaluation,
        )

        def announce() -> None:
            places = {"endpoint": server.endpoint, "listen": server.listen}
            log.info("ready", preset=verifier.preset_name, workers=count, **places)
            on_ready(server)

        server.run(engine, workers, announce)
    log.info("stopped")


def _allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # macOS refuses its own hard limit
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard if hard > 0 else max(soft, 10_240), hard))


def _usable_cores() -> int:
    return min(os.process_cpu_count() or 1, _MOST_WORKERS_UNASKED)


def _join_cluster(store: Store, recipe: dict[str, str]) -> None:
    """Refuse to differ from the daemons now on the same database. Their connections name theirs."""
    for label in store.database.announce(" ".join(recipe.values())):
        theirs = dict(zip(recipe, label.split(), strict=False))
        if differing := [part for part in recipe if theirs.get(part) != recipe[part]]:
            raise VoxgateError(
                "mismatch",
                f"a daemon on {store.database.name} runs with another {' and '.join(differing)};"
                " make them the same, or stop the others first",
            )
