"""Bytes from a client to a request, or to the refusal that they deserve."""

from contextlib import suppress
from typing import NamedTuple

import msgpack
import msgspec

from voxgate.errors import VoxgateError
from voxgate.messages import MAX_MESSAGE_BYTES, VERSION, Request

_decode = msgspec.msgpack.Decoder(Request).decode
_MOST_FIELDS = 16


class Malformed(NamedTuple):
    id: int | None
    error: VoxgateError


def parse(frame: bytes) -> Request | Malformed:
    code, problem = "too_large", f"a message may hold {MAX_MESSAGE_BYTES} bytes"
    if len(frame) <= MAX_MESSAGE_BYTES:
        try:
            request: Request = _decode(frame)
            if request.v == VERSION:
                return request
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            problem = str(error)[:200]
        code = "bad_rate" if problem.endswith(("`rate`", "`$.rate`")) else "bad_message"
    fields = _salvage(frame)
    if fields.get("v", VERSION) != VERSION:
        code, problem = "unsupported_version", f"this daemon speaks version {VERSION}"
    return Malformed(fields.get("id"), VoxgateError(code, problem))


def _salvage(frame: bytes) -> dict[str, int]:
    """The `id` and `v` of a broken message, so that the refusal reaches the right stream."""
    fields: dict[str, int] = {}
    reader = msgpack.Unpacker(max_buffer_size=len(frame) + 1, max_array_len=0, max_map_len=0)
    reader.feed(frame)
    with suppress(msgpack.UnpackException, ValueError):
        for _ in range(min(reader.read_map_header(), _MOST_FIELDS)):
            if (name := reader.unpack()) not in ("id", "v"):
                reader.skip()
            elif type(value := reader.unpack()) is int:
                fields[name] = value
    return fields
