"""The score-selection paper's presets on a protocol's own cohort."""

from collections.abc import Sequence

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_daemon.scoring import Preset
from voxgate_daemon.scoring.free_speech import FreeSpeechSystem
from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_daemon.scoring.policy import with_calibration
from voxgate_models.arrays import FRAMES_PER_SECOND, Floats
from voxgate_models.calibration_fit import fit_calibration
from voxgate_models.pack import Pack
from voxgate_models.scorer import stack
from voxgate_models.speaker_gmm import fit_speaker
from voxgate_tools.training.material import Voice
from voxgate_tools.training.observing import cross_validate, voices_in
from voxgate_tools.training.scenes import Heard, Scene
from voxgate_tools.training.sites import AS_RECORDED

_FEWEST_SPEAKERS = 4
_MOST_TRIED = 100


def paper_cohort_pack(preset: Preset, pack: Pack, cohort: Sequence[Sequence[Floats]]) -> Pack:
    """`pack` with these speakers' 16 kHz clips as the cohort, and a threshold fitted among them."""
    front_end = FrontEnd(preset, pack)
    speech = [np.concatenate([front_end.speech(clip) for clip in clips]) for clips in cohort]
    voices = {Voice("", "", None, (), 0): each for each in speech if len(each) >= FRAMES_PER_SECOND}
    if len(voices) < _FEWEST_SPEAKERS:
        raise VoxgateError(
            "too_little_data", f"a cohort needs {_FEWEST_SPEAKERS} speakers with 1 s of speech each"
        )
    models = {voice: fit_speaker(banks) for voice, banks in voices.items()}

    def with_members(members: Sequence[Voice]) -> Pack:
        return pack.updated(Pack({"cohort/speaker-gmm": stack([models[each] for each in members])}))

    def system(scenes: Sequence[Scene]) -> FreeSpeechSystem:
        return FreeSpeechSystem(preset, with_members(voices_in(scenes)), None)

    tests, enrolled = [], []
    for voice, banks in list(voices.items())[:_MOST_TRIED]:
        cut = len(banks) * 2 // 3
        enrolled.append(Heard(voice, banks[:cut]))
        tests.append(Heard(voice, banks[cut:], (len(banks) - cut,)))
    scenes = [Scene("", AS_RECORDED, tests, enrolled)]
    calibration = fit_calibration(cross_validate(scenes, system, np.random.default_rng(0)))
    return with_calibration(with_members(list(voices)), system(scenes).recipe, calibration)
