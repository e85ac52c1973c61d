"""What a claimed name is scored against: its voiceprint, or a decoy."""

import hmac
from contextlib import suppress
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

    @property
    def is_decoy(self) -> bool:
        return bool(self.detail)


def enrolled_claim(context: Context, name: str) -> Claim:
    record = context.store.speakers.require(name, context.clock.wall())
    voiceprint = context.store.speakers.voiceprint_bytes(name)
    standing = context.verifier.standing(Voiceprint.outline(voiceprint))
    if standing in _ADVICE:
        raise VoxgateError(standing, f"{name}: {_ADVICE[standing]}")
    return Claim(voiceprint, name, record.revision)


def find_claim(context: Context, caller: Caller, name: str) -> Claim:
    if caller.trusted:
        return enrolled_claim(context, name)
    # The seed is secret and fixed, so a name meets the same decoy at every try and on every daemon.
    # It is worked out for every name, so that the time taken says little.
    seed = hmac.digest(context.store.server_secret_key, b"decoy " + name.encode(), "sha256")
    stand_in = context.store.speakers.pick(seed)
    try:
        return enrolled_claim(context, name)
    except VoxgateError as error:
        if error.code == "store_failed":
            raise
        return Claim(_decoy(context, seed, stand_in), None, 0, detail=error.code)


def _decoy(context: Context, seed: bytes, stand_in: str | None) -> bytes | None:
    """Some real voiceprint if there is one, though it can never accept.

    Strangers score higher against voiceprints from their own room and microphone. Against one
    from elsewhere they would be turned away sooner, and that would give the name away.
    """
    with suppress(VoxgateError):
        if stand_in:
            return enrolled_claim(context, stand_in).voiceprint
    return context.verifier.decoy(seed).to_bytes()
