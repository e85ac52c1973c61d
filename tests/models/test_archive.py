import contextlib
import hashlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from voxgate_models import archive
from voxgate_models.pack import Pack
from voxgate_models.voiceprint import Part, Voiceprint

any_array = arrays.arrays(
    st.sampled_from(["<f2", "<f4", "<f8", "<i4", "|u1"]),
    arrays.array_shapes(min_dims=0, min_side=0),
    elements=st.integers(0, 100),
)
VOICEPRINT = Voiceprint({"gmm": Part("ubm-1", {"sums": np.arange(6.0).reshape(2, 3)})}, "pack-1")


@given(st.dictionaries(st.text(), st.dictionaries(st.text(), any_array, max_size=3), max_size=3))
def test_a_pack_comes_back_whole_with_the_same_id(sections):
    pack = Pack(sections, {"note": "é"})
    again = Pack.from_bytes(pack.to_bytes())
    np.testing.assert_equal(again.sections, sections)
    assert (again.id, again.labels) == (pack.id, pack.labels)


@given(extractors=st.dictionaries(st.text(), st.text(), max_size=3), pack_id=st.text())
def test_an_outline_names_what_the_voiceprint_does(extractors, pack_id):
    parts = {name: Part(made_by, {"sums": np.ones(2)}) for name, made_by in extractors.items()}
    outline = Voiceprint.outline(Voiceprint(parts, pack_id).to_bytes())
    assert {name: part.extractor for name, part in outline.parts.items()} == extractors
    assert outline.pack_id == pack_id


@given(place=st.integers(0, len(VOICEPRINT.to_bytes()) - 1), flip=st.integers(1, 255))
def test_any_damage_is_named(place, flip):
    data = bytearray(VOICEPRINT.to_bytes())
    data[place] ^= flip
    for damaged in (bytes(data), VOICEPRINT.to_bytes()[:place]):
        with pytest.raises(ValueError, match="damaged"):
            Voiceprint.from_bytes(damaged)


@given(
    place=st.integers(0, len(VOICEPRINT.to_bytes()) - 33), junk=st.binary(min_size=1, max_size=4)
)
def test_nonsense_behind_a_right_checksum_is_refused_or_readable(place, junk):
    body = VOICEPRINT.to_bytes()[:-32]
    body = body[:place] + junk + body[place + len(junk) :]
    with contextlib.suppress(ValueError):
        voiceprint = Voiceprint.from_bytes(body + hashlib.sha256(body).digest())
        assert Voiceprint.from_bytes(voiceprint.to_bytes()).parts.keys() == voiceprint.parts.keys()


def test_the_wrong_kind_a_newer_format_and_nan_are_named(monkeypatch):
    with pytest.raises(ValueError, match="it is a voiceprint, not a pack"):
        Pack.from_bytes(VOICEPRINT.to_bytes())
    with pytest.raises(ValueError, match="not finite"):
        Pack.from_bytes(Pack({"gate": {"bias": np.array([np.nan])}}).to_bytes())
    with monkeypatch.context() as later:
        later.setattr(archive, "VERSION", archive.VERSION + 1)
        data = Pack().to_bytes()
    with pytest.raises(ValueError, match="newer voxgate"):
        Pack.from_bytes(data)
