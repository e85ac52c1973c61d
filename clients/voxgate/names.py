"""Names of speakers and keys, in any script."""

import unicodedata

from voxgate.errors import VoxgateError

MAX_NAME_LENGTH = 128
# These let one name be displayed as another.
_DIRECTION_OVERRIDES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def clean_name(name: str) -> str:
    """The one spelling under which a name is stored: trimmed, in Unicode NFC."""
    name = unicodedata.normalize("NFC", name.strip())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise VoxgateError("bad_name", f"a name has 1 to {MAX_NAME_LENGTH} characters")
    if name.startswith("-"):
        raise VoxgateError("bad_name", f"{name!r}: a name cannot start with '-'")
    if any(map(_is_control, name)):
        raise VoxgateError("bad_name", f"{name!r}: a name cannot hold control characters")
    return name


def _is_control(character: str) -> bool:
    return (
        unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or unicodedata.bidirectional(character) in _DIRECTION_OVERRIDES
    )
