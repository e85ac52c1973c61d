import pytest

from engines import refused
from voxgate_daemon.engine import jobs, scheduler

BYTES_PER_SECOND = 32_000


class SlowWorker:
    """Takes `seconds` over each batch."""

    ready = True

    def __init__(self, seconds=0.1):
        self.batches, self.now, self._seconds, self._busy = [], 0.0, seconds, False

    def submit(self, batch):
        self.batches.append(batch)
        self._busy = True

    def collect(self):
        busy, self._busy = self._busy, False
        self.now += self._seconds * busy
        return [] if busy else None


@pytest.fixture
def worker():
    return SlowWorker()


@pytest.fixture
def queue(worker):
    return scheduler.Scheduler([worker], None, lambda: worker.now)


def stream(queue, client, seconds, **options):
    work = queue.open(client, print, **options)
    work.add_audio("s16le", bytes(int(seconds * BYTES_PER_SECOND)), BYTES_PER_SECOND)
    return work


def run(queue, batches):
    for _ in range(batches):
        queue.dispatch()
        queue.collect()


def test_a_flood_gets_one_short_turn_before_anyone_else(queue, worker):
    for _ in range(50):
        stream(queue, "flooder", 60)
    polite = stream(queue, "door", 0.1)
    run(queue, 2)
    first, second = worker.batches
    assert sum(job.seconds for job in first) <= 2
    assert second[0].key == polite.key


def test_a_flood_is_turned_away_and_others_are_not(queue):
    for _ in range(50):
        stream(queue, "flooder", 10)
    assert not queue.is_overloaded("flooder", 2)
    run(queue, 30)
    assert queue.is_overloaded("flooder", 2)
    assert not queue.is_overloaded("door", 2)


def test_when_many_wait_everyone_is_turned_away_until_they_are_done(queue):
    for client in range(50):
        stream(queue, client, 2)
    run(queue, 30)
    assert queue.is_overloaded("door", 2)
    run(queue, 20)
    assert not queue.is_overloaded("door", 2)


def test_audio_waits_until_its_attempt_can_use_it(queue, worker):
    work = queue.open("door", print)
    work.wanted_seconds = 0.3
    for _ in range(3):
        assert not worker.batches
        work.add_audio("s16le", bytes(3200), BYTES_PER_SECOND)
        run(queue, 1)
    assert [[(type(job), job.seconds) for job in batch] for batch in worker.batches] == [
        [(jobs.Audio, 0.3)]
    ]


def test_an_opening_that_may_wait_goes_once_with_the_first_turn(queue, worker):
    work, opening = queue.open("door", print), object()
    work.open_later(opening, wanted_seconds=0.2)
    for _ in range(4):
        work.add_audio("s16le", bytes(3200), BYTES_PER_SECOND)
        run(queue, 1)
    first, second = worker.batches
    assert (first[0], first[1].seconds) == (opening, 0.2)
    assert [job.seconds for job in second] == [0.2]


def test_enrollments_keep_off_the_scorers(worker):
    enroller = SlowWorker()
    queue = scheduler.Scheduler([worker], enroller, lambda: 0.0)
    stream(queue, "desk", 60, enrolling=True)
    run(queue, 1)
    assert (len(worker.batches), len(enroller.batches)) == (0, 1)


def test_waiting_audio_is_bounded_at_the_cost_of_those_far_ahead(queue, monkeypatch):
    monkeypatch.setattr(scheduler, "MOST_WAITING_BYTES", 100 * BYTES_PER_SECOND)
    stream(queue, "flooder", 60)
    with refused("overloaded"):
        stream(queue, "flooder", 60)
    assert stream(queue, "door", 0.1).is_open
