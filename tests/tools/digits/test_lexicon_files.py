import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxgate.errors import VoxgateError
from voxgate_models.digits.lexicon import Lexicon
from voxgate_tools.digits.lexicon_files import SHIPPED, read_lexicon

LINES = "".join(f"{digit} p{digit} é\n" for digit in range(10))


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_lexicon_survives_being_stored_in_a_pack(name):
    lexicon = read_lexicon(name)
    stored = Lexicon.from_arrays(lexicon.to_arrays())

    assert (stored.forms, stored.phones) == (lexicon.forms, lexicon.phones)


def test_english_has_zero_and_oh_and_takes_other_words_from_cmudict():
    lexicon = read_lexicon("en", ["CAT", "qqxz"])

    assert lexicon.words["0"] == [("Z", "IH", "R", "OW"), ("OW",)]
    assert lexicon.words["cat"] == [("K", "AE", "T")]
    assert "qqxz" not in lexicon.words


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (LINES, "utf-8-sig"),
        (LINES.replace("\n", "\r\n").replace(" ", "\t"), "utf-16"),
        (f"# notes\n\n{LINES}{LINES}".replace("é", "e\u0301"), "utf-8"),
    ],
)
def test_a_lexicon_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "lexicon").write_bytes(text.encode(encoding))

    assert read_lexicon(str(tmp_path / "lexicon")).forms == tuple(
        (str(digit), (f"p{digit}", "é")) for digit in range(10)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LINES.replace("7 p7 é\n", ""), "no line for 7"),
        (LINES + "3\n", "line 11"),
        (LINES + "3 p4 é\n", "3 and 4 have the same phones"),
        (LINES + "3" + " a" * 21, "20 phones at most"),
    ],
)
def test_a_faulty_lexicon_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "lexicon").write_text(text, "utf-8")

    with pytest.raises(VoxgateError, match=message):
        read_lexicon(str(tmp_path / "lexicon"))


@given(st.text(' \t\n"#019aé\u2028\x00', max_size=30))
def test_any_further_lines_give_a_storable_lexicon_or_a_coded_error(tmp_path_factory, extra):
    path = tmp_path_factory.getbasetemp() / "lexicon"
    path.write_text(LINES + extra, "utf-8")
    try:
        lexicon = read_lexicon(str(path))
    except VoxgateError:
        return

    assert Lexicon.from_arrays(lexicon.to_arrays()).forms == lexicon.forms
