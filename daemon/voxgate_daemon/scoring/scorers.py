"""The gate and the text-independent scorers that a preset names, set up from a pack."""

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring.preset import Preset
from voxgate_models.acoustics import AcousticsScorer
from voxgate_models.adapted_gmm import AdaptedGmmScorer
from voxgate_models.arrays import Arrays
from voxgate_models.embedding import Embedder, EmbeddingScorer
from voxgate_models.frames import KALDI_BANKS, FilterBank
from voxgate_models.gate import EnergyGate, OpenGate, VoiceGate
from voxgate_models.listener import Listener
from voxgate_models.pack import Pack
from voxgate_models.scorer import Scorer
from voxgate_models.speaker_gmm import SpeakerGmmScorer
from voxgate_models.views import VIEWS


def section(pack: Pack, name: str) -> Arrays:
    if name not in pack.sections:
        raise VoxgateError("bad_pack", f"the pack has no {name!r}, which this preset needs")
    return pack.sections[name]


def listen(
    preset: Preset, pack: Pack, rate_hz: int, filter_bank: FilterBank = KALDI_BANKS
) -> Listener:
    if preset.gate == "voice":
        return Listener(rate_hz, filter_bank, VoiceGate(section(pack, "gate")))
    return Listener(rate_hz, filter_bank, EnergyGate() if preset.gate == "energy" else OpenGate())


def build_scorer(name: str, preset: Preset, pack: Pack, network: Embedder | None) -> Scorer:
    selection = preset.selection, preset.selection_level
    match name:
        case SpeakerGmmScorer.name:
            return SpeakerGmmScorer(section(pack, "cohort/speaker-gmm"), *selection)
        case AcousticsScorer.name:
            return AcousticsScorer()
        case _ if name in VIEWS:
            arrays = section(pack, f"background/{name}"), section(pack, f"cohort/{name}")
            return AdaptedGmmScorer(name, *arrays, *selection)
        case EmbeddingScorer.name if network:
            return EmbeddingScorer(network, pack.sections.get(f"backend/{network.extractor}"))
    raise VoxgateError("bad_setting", f"there is no scorer {name!r}")


def build_scorers(preset: Preset, pack: Pack, network: Embedder | None) -> list[Scorer]:
    if SpeakerGmmScorer.name in preset.scorers and (preset.gate == "voice" or preset.scorers[1:]):
        raise VoxgateError(
            "bad_setting", "the paper's scorer runs alone, with gate=energy or gate=none"
        )
    return [build_scorer(name, preset, pack, network) for name in preset.scorers]
