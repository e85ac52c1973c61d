"""The settings, model and store on this machine, whether or not a daemon is running."""

import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from voxgate import VoxgateError
from voxgate_daemon.model_files import find_network
from voxgate_daemon.scoring import load_preset
from voxgate_daemon.settings import Settings, load_settings
from voxgate_daemon.store.store import Store
from voxgate_tools.doctor.finding import Finding

_LITTLE_SPACE_BYTES = 100 << 20


def check_files(
    data: Path | None, config: Path | None, model: Path | None, *, with_model: bool
) -> Iterator[Finding]:
    try:
        settings = load_settings(data, config, {"model": model})
        preset = load_preset(settings.preset, settings.preset_overrides)
    except VoxgateError as error:
        yield Finding("settings", "fail", error.message)
        return
    if with_model:
        needs_none = Finding("model", "ok", f"the preset {settings.preset} needs none")
        yield _model(settings) if preset.uses_network else needs_none
    yield from _store(settings)


def _model(settings: Settings) -> Finding:
    try:
        network = find_network(Path(settings.model) if settings.model else None, download=False)
    except VoxgateError as error:
        return Finding("model", "fail", error.message)
    if network is None:
        detail = "the neural model is not here; without it more true speakers are turned away"
        return Finding("model", "warn", detail, "run `voxgate models pull`, or give --model PATH")
    return Finding("model", "ok", f"the file on this machine loads, as {network.extractor}")


def _store(settings: Settings) -> Iterator[Finding]:
    try:
        with Store.open(settings) as store:
            store.database.check()
            name = store.database.name
    except VoxgateError as error:
        yield Finding("store", "warn" if error.code == "no_store" else "fail", error.message)
        return
    except OSError as error:
        fix = "run this as the user that the daemon runs as"
        yield Finding("store", "fail", f"{error.filename}: {error.strerror}", fix)
        return
    yield Finding("store", "ok", f"{name} is sound, and its key opens it")
    key_file = settings.store_key_file
    if key_file.stat().st_mode & 0o004 and key_file.parent.stat().st_mode & 0o001:
        fix = f"run `chmod 600 {shlex.quote(str(key_file))}`"
        yield Finding("store", "fail", "every user can read the store key", fix)
    if (free_bytes := shutil.disk_usage(settings.folder).free) < _LITTLE_SPACE_BYTES:
        fix = "free some space: on a full disk nobody is accepted"
        yield Finding("store", "warn", f"only {free_bytes >> 20} MB of disk are free", fix)
