"""What a claimed name is scored against: its voiceprint, or a decoy."""

import hmac
from typing import NamedTuple

from voxgate.errors import VoxgateError
from voxgate_daemon.engine.callers import Caller
from voxgate_daemon.engine.context import Context
from voxgate_models.voiceprint import Voiceprint

_ADVICE = {
    "reenroll_needed": "the voiceprint lacks what this preset needs; enroll again, with replace",
    "model_needed": (
        "enrolled with a neural model that the daemon is not using;"
        " run `voxgate models pull` or give --model, and serve a preset that uses it"
    ),
}


class Claim(NamedTuple):
    """`speaker` is None for a decoy, and then `detail` says why it is one."""

    voiceprint: bytes | None
    speaker: str | None
    as_of: int
    detail: str = ""


def enrolled_claim(context: Context, name: str) -> Claim:
    record = context.store.speakers.require(name, context.clock.wall())
    voiceprint = context.store.speakers.voiceprint_bytes(name)
    standing = context.verifier.standing(Voiceprint.from_bytes(voiceprint))
    if standing in _ADVICE:
        raise VoxgateError(standing, f"{name}: {_ADVICE[standing]}")
    return Claim(voiceprint, name, record.revision)


def find_claim(context: Context, caller: Caller, name: str) -> Claim:
    if caller.trusted:
        return enrolled_claim(context, name)
    # Made whether or not it is needed, so that the time taken says little. The seed is secret
    # and fixed: an unknown name sounds like the same stranger at every try and on every daemon.
    seed = hmac.digest(context.store.server_secret_key, b"decoy " + name.encode(), "sha256")
    decoy = context.verifier.decoy(seed).to_bytes()
    try:
        return enrolled_claim(context, name)
    except VoxgateError as error:
        if error.code == "store_failed":
            raise
        context.verifier.standing(Voiceprint.from_bytes(decoy))
        return Claim(decoy, None, 0, detail=error.code)
