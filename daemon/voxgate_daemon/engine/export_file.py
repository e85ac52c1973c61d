"""One speaker as a file: record, voiceprint and pack, versioned and behind a checksum."""

from typing import NamedTuple

import msgspec
import numpy as np

from voxgate.errors import VoxgateError
from voxgate_daemon.store.speakers import Record
from voxgate_models import archive
from voxgate_models.pack import Pack
from voxgate_models.voiceprint import Voiceprint

_KIND = "speaker"


class Export(NamedTuple):
    record: Record
    voiceprint: bytes
    pack: bytes  # empty if it was left out

    def to_bytes(self) -> bytes:
        fields = self.record._asdict()
        del fields["revision"]  # it means nothing in another store
        files = {
            name: np.frombuffer(getattr(self, name), np.uint8) for name in ("voiceprint", "pack")
        }
        return archive.encode(
            _KIND, {"record": msgspec.json.encode(fields).decode()}, {"files": files}
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Export:
        try:
            labels, sections = archive.decode(_KIND, data)
            fields = msgspec.json.decode(labels["record"], type=dict[str, object])
            record = msgspec.convert([fields[name] for name in Record._fields[:-1]], Record)
            voiceprint, pack = (sections["files"][name].tobytes() for name in cls._fields[1:])
            if Voiceprint.from_bytes(voiceprint).pack_id != record.pack_id:
                raise ValueError("its voiceprint names another pack")
            if pack and Pack.from_bytes(pack).id != record.pack_id:
                raise ValueError("it holds the wrong pack")
        except (ValueError, KeyError, RecursionError, msgspec.DecodeError) as error:
            raise VoxgateError("bad_export", f"cannot import this file: {error}") from None
        return cls(record, voiceprint, pack)
