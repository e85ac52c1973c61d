"""Making `second-voice.pack`: its network, and the limits past which an enrollment is refused."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
from sklearn.linear_model import LogisticRegression

from voxgate_daemon.scoring import load_preset
from voxgate_daemon.scoring.free_speech import FreeSpeechSystem
from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_daemon.scoring.one_speaker import BEHIND, NETWORK, turns_section
from voxgate_daemon.scoring.scorers import SMALL_NETWORK
from voxgate_models.arrays import Arrays, Floats
from voxgate_models.embedding import Embedder
from voxgate_models.pack import Pack, shipped_pack
from voxgate_models.second_voice import SecondVoiceFinder
from voxgate_tools.extras import needs_extra
from voxgate_tools.training.company import Recording, recordings
from voxgate_tools.training.material import Material
from voxgate_tools.training.small_network import voices_to_teach

_TAUGHT, _TRIED, _STEPS = 48_000, 5_000, 22_000
_TAUGHT_SECONDS, _TRIED_SECONDS = (6, 10), (8, 24)
_LEAST_TRIED_FRAMES = 400
# By each limit. These recordings are harsher than most, so ordinary ones fare several times better.
_WRONGLY_REFUSED = 0.01
_LEAST_SHARE_OF_TURNS = 0.25


def with_limits(arrays: Arrays, tried: Sequence[Recording], network: Embedder) -> Pack:
    """`tried` are of voices that neither `arrays` nor the small network learned from."""
    finder = SecondVoiceFinder(arrays)
    findings = [finder(each.banks.astype(np.float32)) for each in tried]
    alone = np.array([each.alone for each in tried])
    in_turns = np.array([each.turns.mean() >= _LEAST_SHARE_OF_TURNS for each in tried])

    def limit(values: Floats, refused: float = _WRONGLY_REFUSED) -> Floats:
        return np.array(np.quantile(values[alone], 1 - refused))

    behind = np.array([each.behind for each in findings])
    limits = {"limit": limit(behind), "lenient limit": limit(behind, _WRONGLY_REFUSED / 10)}
    sections = {NETWORK: arrays, BEHIND: limits}
    for preset in map(load_preset, ["default", "lite"]):
        system = FreeSpeechSystem(preset, shipped_pack("speech"), network)
        signs = np.array([each.signs_of_turns(system.ratio) for each in findings])
        known = alone | in_turns
        weights = LogisticRegression().fit(signs[known], in_turns[known]).coef_[0]
        sections[turns_section(preset.uses_network)] = {
            "weights": weights,
            "limit": limit(signs @ weights),
        }
    return Pack(sections)


def train_second_voice(
    material: Material,
    network: Embedder,
    effort: float,
    progress: Callable[[str, int, int], None],
) -> Pack:
    with needs_extra("distill"):
        from voxgate_tools.training.second_voice_network import CROP_FRAMES, teach

    speech, rng = shipped_pack("speech"), np.random.default_rng(0)
    front_end, first = FrontEnd(load_preset("lite"), speech), voices_to_teach(material.voices)

    def heard(taught: bool, count: int, seconds: tuple[int, int], least: int) -> list[Recording]:
        cast = replace(material, voices=[v for v in material.voices if (v in first) == taught])
        source = (r for r in recordings(front_end, cast, seconds, rng) if len(r.banks) >= least)
        made, count = [], math.ceil(count * effort)
        for recording in islice(source, count):
            made.append(recording)
            progress(f"Recording {len(cast.voices)} voices in company", len(made), count)
        return made

    lessons = heard(True, _TAUGHT, _TAUGHT_SECONDS, CROP_FRAMES)
    report = partial(progress, "Teaching")
    arrays = teach(speech.sections[SMALL_NETWORK], lessons, math.ceil(_STEPS * effort), rng, report)
    return with_limits(arrays, heard(False, _TRIED, _TRIED_SECONDS, _LEAST_TRIED_FRAMES), network)
