"""Whether an enrollment is all one voice. If it were not, either person could pass as the name.

The parameters have a pack of their own, which no voiceprint depends on, so no store keeps it.
"""

from collections.abc import Sequence
from functools import cache

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring.scorers import section, shipped
from voxgate_models.arrays import FRAMES_PER_SECOND, Arrays, Floats
from voxgate_models.second_voice import Finding, Ratio, SecondVoiceFinder

NETWORK, BEHIND = "network", "behind"
_LEAST_FRAMES = 3 * FRAMES_PER_SECOND  # in less, one voice too often seems two


def turns_section(neural: bool) -> str:
    return "turns/default" if neural else "turns/lite"


def _section(name: str) -> Arrays:
    return section(shipped("second-voice"), name)


@cache
def _finder() -> SecondVoiceFinder:
    return SecondVoiceFinder(_section(NETWORK))


def _check_behind(finding: Finding, limit: str) -> None:
    if finding.behind > _section(BEHIND)[limit]:
        raise VoxgateError(
            "mixed_speakers",
            "someone else seems to be talking behind the speaker; turn off any radio or TV, or"
            " enroll somewhere quieter",
        )


def check_no_loud_talker(speech: Floats) -> None:
    """For prompted words, which only a loud voice behind them sways."""
    if len(speech) >= _LEAST_FRAMES:
        _check_behind(_finder()(speech), "lenient limit")


def check_one_voice(clips: Sequence[Floats], ratio: Ratio, neural: bool) -> None:
    if sum(map(len, clips)) < _LEAST_FRAMES:
        return
    finding, turns = _finder()(*clips), _section(turns_section(neural))
    _check_behind(finding, "limit")
    signs = (each.signs_of_turns(ratio) for each in finding.partings())
    if any(each @ turns["weights"] > turns["limit"] for each in signs):
        raise VoxgateError(
            "mixed_speakers",
            "the speech sounds like more than one person; enroll with clips of one speaker",
        )
