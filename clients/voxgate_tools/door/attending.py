"""One visitor after another. No failure of a visit stops the door, and none accepts."""

import time
from collections.abc import Iterable
from typing import Protocol

from voxgate import Client, Decision, VoxgateError
from voxgate_tools.listening import View, decide_live
from voxgate_tools.microphone import Microphone

_RESTART_SECONDS = 10.0
_RETRY_SECONDS = 0.5
_DAEMON_AWAY = {"no_daemon", "connection_lost", "shutdown"}


class Panel(View, Protocol):
    """What the visitor, and whoever runs the door, are told."""

    def ready(self) -> None: ...

    def decided(self, decision: Decision) -> None: ...

    def failed(self, error: VoxgateError) -> None: ...


def attend(client: Client, claims: Iterable[str], microphone: Microphone, panel: Panel) -> None:
    _check_set_up(client, panel)
    panel.ready()
    for name in claims:
        try:
            microphone.check()
            _await_daemon(client)
            decision = decide_live(client, name, microphone, panel)
        except VoxgateError as error:
            panel.failed(error)
        else:
            panel.decided(decision)
        panel.ready()


def _check_set_up(client: Client, panel: Panel) -> None:
    """A wrong key stops the door at once. An absent daemon does not: it may still be booting."""
    try:
        health = client.health()
    except VoxgateError as error:
        if error.code not in _DAEMON_AWAY:
            raise
        panel.remark(f"{error.message}; the door will try again for each visitor")
        return
    if not {"verify", "admin"} & set(health.roles):
        message = f"the key {health.source!r} may not verify; make one with `--role verify`"
        raise VoxgateError("forbidden", message)
    if not health.prompted:
        panel.remark(
            f"the daemon's preset, {health.preset}, asks for no digits, so a recording can pass"
            " and the bridges will hold back its accepts; start it with `--preset door`"
        )


def _await_daemon(client: Client) -> None:
    """Wait out a restart before the prompt, so that the visitor need not speak twice."""
    deadline = time.monotonic() + _RESTART_SECONDS
    while True:
        try:
            client.health()
        except VoxgateError as error:
            if error.code not in _DAEMON_AWAY or time.monotonic() > deadline:
                raise
            time.sleep(_RETRY_SECONDS)
        else:
            return
