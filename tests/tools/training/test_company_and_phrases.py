"""What guards an enrollment is fitted from speech: the second voice, and a passphrase's lift."""

from dataclasses import replace
from importlib.util import find_spec
from itertools import islice

import numpy as np
import pytest

from needs import need
from voxgate_daemon.model_files import load_network
from voxgate_daemon.scoring import load_preset
from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_daemon.scoring.one_speaker import BEHIND, NETWORK, turns_section
from voxgate_models.pack import Pack, shipped_pack
from voxgate_models.second_voice import SecondVoiceFinder
from voxgate_tools.training import repetition
from voxgate_tools.training.company import recordings
from voxgate_tools.training.material import load_material
from voxgate_tools.training.second_voice import train_second_voice
from voxgate_tools.training.speech_pack import Training


@pytest.fixture(scope="module")
def actors(shared):
    return load_material([shared / "corpora" / "crema-d"], hold_out=[shared / "protocols"])


def test_a_short_run_gives_a_whole_pack_that_parts_two_voices(actors, model_path):
    need(find_spec("torch"), "PyTorch, from the distill extra")
    made = train_second_voice(actors, load_network(model_path), 0.004, lambda *_: None)
    sections = Pack.from_bytes(made.to_bytes()).sections
    assert sections.keys() == {NETWORK, BEHIND, turns_section(True), turns_section(False)}
    front_end = FrontEnd(load_preset("lite"), shipped_pack("speech"))
    heard = list(islice(recordings(front_end, actors, (12, 16), np.random.default_rng(1)), 60))
    finder = SecondVoiceFinder(sections[NETWORK])
    apart = np.array([finder(each.banks.astype(np.float32)).apart for each in heard])
    in_turns, alone = [each.turns.any() for each in heard], [each.alone for each in heard]
    assert np.median(apart[in_turns]) > np.median(apart[alone])


def test_a_passphrase_is_found_to_lift_strangers_given_transcripts(actors, monkeypatch):
    monkeypatch.setattr(repetition, "_FEWEST_SITES", 5)
    preset, name = load_preset("lite"), "repetition/small-embedding"
    bare = shipped_pack("speech").updated(Pack({name: {}}))
    fitted = Training(actors, effort=0.05).with_repetition(preset, bare)
    assert 1 < fitted.sections[name]["nats"] < 20
    wordless = replace(actors, voices=[replace(each, words=()) for each in actors.voices])
    assert Training(wordless).with_repetition(preset, bare) is bare
