"""The daemon's settings: a flat TOML file, then overrides. See docs/daemon.md."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from voxgate.address import data_folder
from voxgate.errors import VoxgateError
from voxgate_daemon.scoring.preset import Preset

_Positive = Annotated[int, Meta(ge=1, le=10**9)]
_Seconds = Annotated[float, Meta(gt=0, le=86_400)]
_PATHS = ("pack", "model", "store_key")
_MAX_FILE_BYTES = 1 << 16


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    data: str
    preset: str = "default"
    preset_overrides: dict[str, Any] = {}
    pack: str | None = None
    model: str | None = None
    download: bool = True

    listen: str | None = None
    metrics: str | None = None
    database: str | None = None
    store_key: str | None = None
    workers: Annotated[int, Meta(ge=0, le=256)] | None = None

    unused_days: Annotated[float, Meta(gt=0, le=36_500)] = 1096.0
    lockout_failures: _Positive = 5
    lockout_seconds: _Seconds = 30.0
    key_failure_burst: _Positive = 20
    key_failures_per_minute: _Positive = 10
    key_requests_per_second: _Positive = 50
    key_attempts: _Positive = 16

    max_attempts: _Positive = 2000
    max_enrollments: _Positive = 16
    attempt_seconds: _Seconds = 120.0
    enrollment_seconds: _Seconds = 900.0
    idle_seconds: _Seconds = 10.0
    enrollment_idle_seconds: _Seconds = 120.0
    overload_seconds: _Seconds = 2.0

    def __post_init__(self) -> None:
        if self.listen is not None and not re.fullmatch(r"tcp://.+:(\d{1,5}|\*)", self.listen):
            raise ValueError("write `listen` as tcp://ADDRESS:PORT, such as tcp://0.0.0.0:7420")

    @property
    def folder(self) -> Path:
        return Path(self.data)

    @property
    def store_key_file(self) -> Path:
        """The setting, else the systemd credential, else a file in the data folder."""
        if self.store_key:
            return Path(self.store_key)
        credentials = os.environ.get("CREDENTIALS_DIRECTORY")
        if credentials and (credential := Path(credentials, "store.key")).exists():
            return credential
        return self.folder / "store.key"


def load_settings(
    data: Path | None = None,
    config_file: Path | None = None,
    overrides: Mapping[str, object] | None = None,
) -> Settings:
    """Read `config_file`, else the data folder's voxgate.toml. Overrides of None are ignored."""
    folder = data_folder(data)
    file = config_file or folder / "voxgate.toml"
    values = _read(file) if config_file or file.exists() else {}
    given = {key: value for key, value in (overrides or {}).items() if value is not None}
    values |= _with_absolute_paths(given, Path.cwd())
    return _convert(values, folder, "settings")


def _read(file: Path) -> dict[str, object]:
    try:
        if file.stat().st_size > _MAX_FILE_BYTES:
            raise ValueError(f"a settings file may hold {_MAX_FILE_BYTES} bytes")
        values = tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise VoxgateError("bad_setting", f"{file}: {error.strerror}") from None
    except UnicodeError:
        raise VoxgateError("bad_setting", f"{file} is not UTF-8; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise VoxgateError("bad_setting", f"{file} is not valid TOML: {error}") from None
    values = _with_absolute_paths(values, file.absolute().parent)
    _convert(values, file.parent, str(file))  # so that a mistake is blamed on the file
    return values


def _with_absolute_paths(values: Mapping[str, object], base: Path) -> dict[str, object]:
    return {
        key: str(base / Path(value).expanduser())
        if key in _PATHS and isinstance(value, str | Path)
        else value
        for key, value in values.items()
    }


def _convert(values: Mapping[str, object], folder: Path, origin: str) -> Settings:
    own = set(Settings.__struct_fields__) - {"data", "preset_overrides"}
    known = own | set(Preset.__struct_fields__)
    for key in values.keys() - known:
        if isinstance(values[key], dict):
            advice = "; settings stand at the top level, under no [heading]"
        else:
            similar = difflib.get_close_matches(key.lower(), known, n=1)
            advice = f"; did you mean {similar[0]}?" if similar else ""
        raise VoxgateError("bad_setting", f"{origin}: no setting is named {key!r}{advice}")
    fields = {key: value for key, value in values.items() if key in own}
    fields["preset_overrides"] = {key: value for key, value in values.items() if key not in own}
    try:
        return msgspec.convert({**fields, "data": str(folder)}, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise VoxgateError("bad_setting", f"{origin}: {error}".replace("`$.", "`")) from None
