from importlib.util import find_spec
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from needs import need
from voxgate_daemon.model_files import load_network
from voxgate_daemon.scoring import load_preset
from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_models.arrays import unit
from voxgate_models.pack import shipped_pack
from voxgate_models.small_network import SmallNetwork
from voxgate_tools.demo.voices import ADA, BEN, CLEO
from voxgate_tools.evaluation.kaldi import Corpus
from voxgate_tools.training.lessons import lessons
from voxgate_tools.training.material import Material, Voice
from voxgate_tools.training.small_network import taught_voices, voices_to_teach


@pytest.fixture(scope="module")
def taught(model_path):
    need(find_spec("torch"), "PyTorch, from the distill extra")
    from voxgate_tools.training.distillation import distill

    voices = [Voice(str(n), "", None, v.enrollment(), 1) for n, v in enumerate((ADA, BEN, CLEO))]
    front_end, rng = FrontEnd(load_preset("lite"), shipped_pack("speech")), np.random.default_rng(0)
    made = list(islice(lessons(front_end, load_network(model_path), Material(voices), rng), 60))
    return made, distill(made, 25, rng, lambda *_: None)


def test_a_few_steps_bring_the_small_network_toward_the_large_ones_answers(taught):
    made, student = taught
    network, answers = SmallNetwork(student.to_arrays()), unit(np.array([m.answer for m in made]))
    guesses = np.array([network.embed(each.banks.astype(np.float32)) for each in made])
    assert np.vecdot(unit(guesses), unit(answers - answers.mean(axis=0))).mean() > 0.3


@settings(max_examples=4)
@given(frames=st.integers(50, 120))
def test_numpy_gives_what_pytorch_does(taught, frames):
    import torch

    made, student = taught
    banks = made[0].banks[:frames].astype(np.float32)
    ours = SmallNetwork(student.to_arrays()).embed(banks)
    theirs = student(torch.from_numpy(banks)[None])[0].detach().numpy()
    np.testing.assert_allclose(ours, theirs, atol=0.01 * np.abs(theirs).max())


def test_the_shipped_network_knows_which_voices_it_may_not_be_tried_on(shared):
    corpus = shared / "corpora" / "crema-d"
    voices = [Voice(name, str(corpus), None, (), 0) for name in Corpus(corpus).by_speaker()]
    cohort = {line.split()[0] for line in (shared / "protocols/emotion/cohort").open()}
    trainable = [voice for voice in voices if voice.name in cohort]
    assert taught_voices(shipped_pack("speech"), voices) == set(voices_to_teach(trainable))
    assert len(voices_to_teach(trainable)) == len(trainable) - 16
