from engines import SILENCE, refused, verify
from voxgate import messages


def drain(watcher):
    return list(iter(lambda: watcher.poll(0.02), None))


def test_what_was_missed_is_marked_as_past(rig):
    first, second = (verify(rig.owner, "ada", SILENCE).number for _ in range(2))
    with rig.owner.watch(after=first) as watcher:
        third = verify(rig.owner, "ada", SILENCE).number
        assert [(each.number, each.past) for each in drain(watcher)] == [
            (second, True),
            (third, False),
        ]


def test_a_slow_watcher_misses_nothing_and_sees_nothing_old_as_fresh(rig):
    with rig.owner.watch() as watcher:
        numbers = [verify(rig.owner, "ada", SILENCE[:0]).number for _ in range(510)]
        rig.wait(6)
        events = drain(watcher)
    assert [event.number for event in events] == numbers
    assert all(event.past and event.age_seconds >= 6 for event in events)


def test_a_door_sees_only_its_own_decisions(rig):
    doors = {name: rig.key(name, "verify", "watch") for name in ("door1", "door10")}
    readers = {
        ("door1",): doors["door1"],
        ("door10",): rig.key("bridge", "watch", doors=("door10",)),
        ("door1", "door10", "owner"): rig.key("monitor", "watch"),
    }
    watchers = {sources: client.watch() for sources, client in readers.items()}
    assert not any(map(drain, watchers.values()))
    for client in (*doors.values(), rig.owner):
        verify(client, "ada", SILENCE)
    for sources, client in readers.items():
        for events in (drain(watchers[sources]), client.history(), drain(client.watch(after=0))):
            assert tuple(event.source for event in events) == sources


def test_a_revoked_watcher_gets_nothing_more(rig):
    with rig.key("monitor", "watch").watch() as watcher:
        assert not drain(watcher)
        rig.store.keys.revoke("monitor", 0)
        verify(rig.owner, "ada", SILENCE)
        with refused("unauthorized"):
            drain(watcher)


def test_a_held_request_is_answered_now_and_then(rig):
    assert rig.ask(messages.Watch(1, following=True)) == []
    rig.wait(5)
    (reply,) = rig.ask()
    assert (reply.events, reply.waited_seconds) == ((), 5)


def test_a_cursor_from_before_a_restore_still_sees_new_decisions(rig):
    with rig.owner.watch(after=10_000) as watcher:
        number = verify(rig.owner, "ada", SILENCE).number
        assert [event.number for event in drain(watcher)] == [number]


def test_a_busy_site_does_not_rate_limit_its_watchers(make_rig):
    rig = make_rig(key_requests_per_second=1)
    with rig.key("bridge", "watch").watch(reconnect=False) as watcher:
        for _ in range(60):
            assert verify(rig.owner, "ada", SILENCE[:0]).number == next(watcher).number
