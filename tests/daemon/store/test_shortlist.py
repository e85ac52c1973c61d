import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engines import exported, refused
from voxgate_daemon.store import gallery
from voxgate_daemon.store.shortlist import Shortlist, pack_vector


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 11)), max_size=40))
def test_it_agrees_with_a_plain_search_after_any_changes(changes):
    vectors = unit(np.random.default_rng(0).normal(size=(13, 192)))
    query = unit(np.linspace(1, 3, 12) @ vectors[:12])
    shortlist, present = Shortlist(), set()
    for add, number in changes:
        shortlist.discard(str(number))
        present.discard(number)
        if add:
            shortlist.add(str(number), pack_vector(vectors[number]))
            present.add(number)
    found = [vectors[int(name)] @ query for name in shortlist.nearest(query, 3)]
    best = sorted((vectors[number] @ query for number in present), reverse=True)[:3]
    np.testing.assert_allclose(found, best, atol=0.003)


def test_the_right_speaker_is_found_in_a_large_gallery():
    rng = np.random.default_rng(1)
    # Strangers score 0.2 against each other, and a speaker 0.6 against their own enrollment.
    vectors = unit(rng.normal(size=(30_000, 192)) + 0.5 * rng.normal(size=192))
    shortlist = Shortlist()
    for number, vector in enumerate(vectors):
        shortlist.add(str(number), pack_vector(vector))
    queries = unit(0.6 * vectors[:100] + 0.8 * unit(rng.normal(size=(100, 192))))
    assert [shortlist.nearest(query, 8)[0] for query in queries] == list(map(str, range(100)))


def test_the_gallery_follows_the_store_and_states_its_limit(rig, monkeypatch):
    speakers = gallery.StoredGallery(rig.store)
    ada = speakers.candidates(None, 8)["ada"]
    rig.owner.import_speaker(exported("ben"))
    speakers.refresh()
    assert speakers.candidates(None, 8)["ada"] is ada
    assert speakers.count() == 2
    monkeypatch.setattr(gallery, "MOST_SPEAKERS_WITHOUT_SHORTLIST", 1)
    with refused("too_many_speakers"):
        speakers.candidates(None, 8)
    rig.owner.delete("ada")
    speakers.refresh()
    assert list(speakers.candidates(None, 8)) == ["ben"]
