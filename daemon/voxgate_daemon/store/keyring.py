"""The store key, which lives outside the database, and AES-256-GCM under it."""

import hashlib
import os
import re
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from voxgate.errors import VoxgateError
from voxgate_daemon.store.private_files import write_private

_HEADER = "# voxgate store key. The first key is current; any others open older backups.\n"
_FORMAT = b"\x01"
_ID_END, _NONCE_END = 9, 21


def new_key() -> bytes:
    return AESGCM.generate_key(256)


def key_id(key: bytes) -> str:
    return hashlib.sha256(b"voxgate store key" + key).hexdigest()[:16]


def write_keys(path: Path, keys: list[bytes], *, replace: bool = False) -> None:
    text = _HEADER + "".join(f"{key.hex()}\n" for key in keys)
    write_private(path, text.encode(), replace=replace)


def read_keys(path: Path) -> list[bytes]:
    try:
        text = path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise VoxgateError(
            "store_key_missing",
            f"cannot read the store key {path}: {error.strerror}. The voiceprints cannot be"
            " opened without it; put it back, or name it in the `store_key` setting",
        ) from None
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
    if not lines or not all(re.fullmatch("[0-9a-fA-F]{64}", line) for line in lines):
        message = f"{path} is not a store key: each line must be 64 hexadecimal digits"
        raise VoxgateError("store_key_wrong", message)
    return [bytes.fromhex(line) for line in lines]


class Keyring:
    """A sealed value is: format (1 byte), key id (8), nonce (12), ciphertext and tag."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._ciphers: dict[str, AESGCM] = {}

    def _cipher(self, id: str) -> AESGCM:
        if id not in self._ciphers:  # at first, and after a rotation by another process
            self._ciphers |= {key_id(key): AESGCM(key) for key in read_keys(self.path)}
        if id not in self._ciphers:
            message = f"{self.path} is not this store's key (it lacks the key with id {id})"
            raise VoxgateError("store_key_wrong", message)
        return self._ciphers[id]

    def seal(self, id: str, value: bytes, purpose: str) -> bytes:
        """`purpose` says what the value is and whose; it opens under no other."""
        head = _FORMAT + bytes.fromhex(id) + os.urandom(_NONCE_END - _ID_END)
        return head + self._cipher(id).encrypt(head[_ID_END:], value, _FORMAT + purpose.encode())

    def open(self, sealed: bytes, purpose: str) -> bytes:
        try:
            if sealed[:1] != _FORMAT or len(sealed) <= _NONCE_END:
                raise InvalidTag
            cipher = self._cipher(sealed[1:_ID_END].hex())
            nonce, ciphertext = sealed[_ID_END:_NONCE_END], sealed[_NONCE_END:]
            return cipher.decrypt(nonce, ciphertext, _FORMAT + purpose.encode())
        except InvalidTag:
            raise VoxgateError("damaged", f"the stored {purpose} is damaged") from None
