"""The system under test, as a value that any process can turn into a throwaway engine."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from voxgate import Client
from voxgate_daemon.engine.evaluation import Plan
from voxgate_daemon.launch import run_daemon
from voxgate_daemon.local import local_client
from voxgate_daemon.model_files import find_model, load_network
from voxgate_daemon.scoring import Preset, Verifier, load_preset
from voxgate_daemon.scoring.verifier import load_pack
from voxgate_models.pack import Pack


@dataclass(frozen=True)
class System:
    """`pack` None means the preset's shipped packs; `model` None, that no network runs."""

    preset: Preset
    pack: bytes | None = None
    model: Path | None = None
    via_daemon: bool = False

    @property
    def verifier(self) -> Verifier:
        return _verifier(self)

    @property
    def changed_settings(self) -> dict[str, object]:
        shipped = msgspec.structs.asdict(load_preset(self.preset.name))
        settings = msgspec.structs.asdict(self.preset)
        return {key: value for key, value in settings.items() if value != shipped[key]}

    @contextmanager
    def open(self, plans: Mapping[str, Plan]) -> Iterator[Client]:
        """A client of a new, empty engine that knows the `plans`, and is gone afterwards."""
        # A short name, since the path of a socket is limited to about 100 bytes.
        with TemporaryDirectory(prefix="vg") as temporary:
            folder = Path(temporary)
            if self.via_daemon:
                with (
                    run_daemon(folder, self._daemon_settings(folder), plans) as daemon,
                    daemon.client() as client,
                ):
                    yield client
            else:
                with local_client(folder, self.verifier, plans) as client:
                    yield client

    def _daemon_settings(self, folder: Path) -> dict[str, object]:
        settings: dict[str, object] = {"preset": self.preset.name, "workers": 0, "download": False}
        if self.model:
            settings["model"] = str(self.model)
        if self.pack:
            (folder / "replay.pack").write_bytes(self.pack)
            settings["pack"] = str(folder / "replay.pack")
        return settings | self.changed_settings


def choose_system(
    preset_name: str,
    overrides: Mapping[str, object] | None = None,
    pack: Path | None = None,
    model: Path | None = None,
    via_daemon: bool = False,
) -> System:
    """Check the settings and the pack, and fetch the model if the preset uses one."""
    preset = load_preset(preset_name, overrides)
    found = find_model(model, download=True) if preset.uses_network else None
    packed = load_pack(preset, pack).to_bytes() if pack else None
    return System(preset, packed, found.absolute() if found else None, via_daemon)


# A worker process gets the same system with every batch, and loads it once.
@lru_cache(maxsize=2)
def _verifier(system: System) -> Verifier:
    pack = Pack.from_bytes(system.pack) if system.pack else None
    return Verifier(system.preset, pack, load_network(system.model) if system.model else None)
