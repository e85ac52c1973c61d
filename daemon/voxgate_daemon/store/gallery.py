"""The enrolled speakers as identification sees them, in bounded memory."""

from collections import OrderedDict
from collections.abc import Iterable, Mapping

import structlog

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring.verifier import MOST_SPEAKERS_WITHOUT_SHORTLIST
from voxgate_daemon.store.shortlist import Shortlist
from voxgate_daemon.store.store import Store
from voxgate_models.arrays import Floats
from voxgate_models.voiceprint import Voiceprint

log = structlog.get_logger()


class StoredGallery:
    """It follows the audit log, and so sees the changes of every daemon on the store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._seen = store.audit.latest()
        self._shortlist = Shortlist()
        self._unindexed: set[str] = set()
        self._cache: OrderedDict[str, Voiceprint] = OrderedDict()
        self._index(store.speakers.vectors())

    def _index(self, vectors: Iterable[tuple[str, bytes | None]]) -> None:
        for name, vector in vectors:
            if not (vector and self._shortlist.add(name, vector)):
                self._unindexed.add(name)

    def refresh(self) -> None:
        latest = self._store.audit.latest()
        for name in self._store.audit.speakers_changed_after(self._seen):
            self._shortlist.discard(name)
            self._unindexed.discard(name)
            self._cache.pop(name, None)
            self._index(self._store.speakers.vectors(name))
        self._seen = latest

    def count(self) -> int:
        return len(self._shortlist) + len(self._unindexed)

    def candidates(self, vector: Floats | None, limit: int) -> Mapping[str, Voiceprint]:
        if (
            self.count() if vector is None else len(self._unindexed)
        ) > MOST_SPEAKERS_WITHOUT_SHORTLIST:
            message = f"over {MOST_SPEAKERS_WITHOUT_SHORTLIST} speakers have no embedding"
            raise VoxgateError("too_many_speakers", f"{message}, too many to identify")
        indexed = (
            self._shortlist.names if vector is None else self._shortlist.nearest(vector, limit)
        )
        found = {}
        for name in sorted([*indexed, *self._unindexed]):
            try:
                found[name] = self.voiceprint(name)
            except VoxgateError as error:
                if error.code == "store_failed":
                    raise
                log.warning("speaker_skipped", cause=error.message)
        return found

    def voiceprint(self, name: str) -> Voiceprint:
        if name not in self._cache:
            self._cache[name] = self._store.speakers.voiceprint(name)
            if len(self._cache) > MOST_SPEAKERS_WITHOUT_SHORTLIST + 100:
                self._cache.popitem(last=False)
        self._cache.move_to_end(name)
        return self._cache[name]
