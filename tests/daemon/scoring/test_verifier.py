from pathlib import Path

import pytest

from verifiers import Gallery, decide, enroll
from voxgate import VoxgateError
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_daemon.scoring.preset import preset_names
from voxgate_models.digits.lexicon import DIGITS
from voxgate_models.pack import Pack, shipped_pack
from voxgate_models.voiceprint import Voiceprint
from voxgate_tools.demo.voices import ADA, BEN, CLEO

RELEASED = Path(__file__).parent / "released"
JOINED = RELEASED / "with-supervectors.pack"


def code_of(action, *arguments):
    with pytest.raises(VoxgateError) as raised:
        action(*arguments)
    return raised.value.code


@pytest.fixture(scope="module")
def lite():
    return Verifier(load_preset("default"))


@pytest.mark.parametrize("name", preset_names())
def test_every_shipped_preset_is_calibrated_with_and_without_the_model(name, network):
    assert Verifier(load_preset(name)).calibrated
    assert Verifier(load_preset(name), network=network).calibrated


def test_a_speaker_enrolled_without_the_model_keeps_working_when_it_arrives(lite, network):
    ada = Voiceprint.from_bytes(enroll(lite, ADA.enrollment()).to_bytes())
    neural = Verifier(load_preset("default"), network=network)
    assert (lite.preset_name, lite.standing(ada)) == ("lite", "ok")
    assert neural.standing(ada) == "worth_reenrolling"
    before, after = (decide(each.verification(ada, 16000), ADA.test()) for each in (lite, neural))
    assert before == after
    gallery = Gallery(ada=ada, cleo=enroll(neural, CLEO.enrollment()))
    voices = ADA, CLEO, BEN
    names = [decide(neural.identification(gallery, 16000), each.test()).name for each in voices]
    assert names == ["ada", "cleo", None]


def test_a_speaker_enrolled_with_the_model_is_never_verified_without_it(lite, network):
    ada = enroll(Verifier(load_preset("default"), network=network), ADA.enrollment())
    for verifier in (lite, Verifier(load_preset("lite"), network=network)):
        assert verifier.standing(ada) == "model_needed"
        assert code_of(verifier.verification, ada, 16000) == "model_needed"
        assert decide(verifier.identification(Gallery(ada=ada), 16000), ADA.test()).name is None


def test_a_voiceprint_outlives_a_new_background_model_through_the_kept_pack(lite):
    ada = enroll(lite, ADA.enrollment())
    background = lite.pack.sections["background/fine"]
    moved = {"background/fine": {**background, "means": background["means"] + 1}}
    newer = lite.pack.updated(Pack(moved))
    upgraded = Verifier(lite.preset, newer, kept_pack={lite.pack.id: lite.pack.to_bytes()}.get)
    before, after = (decide(each.verification(ada, 16000), ADA.test()) for each in (lite, upgraded))
    assert before == after
    assert code_of(Verifier(lite.preset, newer).verification, ada, 16000) == "reenroll_needed"


def test_voiceprints_stored_by_the_first_release_still_verify(with_ada):
    verifier, _ = with_ada
    stored = RELEASED / f"ada-{verifier.preset_name}.voiceprint"
    ada = Voiceprint.from_bytes(stored.read_bytes())
    outcomes = [decide(verifier.verification(ada, 16000), v.test()).outcome for v in (ADA, BEN)]
    assert outcomes == ["accept", "reject"]


@pytest.mark.parametrize("stored", ["ada-digits", "ada-digits-by-words"])
def test_a_stored_digit_voiceprint_still_verifies_and_grows(network, stored):
    verifier = Verifier(load_preset("digits"), network=network)
    ada = Voiceprint.from_bytes((RELEASED / f"{stored}.voiceprint").read_bytes())
    more = verifier.enrollment(ada)
    more.begin_clip(16000, DIGITS)
    more.feed(ADA.say(DIGITS, take=0))
    for voiceprint in (ada, more.finish()):
        attempts = ((verifier.verification(voiceprint, 16000, DIGITS[:5]), v) for v in (ADA, BEN))
        outcomes = [decide(attempt, voice.say(DIGITS[:5])).outcome for attempt, voice in attempts]
        assert outcomes == ["accept", "reject"]


def test_a_digit_voiceprint_never_answers_to_free_speech(network):
    ada = Voiceprint.from_bytes((RELEASED / "ada-digits-by-words.voiceprint").read_bytes())
    verifier = Verifier(load_preset("default"), network=network)
    assert code_of(verifier.verification, ada, 16000) == "reenroll_needed"


def test_a_site_pack_fitted_with_the_supervectors_keeps_its_thresholds(network):
    ((name, fitted),) = Pack.from_bytes(JOINED.read_bytes()).sections.items()
    strict = Pack({name: fitted | {"thresholds": fitted["thresholds"] + 20}})
    ada = Voiceprint.from_bytes((RELEASED / "ada-default.voiceprint").read_bytes())
    verifiers = [
        Verifier(load_preset("default"), pack, network)
        for pack in (JOINED, shipped_pack("speech").updated(strict))
    ]
    outcomes = [decide(each.verification(ada, 16000), ADA.test()).outcome for each in verifiers]
    assert outcomes == ["accept", "undecided"]


def test_a_voiceprint_without_supervectors_works_beside_such_a_pack(network):
    plain = Verifier(load_preset("default"), network=network)
    ada = enroll(plain, ADA.enrollment())
    assert list(ada.parts) == ["embedding"]
    named = Verifier(load_preset("default", {"scorers": ["embedding"]}), JOINED, network)
    kept = Verifier(plain.preset, JOINED, network, {plain.pack.id: plain.pack.to_bytes()}.get)
    decisions = [decide(each.verification(ada, 16000), ADA.test()) for each in (plain, named, kept)]
    assert decisions[0] == decisions[1] == decisions[2]
    assert [each.standing(ada) for each in (named, kept)] == ["ok", "worth_reenrolling"]


def test_a_preset_that_needs_a_missing_part_refuses(lite):
    paper = Verifier(load_preset("paper-selection"), kept_pack=lambda _: lite.pack.to_bytes())
    assert code_of(paper.verification, enroll(lite, ADA.enrollment()), 16000) == "reenroll_needed"


def test_a_damaged_pack_is_named(lite, tmp_path):
    (tmp_path / "cut.pack").write_bytes(lite.pack.to_bytes()[:-1])
    with pytest.raises(VoxgateError, match=r"cut\.pack: it is damaged"):
        Verifier(lite.preset, tmp_path / "cut.pack")


@pytest.mark.parametrize(
    ("name", "overrides", "cause"),
    [
        ("defualt", {}, "choose from default"),
        ("lite", {"target_far": 1}, "target_far"),
        ("lite", {"target_far": float("nan")}, "target_far"),
        ("lite", {"treshold": 1}, "treshold"),
        ("lite", {"selection": "quantile"}, "selection_level"),
        ("door", {"prompted": False}, "cannot be set"),
    ],
)
def test_a_bad_setting_is_named(name, overrides, cause):
    with pytest.raises(VoxgateError, match=cause):
        load_preset(name, overrides)
