"""The preset, pack and model that the settings name."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import msgspec

from voxgate.errors import VoxgateError
from voxgate_daemon.model_files import find_network
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_daemon.settings import Settings
from voxgate_models.network import Network


def load_verifier(
    settings: Settings,
    kept_pack: Callable[[str], bytes | None],
    *,
    neural: bool = True,
    download: bool = False,
) -> tuple[Verifier, Network | None]:
    preset = load_preset(settings.preset, settings.preset_overrides)
    network = None
    if preset.uses_network and neural:
        network = find_network(Path(settings.model) if settings.model else None, download=download)
    try:
        pack_file = Path(settings.pack) if settings.pack else None
        return Verifier(preset, pack_file, network, kept_pack), network
    except OSError as error:
        raise VoxgateError("bad_pack", f"{error.filename}: {error.strerror}") from None


def recipe_of(verifier: Verifier, network: Network | None) -> dict[str, str]:
    """What has to agree wherever one store's voiceprints are scored."""
    preset = hashlib.sha256(msgspec.json.encode(verifier.preset)).hexdigest()
    return {
        "preset": preset[:12],
        "pack": verifier.pack.id[:12],
        "model": network.extractor[:21] if network else "none",
    }


def notice_of(verifier: Verifier, network: Network | None) -> str | None:
    """What the operator should know about how this daemon will decide."""
    if not verifier.calibrated:
        return (
            "this model or these settings have no calibration, so every attempt will end"
            " undecided; run `voxgate calibrate`"
        )
    if verifier.preset.uses_network and network is None:
        return (
            f"the neural model is not here, so the preset {verifier.preset_name} runs without it:"
            " it aims at the same false-accept rate, but turns true speakers away much more often,"
            " and cannot verify those enrolled with the model. Get it with `voxgate models pull`"
            " or give --model PATH, then restart"
        )
    return None
