"""The whitespace-separated tables that Kaldi directories, protocols and trial lists are made of."""

import csv
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from voxgate.errors import VoxgateError

# VoxCeleb's longest list is 36 MB, and VoxSRC's about 200 MB.
MAX_TABLE_BYTES = 1 << 30
_FIELD = re.compile(r'"((?:[^"]|"")+)"(?!\S)|(\S+)')
_SPREADSHEET_LINE = re.compile(r'(?=.*[,;])(?:"[^"]*"|[^\s"])++')


class Row(NamedTuple):
    path: Path
    number: int
    line: str

    def split(self) -> list[str]:
        if '"' not in self.line:
            return self.line.split()
        return [_unquote(field) for field in _FIELD.finditer(self.line)]

    def fields(self, form: str) -> list[str]:
        """The fields, as many as `form` names: "a b", "a b [optional]" or "a repeated..."."""
        fields = self.split()
        count = form.count(" ") + 1
        too_many = len(fields) > count and not form.endswith("...")
        if too_many or len(fields) < count - form.count("["):
            advice = "; put a name with spaces in double quotes" if too_many else ""
            raise self.error(f"expected `{form}`, found {self.line[:120]!r}{advice}")
        return fields

    def key_and_rest(self) -> tuple[str, str]:
        """The first field and the rest of the line, which may hold spaces, as in Kaldi."""
        first = next(_FIELD.finditer(self.line))
        rest = self.line[first.end() :].strip()
        whole = _FIELD.fullmatch(rest)
        return canonical(_unquote(first)), _unquote(whole) if whole else rest

    def error(self, problem: str) -> VoxgateError:
        return VoxgateError("bad_table", f"{self.path}, line {self.number}: {problem}")


def read_rows(path: Path) -> Iterator[Row]:
    """A table's rows. A line without spaces is taken to be a spreadsheet's, and split as CSV."""
    for row in read_lines(path):
        if _SPREADSHEET_LINE.fullmatch(row.line):
            try:
                cells = next(csv.reader([row.line], delimiter=";" if ";" in row.line else ","))
            except csv.Error as error:
                raise row.error(str(error)) from error
            row = row._replace(line=" ".join(map(_quote, filter(None, cells))))
        if row.line:
            yield row


def read_lines(path: Path) -> Iterator[Row]:
    """The lines of a file, without blank ones and `#` comments."""
    for number, line in enumerate(_read_text(path).splitlines(), 1):
        line = line.strip()
        if line and not line.startswith("#"):
            yield Row(path, number, line)


def keyed_rows(path: Path) -> Iterator[tuple[str, str, Row]]:
    """Each row's key, the rest of its line and the row. A key may appear once."""
    first_lines: dict[str, int] = {}
    for row in read_rows(path):
        key, rest = row.key_and_rest()
        if first_lines.setdefault(key, row.number) != row.number:
            raise row.error(f"{key!r} is already on line {first_lines[key]}")
        yield key, rest, row


def canonical(name: str) -> str:
    """One spelling for a name: macOS saves accents decomposed, other systems composed."""
    return unicodedata.normalize("NFC", name)


def write_table(path: Path, rows: Iterable[Sequence[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as table:
        table.writelines(" ".join(map(_quote, row)) + "\n" for row in rows)


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise VoxgateError("bad_table", f"{path}: a table may be 1 GiB at most; split it")
        content = path.read_bytes()
        return content.decode(json.detect_encoding(content))
    except OSError as error:
        raise VoxgateError("bad_table", f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise VoxgateError(
            "bad_table", f"{path}, line {line}: not UTF-8 or UTF-16 text; save it as UTF-8"
        ) from error


def _unquote(field: re.Match[str]) -> str:
    return field[2] or field[1].replace('""', '"')


def _quote(field: str) -> str:
    plain = re.fullmatch(r'[^\s"#][^\s"]*', field)
    return field if plain else '"' + field.replace('"', '""') + '"'
