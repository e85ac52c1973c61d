"""The paper's presets on a protocol's own cohort, in whatever language it speaks."""

import re

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring.preset import Preset
from voxgate_models.pack import Pack
from voxgate_tools.digits.lexicon_files import SHIPPED
from voxgate_tools.digits.training import train_digit_pack
from voxgate_tools.evaluation.protocol import Model, Protocol
from voxgate_tools.training.material import Material, Voice

# Enough for alignment and a rough calibration, and the replay starts within a minute.
_EFFORT = 0.4
# The paper's systems have no answer to shared noise or a shared band: no threshold would be of use.
_KINDS = ("clean", "microphone")


def _lexicon(preset: Preset, protocol: Protocol) -> str:
    """The one that is set, or the corpus's own, or the shipped one that its name ends in."""
    if preset.lexicon:
        return preset.lexicon
    corpus = protocol.corpus_directory
    if corpus and (corpus / "lexicon.txt").is_file():
        return str(corpus / "lexicon.txt")
    tags = re.split(r"[-_.]", corpus.name if corpus else "")
    if named := [tag for tag in tags if tag in SHIPPED]:
        return named[0]
    raise VoxgateError(
        "bad_lexicon",
        f"cannot tell how {protocol.name}'s digits are pronounced; put a lexicon.txt in its corpus,"
        " or give --set lexicon=en, lexicon=ar or lexicon=FILE",
    )


def _voice(protocol: Protocol, model: Model) -> Voice:
    takes, words = [protocol.audio(clip) for clip in model.clips], [c.words for c in model.clips]
    return Voice(model.name, protocol.name, model.clips[0].sex, takes, len(takes), words)


def cohort_pack(preset: Preset, protocol: Protocol) -> Pack:
    """HMMs, cohort and calibration from the protocol's cohort speakers alone."""
    lexicon = _lexicon(preset, protocol)
    material = Material([_voice(protocol, model) for model in protocol.cohort])
    return train_digit_pack(material, lexicon, presets=[preset], kinds=_KINDS, effort=_EFFORT)
