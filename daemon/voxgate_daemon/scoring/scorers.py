"""The gate and the text-independent scorers that a preset names, set up from a pack."""

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring.preset import Preset
from voxgate_models.acoustics import AcousticsScorer
from voxgate_models.adapted_gmm import VIEW, AdaptedGmmScorer
from voxgate_models.arrays import Arrays
from voxgate_models.embedding import LARGE, SMALL, Embedder, EmbeddingScorer
from voxgate_models.frames import KALDI_BANKS, FilterBank
from voxgate_models.gate import EnergyGate, OpenGate, VoiceGate
from voxgate_models.listener import Listener
from voxgate_models.pack import Pack, shipped_pack
from voxgate_models.scorer import Scorer
from voxgate_models.small_network import SmallNetwork
from voxgate_models.speaker_gmm import SpeakerGmmScorer
from voxgate_models.supervector import SUPERVECTORS, SupervectorScorer

SMALL_NETWORK = "small-network"
# The background model that each of these scorers adapts.
BACKGROUNDS = SUPERVECTORS | {AdaptedGmmScorer.name: VIEW}


def shipped(name: str) -> Pack:
    try:
        return shipped_pack(name)
    except ValueError as error:
        raise VoxgateError("bad_pack", f"a shipped pack is unusable, reinstall: {error}") from error


def section(pack: Pack, name: str) -> Arrays:
    if name not in pack.sections:
        raise VoxgateError("bad_pack", f"the pack has no {name!r}, which this preset needs")
    return pack.sections[name]


def allowance_section(network: Embedder) -> str:
    return f"allowance/{network.extractor}"


def repetition_section(first_scorer: str) -> str:
    return f"repetition/{first_scorer}"


def listen(
    preset: Preset, pack: Pack, rate_hz: int, filter_bank: FilterBank = KALDI_BANKS
) -> Listener:
    if preset.gate == "voice":
        return Listener(rate_hz, filter_bank, VoiceGate(section(pack, "gate")))
    return Listener(rate_hz, filter_bank, EnergyGate() if preset.gate == "energy" else OpenGate())


def build_scorer(name: str, preset: Preset, pack: Pack, network: Embedder | None) -> Scorer:
    selection = preset.selection, preset.selection_level
    if name == SpeakerGmmScorer.name:
        return SpeakerGmmScorer(section(pack, "cohort/speaker-gmm"), *selection)
    if name == AcousticsScorer.name:
        return AcousticsScorer()
    if view := BACKGROUNDS.get(name):
        arrays = section(pack, f"background/{view}"), section(pack, f"cohort/{name}")
        if name in SUPERVECTORS:
            return SupervectorScorer(name, *arrays)
        return AdaptedGmmScorer(*arrays, *selection)
    if name in (LARGE, SMALL) and network:
        backend = pack.sections.get(f"backend/{network.extractor}")
        return EmbeddingScorer(
            network, backend, name, pack.sections.get(allowance_section(network))
        )
    raise VoxgateError("bad_setting", f"there is no scorer {name!r}")


def build_scorers(
    preset: Preset, pack: Pack, network: Embedder | None, small: Embedder | None = None
) -> list[Scorer]:
    """`small` stands in for the pack's own small network."""
    if SpeakerGmmScorer.name in preset.scorers and (preset.gate == "voice" or preset.scorers[1:]):
        raise VoxgateError(
            "bad_setting", "the paper's scorer runs alone, with gate=energy or gate=none"
        )
    if SMALL in preset.scorers:
        small = small or SmallNetwork(section(pack, SMALL_NETWORK))
    networks = {LARGE: network, SMALL: small}
    return [build_scorer(name, preset, pack, networks.get(name)) for name in preset.scorers]
