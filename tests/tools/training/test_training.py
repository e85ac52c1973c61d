"""`voxgate train` and `voxgate calibrate`, small and on real speech."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from verifiers import decide, enroll
from voxgate_daemon.model_files import load_network
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_models.channel import rms
from voxgate_models.pack import Pack, shipped_pack
from voxgate_tools.audio import read_audio
from voxgate_tools.cli import main
from voxgate_tools.demo.voices import ADA, BEN
from voxgate_tools.evaluation.kaldi import Corpus
from voxgate_tools.training.material import HeldOut, Material, Voice, load_material
from voxgate_tools.training.site_calibration import calibrate_site, speakers_needed
from voxgate_tools.training.small_network import taught_voices
from voxgate_tools.training.speech_pack import train_speech_pack


@pytest.fixture
def short_scenes(monkeypatch):
    """`effort` makes the scenes fewer, but there is always one of each kind."""
    monkeypatch.setattr("voxgate_tools.training.scenes._TESTS_PER_SCENE", 24)
    monkeypatch.setattr("voxgate_tools.training.scenes._VOICES_PER_SCENE", 12)


def voxgate(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)])


def subset(source, folder, speakers):
    """A Kaldi directory with only these speakers of `source`."""
    folder.mkdir()
    (folder / "audio").symlink_to(source / "audio")
    for table, column in (("wav.scp", 0), ("segments", 1), ("utt2spk", 1)):
        lines = (source / table).read_text().splitlines(keepends=True)
        (folder / table).write_text("".join(n for n in lines if n.split()[column] in speakers))
    return folder


@pytest.fixture(scope="module")
def readers(shared, tmp_path_factory):
    """Some whom the small network did not learn from."""
    source = shared / "corpora" / "librispeech-background"
    takes = Corpus(source).by_speaker()
    voices = [Voice(name, str(source), None, (), 0) for name in takes if len(takes[name]) == 1]
    taught = taught_voices(shipped_pack("speech"), voices)
    names = [voice.name for voice in voices if voice not in taught]
    return subset(source, tmp_path_factory.mktemp("site") / "readers", names[:24])


def test_what_the_protocols_evaluate_on_is_held_out(shared, tmp_path):
    held = HeldOut.of([shared / "protocols"])
    crema = (shared / "corpora" / "crema-d").resolve()
    cohort = {line.split()[0] for line in (shared / "protocols/emotion/cohort").open()}
    assert {s for s in Corpus(crema).by_speaker() if (crema, s) not in held.speakers} == cohort
    corpus = shared / "corpora" / "digits-ar"
    material = load_material(
        [corpus], shared / "corpora/noise", shared / "channels", [shared / "protocols"]
    )
    assert (len(material.voices), len(material.noises), len(material.microphones)) == (15, 56, 11)
    every_reader = voxgate(
        "train",
        shared / "corpora/librispeech-test",
        "--hold-out",
        shared / "protocols",
        "-o",
        tmp_path / "p",
    )
    assert every_reader.exit_code == 2
    assert "held out" in every_reader.stderr


@pytest.mark.usefixtures("short_scenes")
def test_training_is_seeded_and_its_pack_tells_speakers_apart(readers, shared, tmp_path):
    for name in ("one", "two"):
        result = voxgate(
            "train", readers, "--preset", "lite", "--effort", 0.01, "-o", tmp_path / name
        )
        assert result.exit_code == 0, result.stderr
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()
    verifier = Verifier(load_preset("lite"), tmp_path / "one")
    inputs = shared / "inputs"
    reader = enroll(verifier, [read_audio(path)[0] for path in inputs.glob("enroll-*")])
    scores = []
    for name in ("clean.wav", "never/other-speaker.wav"):
        scores.append(
            decide(verifier.verification(reader, 16000), read_audio(inputs / name)[0]).score
        )
    assert verifier.calibrated
    assert any(
        name.startswith("allowance/") and arrays
        for name, arrays in Pack.from_bytes((tmp_path / "one").read_bytes()).sections.items()
    )
    assert scores[0] > scores[1]
    again = voxgate("train", readers, "-o", tmp_path / "one")
    assert again.exit_code == 2
    assert "exists" in again.stderr


def test_too_few_speakers_are_said_so_and_never_lower_the_threshold(readers, tmp_path):
    result = voxgate("calibrate", readers, "--preset", "lite", "-o", tmp_path / "site", "--json")
    found = json.loads(result.stdout)
    assert "too few to support a false-accept rate of 0.1%" in result.stderr
    assert (found["enough"], found["speakers_needed"]) == (False, 56)
    assert found["accept_at"] >= found["earlier_accept_at"]


def allowance_given_up(verifier, site_pack):
    name = f"allowance/{verifier.scoring.system.scorers[0].extractor}"
    return (verifier.pack.sections[name]["bias"] - site_pack.sections[name]["bias"]).item()


def test_a_site_that_clips_is_not_charged_for_it_twice(readers, model_path):
    before = Verifier(
        load_preset("default", {"target_far": 0.02}), network=load_network(model_path)
    )
    voices = [
        replace(voice, takes=[np.clip(2 * take / rms(take), -1, 1) for take in voice.takes])
        for voice in load_material([readers]).voices
    ]
    pack, found = calibrate_site(before.preset, before.pack, before.network, Material(voices))
    assert found.enough
    assert allowance_given_up(before, pack) > 3


@pytest.mark.parametrize(
    ("preset", "refitted"), [("lite", "cohort/adapted-gmm"), ("default", "backend/campplus")]
)
def test_enough_speakers_refit_the_cohort_and_keep_voiceprints_valid(
    readers, model_path, preset, refitted
):
    network = load_network(model_path)
    before = Verifier(load_preset(preset, {"target_far": 0.02}), network=network)
    ada = enroll(before, ADA.enrollment())
    pack, found = calibrate_site(
        before.preset, before.pack, before.network, load_material([readers])
    )
    after = Verifier(before.preset, pack, network)
    assert found.enough
    assert found.accept_at != found.earlier_accept_at
    old, new = before.pack.sections[refitted], pack.sections[refitted]
    assert any(not np.array_equal(old[name], new[name]) for name in old)
    assert after.standing(ada) == "ok"
    assert allowance_given_up(before, pack) < 1.5
    assert decide(after.verification(ada, 16000), ADA.test()).outcome == "accept"
    assert decide(after.verification(ada, 16000), BEN.test()).outcome != "accept"


class BandAverages:
    """Another network, and a poor one: each band's deviation."""

    extractor, size = "band-averages", 80

    def embed(self, banks):
        return banks.std(axis=0) - banks.std(axis=0).mean()


@pytest.mark.usefixtures("short_scenes")
def test_another_network_decides_only_once_it_is_calibrated(readers):
    preset = load_preset("default", {"target_far": 0.02})
    before = Verifier(preset, network=BandAverages())
    ada = enroll(before, ADA.enrollment())
    assert decide(before.verification(ada, 16000), ADA.test()).reason == "uncalibrated"
    material = load_material([readers])
    pack, found = calibrate_site(preset, before.pack, BandAverages(), material, effort=0.05)
    after = Verifier(preset, pack, BandAverages())
    assert found.earlier_accept_at is None
    assert decide(after.verification(ada, 16000), ADA.test()).reason != "uncalibrated"


@pytest.mark.usefixtures("short_scenes")
def test_training_teaches_another_network_an_allowance_of_its_own(readers):
    preset = load_preset("default")
    stale = {"calibration/embedding:x fine-supervector:y normalized-supervector:z": {}}
    pack = train_speech_pack(
        load_material([readers]),
        BandAverages(),
        presets=[preset],
        extractors=shipped_pack("speech").updated(Pack(stale)),
        effort=0.01,
    )
    assert pack.sections["allowance/band-averages"]
    verifier = Verifier(preset, Pack.from_bytes(pack.to_bytes()), BandAverages())
    assert verifier.calibrated
    ada = enroll(verifier, ADA.enrollment()[:1])
    assert np.isfinite(decide(verifier.verification(ada, 16000), ADA.test()).score)


@pytest.mark.parametrize("far", [0.1, 0.01, 0.001, 1e-5])
def test_the_speakers_needed_are_the_fewest_whose_pairs_bound_the_rate(far):
    count = speakers_needed(far)
    assert count * (count - 1) * far >= 3 - 1e-9 > (count - 1) * (count - 2) * far
