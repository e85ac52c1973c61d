"""Where a daemon is, and the key that lets a client in."""

import os
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec

from voxgate.errors import VoxgateError

type PathLike = str | os.PathLike[str]
_Z85 = Annotated[str, msgspec.Meta(pattern=r"\A[-0-9a-zA-Z.:+=^!/*?&<>()\[\]{}@%$#]{40}\Z")]


class KeyFile(msgspec.Struct, frozen=True, kw_only=True):
    """The JSON file that `voxgate keys add` writes: all that a remote client needs."""

    voxgate_key: Literal[1] = 1
    name: str
    endpoint: str
    server_key: _Z85
    public_key: _Z85
    secret_key: _Z85

    def __repr__(self) -> str:
        return f"KeyFile(name={self.name!r}, endpoint={self.endpoint!r})"

    @classmethod
    def read(cls, path: PathLike) -> KeyFile:
        try:
            return msgspec.json.decode(Path(path).read_text("utf-8-sig"), type=cls)
        except OSError as error:
            raise VoxgateError("bad_key", f"{path}: {error.strerror}") from None
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            message = f"{path} is not a file from `voxgate keys add`: {error}"
            raise VoxgateError("bad_key", message) from None


class Address(NamedTuple):
    endpoint: str
    key: KeyFile | None


def data_folder(given: PathLike | None = None) -> Path:
    """`given`, else VOXGATE_DATA, else the platform's data folder."""
    if chosen := given or os.environ.get("VOXGATE_DATA"):
        return Path(chosen).expanduser().absolute()
    import platformdirs  # late, to keep `import voxgate` light

    return platformdirs.user_data_path("voxgate")


def local_endpoint(data: PathLike | None = None) -> str:
    """The owner's socket in a data folder."""
    return f"ipc://{data_folder(data)}/run/voxgate.sock"


def find_address(
    endpoint: str | None, key: PathLike | KeyFile | None, data: PathLike | None
) -> Address:
    if key is not None and not isinstance(key, KeyFile):
        key = KeyFile.read(key)
    endpoint = endpoint or (key.endpoint if key else local_endpoint(data))
    if not endpoint.startswith(("ipc://", "tcp://")):
        raise VoxgateError("bad_endpoint", f"{endpoint}: give ipc://PATH or tcp://HOST:PORT")
    if endpoint.startswith("tcp://") and key is None:
        raise VoxgateError("key_needed", f"{endpoint}: TCP needs a file from `voxgate keys add`")
    if endpoint.startswith("ipc://") and key is not None:
        raise VoxgateError("bad_endpoint", f"{endpoint}: a key works only over tcp://")
    return Address(endpoint, key)
