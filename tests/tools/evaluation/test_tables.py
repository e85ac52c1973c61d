import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxgate import VoxgateError
from voxgate_tools.evaluation.tables import keyed_rows, read_rows, write_table

CLEAN = "zoë one two\n李明 three four\n"
FIELDS = st.text(st.characters(exclude_categories=["Cc", "Cs", "Cf", "Zl", "Zp"]), min_size=1)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(" ", "\t").encode(),
        CLEAN.replace(" ", " \u00a0 ").rstrip().encode(),
        ("# a comment\n\n" + CLEAN.replace("\n", " \n\n")).encode(),
        CLEAN.replace(" ", ",").encode(),
        (CLEAN.replace(" ", ";").replace("\n", ";;\n") + ";;;\n").encode(),
        CLEAN.replace("one", '"one"').encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(table, saved):
    table.write_bytes(saved)
    assert [row.split() for row in read_rows(table)] == [
        ["zoë", "one", "two"],
        ["李明", "three", "four"],
    ]


@given(st.lists(st.lists(FIELDS, min_size=2, max_size=4), max_size=4))
def test_any_names_survive_writing_and_reading(table, rows):
    write_table(table, rows)
    assert [row.split() for row in read_rows(table)] == rows


@given(st.binary())
def test_any_bytes_are_read_or_refused_with_a_message(table, content):
    table.write_bytes(content)
    try:
        keys = [key for key, _, _ in keyed_rows(table)]
    except VoxgateError as error:
        assert str(table) in error.message  # noqa: PT017
    else:
        assert all(keys)


def test_a_repeated_key_names_both_lines(table):
    table.write_text("zoe\u0308 1\nb 2\nzo\u00eb 3\n", encoding="utf-8")
    with pytest.raises(VoxgateError, match="line 3: 'zoë' is already on line 1"):
        list(keyed_rows(table))
