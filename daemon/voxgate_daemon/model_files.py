"""Where the neural model comes from: a path that the user gives, the cache, or the Hub."""

import hashlib
import logging
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from voxgate.errors import VoxgateError
from voxgate_models.network import Network

_HUB_TIMEOUT_SECONDS = 4
_MAX_MODEL_BYTES = 2**31  # protobuf's own limit


@dataclass(frozen=True)
class Pin:
    repository: str
    revision: str
    file: str
    size_bytes: int
    sha256: str

    def matches(self, path: Path) -> bool:
        try:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256
        except OSError:
            return False


PIN = Pin(
    repository="csukuangfj/speaker-embedding-models",
    revision="0743f301363dec56491a490f6d6cbc9d67f9a3bf",
    file="3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    size_bytes=28_281_164,
    sha256="aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
)


def cache_folder() -> Path:
    return user_cache_path("voxgate")


def find_network(model: Path | None, *, download: bool) -> Network | None:
    """The network at `model`, else the default one; None if that cannot be had."""
    path = find_model(model, download=download)
    return load_network(path) if path else None


def find_model(model: Path | None, *, download: bool) -> Path | None:
    """The file that `find_network` loads. A `model` that was asked for is never done without."""
    if model is not None:
        return _named_file(Path(model))
    if PIN.matches(cached := cache_folder() / PIN.file):
        return cached
    if download:
        try:
            return pull()
        except VoxgateError as error:
            logging.getLogger(__name__).warning(error.message)
    return None


def load_network(path: Path) -> Network:
    try:
        if path.stat().st_size >= _MAX_MODEL_BYTES:
            raise ValueError("an ONNX file holds less than 2 GB")
        return Network.load(path, cache_folder())
    except OSError as error:
        raise VoxgateError("bad_model", f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise VoxgateError("bad_model", f"cannot use {path} as the model: {error}") from error


def pull(folder: Path | None = None) -> Path:
    """The pinned model in `folder` or the cache. A file gets its name only once it is checked."""
    target = (folder or cache_folder()) / PIN.file
    if PIN.matches(target):
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".pull-", dir=target.parent) as scratch:
            fetched = _fetch(Path(scratch))
            if not PIN.matches(fetched):
                raise _unavailable("the file that arrived does not have the pinned SHA-256")
            return fetched.replace(target)
    except OSError as error:
        raise _unavailable(f"cannot write to {target.parent}: {error.strerror}") from error


def _fetch(folder: Path) -> Path:
    # Telemetry makes a request of its own, with a timeout of its own.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub as hub  # slow to import, and needed only once

    if hub.is_offline_mode():
        raise _unavailable("HF_HUB_OFFLINE is set")
    url = hub.hf_hub_url(PIN.repository, PIN.file, revision=PIN.revision)
    try:
        # The download itself would keep retrying an unreachable Hub for minutes.
        size = hub.get_hf_file_metadata(url, token=False, timeout=_HUB_TIMEOUT_SECONDS).size
        if size != PIN.size_bytes:
            raise ValueError(f"it offers {size} bytes, not the pinned {PIN.size_bytes}")
        path = hub.hf_hub_download(
            PIN.repository, PIN.file, revision=PIN.revision, local_dir=folder, token=False
        )
    except Exception as error:  # the Hub's client lets those of its transports through
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        raise _unavailable(f"{url}: {reason.rstrip('.')}") from error
    return Path(path)


def _unavailable(reason: str) -> VoxgateError:
    advice = "Try `voxgate models pull` later, or copy the file here and name it with --model"
    return VoxgateError("model_unavailable", f"cannot download the model: {reason}. {advice}.")


def _named_file(model: Path) -> Path:
    if model.is_file():
        return model
    if not model.is_dir():
        raise VoxgateError("bad_model", f"the model {model} is not a file or a folder")
    if (model / PIN.file).is_file():
        return model / PIN.file
    # Not the hidden ones: macOS leaves a ._NAME beside each file that it copies to a USB stick.
    found = sorted(model.glob("[!.]*.[oO][nN][nN][xX]"))
    if len(found) != 1:
        problem = f"{len(found)} .onnx files; name one" if found else "no .onnx file"
        raise VoxgateError("bad_model", f"the model folder {model} holds {problem}")
    return found[0]
