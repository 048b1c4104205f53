"""Finds a text table's header under whatever a device or a person wrote above it."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clan_training.data.readers.roles import find_column
from clan_training.data.readers.source import Source

ALIGNED = r"[ \t]*\t[ \t]*| {2,}"
"""Separates columns that were lined up for the eye, with as many tabs or spaces as it took."""
RULE = r"^[\s,;|+:]*[-=]{3}[-=\s,;|+:]*$"
"""A line that is drawn across a table."""

_SEPARATORS = (",", ";", "\t", "|", ALIGNED, " ")
_MOMENT = re.compile(r"(?<![\w:+-])\d\d?:\d\d|\d{4}[-/.]\d\d?[-/.]\d|\d[-/.]\d\d?[-/.]\d{4}")
_ROWS_TRIED = 20


class Header(NamedTuple):
    line: int
    """From 0."""
    separator: str
    names: list[str]


def find_header(source: Source, *roles: str) -> Header | None:
    """Of the lines that have a column for one of the `roles`, the first of those that the next rows fit best."""
    lines = [(at, line) for at, line in enumerate(source.head) if line.strip(",;\t| ") and not re.match(RULE, line)]
    best, best_fit = None, -1.0
    for place, (at, line) in enumerate(lines):
        rows = [row for _, row in lines[place + 1 : place + 1 + _ROWS_TRIED] if row != line]
        for header, column in _readings(source, at, line, roles):
            cells = [_cells(row, header.separator) for row in rows]
            if cells and not _splits_alike(header, cells):
                continue
            fit = sum(_fits(header, column, row) for row in cells) / max(len(cells), 1)
            if fit == 1:
                return header
            if fit > best_fit:
                best, best_fit = header, fit
    return best


def _readings(source: Source, at: int, line: str, roles: Sequence[str]) -> Iterator[tuple[Header, int]]:
    """Each way to split the line that gives a role's column, with that column's place."""
    # A line that holds a date or a time of day is a row, or a remark such as `Start Time 07:00`.
    if _MOMENT.search(line) and not source.options.columns.keys() & set(roles):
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
