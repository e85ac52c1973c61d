"""What a client can learn by asking the daemon."""

from collections import defaultdict
from collections.abc import Iterator

from voxgate import Client, Health, Speaker, VoxgateError
from voxgate_tools.advice import explain
from voxgate_tools.doctor.finding import Finding

_NAMES_SHOWN = 5


def check_daemon(client: Client) -> Iterator[Finding]:
    """A daemon that answers also speaks for the model, which it may have been given anywhere."""
    try:
        health = client.health()
        detail = f"voxgate {health.version} runs {health.preset}; this client is {health.source}"
        yield Finding("daemon", "ok", detail)
        yield _model(health)
        if health.speakers is not None:
            yield from _standings(client.speakers())
    except VoxgateError as error:
        yield Finding("daemon", "fail", error.message)


def _model(health: Health) -> Finding:
    detail = f"the daemon has loaded {health.model or 'no neural model'}"
    return Finding("model", "warn" if health.notice else "ok", detail, health.notice)


def _standings(speakers: list[Speaker]) -> Iterator[Finding]:
    troubles: defaultdict[str, list[str]] = defaultdict(list)
    for speaker in speakers:
        if speaker.standing != "ok":
            troubles[explain(speaker.standing)].append(speaker.name)
        if speaker.locked_until:
            troubles["locked out; `voxgate speakers unlock NAME` clears it"].append(speaker.name)
    for trouble, names in troubles.items():
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        yield Finding("speakers", "warn", ", ".join(names[:_NAMES_SHOWN]) + more, trouble)
    if not speakers:
        yield Finding("speakers", "warn", "nobody is enrolled", "run `voxgate enroll NAME`")
    elif not troubles:
        yield Finding("speakers", "ok", f"{len(speakers)} enrolled")
