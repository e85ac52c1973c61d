"""The simulated distortions, and the allowance that is taught on them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_daemon.scoring.free_speech import FreeSpeechSystem
from voxgate_daemon.scoring.front_end import FrontEnd
from voxgate_models.arrays import RATE_HZ
from voxgate_models.channel import rms
from voxgate_models.pack import shipped_pack
from voxgate_models.scorer import stack
from voxgate_tools.demo.voices import ADA, BEN, CLEO
from voxgate_tools.training.allowance import Visit, fit_allowance, train_allowance
from voxgate_tools.training.distortions import draw_distorting_site
from voxgate_tools.training.faults import draw_faulty_site
from voxgate_tools.training.material import Material, Voice, load_material


@pytest.fixture(scope="module")
def synthetic():
    voices = [Voice(str(n), "", None, v.enrollment(), 1) for n, v in enumerate((ADA, BEN, CLEO))]
    return Material(voices)


@pytest.mark.parametrize(
    ("draw", "seconds"), [(draw_distorting_site, (0.3, 3.5)), (draw_faulty_site, (0.2, 4.5))]
)
@given(seed=st.integers(0, 2**32))
def test_a_site_is_seeded_and_leaves_audible_audio(synthetic, draw, seconds, seed):
    def recorded():
        rng = np.random.default_rng(seed)
        return draw(synthetic, rng).record(synthetic.voices[0].takes[0][:RATE_HZ], rng)

    samples = recorded()
    assert np.array_equal(samples, recorded())
    assert samples.dtype == np.float32
    assert seconds[0] < len(samples) / RATE_HZ < seconds[1]
    assert 1e-4 < rms(samples) < 2


def planted(rng, lift, voices=12):
    """A visit at which one direction of the embeddings, and the strangers' scores, are lifted."""
    embeddings = rng.normal(size=(2 * voices, 8)) + lift * np.eye(8)[0]
    rows = {
        "embedding": embeddings,
        "profile": rng.normal(size=(2 * voices, 4)),
        "frames": rng.uniform(100, 900, 2 * voices),
    }
    return Visit(lift > 0, rows, rng.normal(lift - 1, 1.5, (2, voices, voices)))


def test_it_holds_the_rate_at_new_sites_and_spares_the_plain_ones():
    rng, calibration = np.random.default_rng(0), Verifier(load_preset("lite")).scoring.calibration
    first, others, new = (
        [planted(rng, rng.choice([0, rng.uniform(3, 8)])) for _ in range(400)] for _ in range(3)
    )
    allowance = fit_allowance(first, others, calibration)

    def let_in(allowance):
        scores = np.concatenate([each.strangers(allowance) for each in new if each.distorted])
        return np.mean(scores >= calibration.accept_at(0.001))

    assert let_in(allowance) < 0.002 < 0.1 < let_in(allowance.lowered(np.inf))
    assert np.mean([allowance(each.recordings) for each in new if not each.distorted]) < 0.2


def test_it_is_taught_on_real_speech_if_some_voices_can_be_kept_apart(shared):
    preset, pack = load_preset("lite"), shipped_pack("speech")
    system, speech_of = FreeSpeechSystem(preset, pack, None), FrontEnd(preset, pack).speech
    material = load_material([shared / "corpora" / "crema-d"], hold_out=[shared / "protocols"])

    def trained(material):
        rng = np.random.default_rng(0)
        return train_allowance(system, speech_of, material, rng, 0.006, lambda *_: None)

    recordings = stack([system.scorers[0].enroll(speech_of(ADA.test()))])
    assert 0 <= trained(material)(recordings)[0] < 30
    assert trained(replace(material, voices=material.voices[:16])) is None
