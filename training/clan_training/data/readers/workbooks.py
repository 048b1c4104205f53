"""Gives each sheet of an xlsx workbook as text, so that it takes the same way in as any other table."""

import re

import fastexcel

from clan_training.data.readers.headers import find_header
from clan_training.data.readers.source import Source

MAX_CELLS = 20_000_000
"""Of a sheet's used range, empty cells included, since all of them are held in memory."""

_LAST_CELL = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
_HEAD_BYTES = 4_096


def tables_in(source: Source, *roles: str) -> list[Source]:
    """The file itself or, of a workbook, the sheets that have a column for one of the `roles`."""
    if source.suffix != ".xlsx":
        return [source]
    _check_ranges(source)
    role, sheets = roles[0], {}
    try:
        book = fastexcel.read_excel(source.path)
        for name in book.sheet_names:
            cells = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            if not cells.is_empty():
                text = cells.write_csv(include_header=False, separator="\t")
                sheets[name] = source.inside(f"{name}.tsv", text.encode(), f"{source.path}, sheet {name}")
    except fastexcel.FastExcelError as error:
        raise source.error(f"cannot be read as a workbook: {str(error).splitlines()[0]}") from None
    tables = {name: sheet for name, sheet in sheets.items() if find_header(sheet, *roles)}
    if not tables:
        raise source.error(f"has no sheet with a {role} column; name that column with --columns {role}=NAME")
    if others := [name for name in sheets if name not in tables]:
        source.note(f"passed over the sheets with no {role} column: {', '.join(others)}")
    return list(tables.values())


def _check_ranges(source: Source) -> None:
    with source.archive() as archive:
        for member in archive.namelist():
            if member.startswith("xl/worksheets/") and (
                last := _LAST_CELL.search(source.unpack(archive, member, _HEAD_BYTES))
            ):
                columns = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(last[1])))
                if columns * int(last[2]) > MAX_CELLS:
                    raise source.error(
                        f"has a sheet that reaches {(last[1] + last[2]).decode()}, which is over {MAX_CELLS:,} cells; "
                        "delete stray cells, or save it as CSV"
                    )
