"""Keeps people's text from being run by a spreadsheet."""

FORMULA_STARTS = ("=", "+", "-", "@", "'")
"""The apostrophe is here so that one which was added can be told from one which was written."""


def as_text(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from taking it for a formula. Some look past spaces for one."""
    return f"'{cell}" if cell.lstrip().startswith(FORMULA_STARTS) else cell
