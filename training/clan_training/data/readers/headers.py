"""Finds a text table's header under whatever a device or a person wrote above it."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from clan_training.data.readers.cells import MOMENT
from clan_training.data.readers.roles import find_column
from clan_training.data.readers.source import Source

ALIGNED = r"[ \t]*\t[ \t]*| {2,}"
"""Separates columns that were lined up for the eye, with as many tabs or spaces as it took."""
RULE = r"^[\s,;|+:]*[-=]{3}[-=\s,;|+:]*$"
"""A line that is drawn across a table."""

_SEPARATORS = (",", ";", "\t", "|", ALIGNED, " ")
_LETTER = re.compile(r"[^\W\d_]")
_ROWS_TRIED = 20


class Header(NamedTuple):
    line: int
    """From 0."""
    separator: str
    names: list[str]


def find_header(source: Source, *roles: str) -> Header | None:
    """Of the lines that have a column for one of the `roles`, the first of those that the next rows fit best."""
    best: Header | None = None
    best_fit = -1.0
    for at, line in enumerate(source.head):
        for header, column in _readings(source, at, line, roles):
            cells = _rows_under(source, header)
            if cells and not _splits_alike(header, cells):
                continue
            fit = sum(_fits(header, column, row) for row in cells) / max(len(cells), 1)
            if cells and not fit and header.separator in (ALIGNED, " "):
                continue  # A sentence.
            if best and (best.line + 1, len(best.names)) == (at, len(header.names)) and all(best.names):
                continue  # The units under the names.
            if fit == 1:
                return header
            if fit > best_fit:
                best, best_fit = header, fit
    return best


def no_header(source: Source, role: str) -> str:
    """Why `find_header` found none, and what to do."""
    if any(_may_be_a_header(source, at, separator) for at in range(len(source.head)) for separator in _SEPARATORS):
        return (
            f"has no header row with a {role} column; name that column with --columns {role}=NAME, "
            "or add one if there is none"
        )
    kind, columns = ("event", "time, sensor and value") if role == "time" else ("label", "start, end and activity")
    return f"is no {kind} table, since it has no header row; make it a table that names its columns, such as {columns}"


def _may_be_a_header(source: Source, at: int, separator: str) -> bool:
    """It is mostly words, and most rows under it have as many cells."""
    header = Header(at, separator, _cells(source.head[at], separator))
    words = sum(name[:1].isalpha() for name in header.names)
    if words <= max(1, len(header.names) / 2) or MOMENT.search(source.head[at]):
        return False
    rows = _rows_under(source, header)
    return 2 * sum(len(row) == len(header.names) for row in rows) > len(rows)


def _rows_under(source: Source, header: Header) -> list[list[str]]:
    lines = (line for line in source.head[header.line + 1 :] if line.strip(",;\t| ") and not re.match(RULE, line))
    rows = (line for line in lines if line != source.head[header.line])
    return [_cells(row, header.separator) for row in islice(rows, _ROWS_TRIED)]


def _readings(source: Source, at: int, line: str, roles: Sequence[str]) -> Iterator[tuple[Header, int]]:
    """Each way to split the line that gives a role's column, with that column's place."""
    if not _LETTER.search(line):
        return
    # A line that holds a date or a time of day is a row, or a remark such as `Start Time 07:00`.
    if MOMENT.search(line) and not source.options.columns.keys() & set(roles):
        return
    for separator in _SEPARATORS:
        names = _cells(line, separator)
        if sum(map(bool, names)) > 1:
            for role in roles:
                if column := find_column(source, names, role):
                    yield Header(at, separator, names), names.index(column)


def _splits_alike(header: Header, rows: list[list[str]]) -> bool:
    """Any sentence splits at its spaces, so those must give the very same number of cells."""
    if header.separator in (ALIGNED, " "):
        return 2 * sum(len(row) == len(header.names) for row in rows) > len(rows)
    return any(len(row) > 1 for row in rows)


def _fits(header: Header, column: int, row: list[str]) -> bool:
    """It has a digit under the time, and nothing under no name. Only the first column may be a nameless index."""
    names = header.names + [""] * len(row)
    stray = any(cell and not name for name, cell in zip(names[1:], row[1:], strict=False))
    return not stray and column < len(row) and any(map(str.isdigit, row[column]))


def _cells(line: str, separator: str) -> list[str]:
    if separator == ALIGNED:
        line, separator = re.sub(ALIGNED, "\t", line.strip()), "\t"
    reader = csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(reader)]
