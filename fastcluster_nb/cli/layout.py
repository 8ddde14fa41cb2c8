"""The delimiter and the header of a text file, from its first lines.

DuckDB's own sniffer is not used: it skips lines that it takes for a title or a comment, rows included.
"""

import csv
import re
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple

DELIMITERS = "\t;|,"  # Ties go to the first: a comma is the likeliest to be part of a value.

# What a person would call a number, be it 1,5 or $1,200.00 or (12%). Valid in both `re` and DuckDB.
_AFFIX = "[-+−()%$€£¥' \t\xa0\u202f]*"
_THOUSANDS = "[,.'\u2019 \xa0\u202f]"
NUMBER_LIKE = rf"{_AFFIX}(\d+(,\d\d)*({_THOUSANDS}\d\d\d)*([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?{_AFFIX}"


class Layout(NamedTuple):
    delimiter: str
    n_above: int  # lines above the first that counts
    width: int
    header: list[str] | None


def find_layout(path: Path, header: bool | None, n_skipped: int) -> Layout:
    """Work out how `path` is laid out, or say what is unclear. `header=None` decides from the first line."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = list(islice(file, n_skipped, n_skipped + 200))
    filled = [index for index, line in enumerate(lines) if line.strip(DELIMITERS + " \r\n")]
    if not filled:
        raise ValueError(f"{path.name} has no rows.")
    splits = {mark: _split(lines[filled[0] :], mark) for mark in DELIMITERS}
    best = max(DELIMITERS, key=lambda mark: _agreement(splits[mark]))
    delimiter = best if _agreement(splits[best]) else ","
    first, *rest = rows = splits[delimiter]
    n_above = n_skipped + filled[0]

    lone_text = first[0] and not any(first[1:]) and not _is_number(first[0])
    if lone_text and _usual_width(rows) > 1 and not header:
        raise ValueError(
            f"Line {n_above + 1} of {path.name}, {first[0]!r}, looks like a title. "
            "Delete the lines above the column names, or pass their number as --skip-lines."
        )
    if header is None:
        header = _is_header(first, rest[0] if rest else [])
    return Layout(delimiter, n_above, len(first), first if header else None)


def _split(lines: list[str], delimiter: str) -> list[list[str]]:
    return [row for row in csv.reader(lines, delimiter=delimiter) if row]


def _usual_width(rows: list[list[str]]) -> int:
    return mode(len(row) for row in reversed(rows))


def _agreement(rows: list[list[str]]) -> int:
    """How many rows a delimiter splits into the same number of fields."""
    width = _usual_width(rows)
    return sum(len(row) == width > 1 for row in rows)


def _is_number(cell: str) -> bool:
    return re.fullmatch(NUMBER_LIKE, cell) is not None


def _is_header(first: list[str], second: list[str]) -> bool:
    numbers = [cell for cell in first if _is_number(cell)]
    if not numbers:
        return True
    could_be_names = all(cell.strip().isdigit() for cell in numbers)  # years, or 0, 1, 2
    if could_be_names or list(map(_is_number, first)) != list(map(_is_number, second)):
        raise ValueError(
            f"The first line holds {numbers[0]!r}, so it could be column names or data. Pass --header or --no-header."
        )
    return False
