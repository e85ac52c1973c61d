import unicodedata

import pytest

from engines import RATE_HZ, SILENCE, VOICES, exported, refused, speech, verifier, verify
from voxgate_daemon.scoring import Verifier
from voxgate_daemon.store.schema import packs
from voxgate_models.pack import Pack

DAY = 86_400


def test_enrollment_reports_progress_and_what_is_wrong(rig):
    with rig.owner.enrollment("ben", consent=" form 18 ") as enrollment:
        enrollment.begin_clip(RATE_HZ)
        enrollment.feed(SILENCE)
        assert enrollment.end_clip().problem == "no_speech"
        percents = []
        for clip in VOICES["ben"].enrollment():
            enrollment.begin_clip(RATE_HZ)
            for start in range(0, len(clip), RATE_HZ):
                enrollment.feed(clip[start : start + RATE_HZ])
                percents.append(enrollment.progress.percent)
        speaker = enrollment.finish()
    assert percents == sorted(percents)
    assert percents[0] < 20 < percents[-1]
    assert (speaker.consent, speaker.enrolled_by, speaker.standing) == ("form 18", "owner", "ok")
    assert verify(rig.owner, "ben", speech("ben")).accepted


def test_a_refused_or_abandoned_enrollment_changes_nothing(rig):
    before = rig.owner.export_speaker("ada")
    with refused("already_enrolled"):
        rig.owner.enrollment("ada", consent="yes")
    with refused("consent_needed"):
        rig.owner.enrollment("ben", consent=" ")
    with refused("unknown_speaker"):
        rig.owner.enrollment("ben", consent="yes", add=True)
    with refused("too_short", match="^ada: "):
        rig.owner.enroll("ada", speech("ben")[: 2 * RATE_HZ], RATE_HZ, consent="yes", replace=True)
    with rig.owner.enrollment("ada", consent="yes", replace=True) as enrollment:
        enrollment.begin_clip(RATE_HZ)
        enrollment.feed(speech("ben"))
    assert rig.owner.export_speaker("ada") == before


def test_of_two_enrollments_of_one_name_the_second_is_refused(rig):
    with rig.owner.enrollment("ben", consent="yes") as late:
        rig.owner.import_speaker(exported("ben"))
        late.begin_clip(RATE_HZ)
        late.feed(speech("cleo"))
        with refused("already_enrolled"):
            late.finish()


def test_adding_keeps_the_earlier_consent(rig):
    before = rig.store.speakers.voiceprint_bytes("ada")
    speaker = rig.owner.enroll("ada", speech("ada"), RATE_HZ, consent="form 30", add=True)
    assert speaker.consent == "form 17; form 30"
    assert rig.store.speakers.voiceprint_bytes("ada") != before


def test_enrollments_are_limited_in_length_number_and_idleness(make_rig):
    rig = make_rig(enrollment_seconds=15, max_enrollments=1)
    with refused("too_long"):
        rig.owner.enroll("ben", [speech("ben")] * 2, RATE_HZ, consent="yes")
    idle = rig.owner.enrollment("ben", consent="yes")
    with refused("overloaded"):
        rig.owner.enrollment("cleo", consent="yes")
    rig.wait(121)
    with refused("timeout"):
        idle.finish()


@pytest.mark.parametrize("name", ["Zoë Ångström", "한국어", "نور‌الدین", "a/b'; --", "007"])
def test_a_name_is_the_same_however_it_is_composed(rig, name):
    rig.owner.import_speaker(exported("ben"), name=unicodedata.normalize("NFD", name) + " ")
    assert rig.owner.speaker(name).name == name
    assert verify(rig.owner, unicodedata.normalize("NFD", name), speech("ben")).accepted


@pytest.mark.parametrize("name", ["", " ", "--help", "a\nb", "a\0", "\u202eada", "x" * 129])
def test_the_daemon_itself_refuses_a_bad_name(rig, name):
    with refused("bad_name"):
        rig.owner.import_speaker(exported("ben"), name=name)


def test_the_list_comes_in_pages(rig):
    small = rig.owner.export_speaker("ada", with_pack=False)
    names = [f"speaker {number:03}" for number in range(99)]
    for name in names:
        rig.owner.import_speaker(small, name=name)
    assert [speaker.name for speaker in rig.owner.speakers()] == ["ada", *names]
    assert len(rig.owner.speakers(limit=60)) == 60


def test_an_unused_voiceprint_expires_and_an_accept_puts_that_off(rig):
    rig.owner.import_speaker(exported("ben"))
    rig.wait(1000 * DAY)
    assert verify(rig.owner, "ada", speech("ada")).accepted
    rig.fail("ada")
    assert not verify(rig.owner, "ben", speech("ada")).accepted
    rig.wait(100 * DAY)
    assert [speaker.name for speaker in rig.owner.speakers()] == ["ada"]
    assert rig.store.speakers.count() == 1
    assert [event.name for event in rig.events(kind=["expire"])] == ["ben"]
    with refused("expired"):
        rig.owner.import_speaker(exported("ben"))


def test_an_export_carries_the_consent_and_scores_the_same_elsewhere(make_rig):
    here, there = make_rig(), make_rig()
    with refused("already_enrolled"):
        there.owner.import_speaker(here.owner.export_speaker("ada"))
    assert there.owner.import_speaker(here.owner.export_speaker("ada"), replace=True) == (
        here.owner.speaker("ada")
    )
    scores = {verify(rig.owner, "ada", speech("ada")).score for rig in (here, there)}
    assert len(scores) == 1
    assert len(here.events(kind=["export"])) == 2


@pytest.mark.parametrize(
    "damage", [lambda d: d[:-1], lambda d: d[:50] + b"x" + d[51:], lambda d: b""]
)
def test_a_damaged_export_is_refused(rig, damage):
    with refused("bad_export"):
        rig.owner.import_speaker(damage(exported("ben")))


def upgrade(rig, changes):
    rig.verifier = Verifier(verifier().preset, verifier().pack.updated(changes))
    rig.crash()


def test_the_store_keeps_a_pack_for_as_long_as_a_voiceprint_names_it(rig):
    old = verifier().pack
    upgrade(rig, Pack(labels={"note": "newer"}))
    assert rig.store.speakers.pack(old.id) == old.to_bytes()
    assert verify(rig.owner, "ada", speech("ada")).accepted
    rig.owner.delete("ada")
    assert not rig.store.database.run(packs.select())
    rig.owner.import_speaker(exported("ada"))
    assert rig.store.speakers.pack(old.id)


def test_an_export_without_its_pack_outlives_every_upgrade_that_keeps_its_extractors(rig):
    without_pack = rig.owner.export_speaker("ada", with_pack=False)
    rig.owner.delete("ada")
    upgrade(rig, Pack(labels={"note": "newer"}))
    rig.owner.import_speaker(without_pack)
    assert verify(rig.owner, "ada", speech("ada")).accepted

    background = verifier().pack.sections["background/fine"]
    upgrade(rig, Pack({"background/fine": {**background, "means": background["means"] + 1}}))
    with refused("pack_needed"):
        rig.owner.import_speaker(without_pack, name="ada again")


def test_a_preset_that_needs_a_missing_part_says_so_to_the_owner_only(rig):
    rig.verifier = verifier("paper-mean")
    rig.crash()
    assert rig.owner.speaker("ada").standing == "reenroll_needed"
    with refused("reenroll_needed", match="^ada: "):
        rig.owner.verify("ada", RATE_HZ)
    assert not verify(rig.key("door", "verify"), "ada", speech("ada")).accepted
