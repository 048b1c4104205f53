"""What a column's cells look like, for columns whose names say nothing."""

from typing import NamedTuple

import polars as pl

from clan_model.events import MISSING_WORDS, OFF_WORDS, ON_WORDS

STATE_WORDS = sorted(
    ON_WORDS | OFF_WORDS | {"active", "inactive", "wet", "dry", "locked", "unlocked", "pressed", "released"}
)
NUMBER = r"^[-+\u2212(]?[\d.,' \u00a0\u202f]*\d[.,]?\)?-?(?:[eE][-+]?\d+)?$"

_SAMPLED_ROWS = 2_000
_MOSTLY = 0.8


class Cells(NamedTuple):
    """The shares are of the cells that are not missing."""

    filled: float
    numbers: float
    states: float
    """Words such as on and open."""
    distinct: int
    counts: bool
    """Whether its numbers are whole and not only 0 and 1, as those of an id or a counter are."""

    @property
    def are_readings(self) -> bool:
        return self.numbers + self.states >= _MOSTLY


def cells_of(table: pl.DataFrame, columns: list[str]) -> dict[str, Cells]:
    if not columns:
        return {}
    sample = table.select(columns)
    if table.height > _SAMPLED_ROWS:
        sample = sample.sample(_SAMPLED_ROWS, seed=0)
    text = pl.col("value").str.to_lowercase()
    cells = sample.rename({column: f"{at}" for at, column in enumerate(columns)}).unpivot()
    summary = (
        cells.filter(~text.is_in(list(MISSING_WORDS)))
        .group_by("variable")
        .agg(
            filled=pl.len() / sample.height,
            numbers=text.str.contains(NUMBER).mean(),
            states=text.is_in(STATE_WORDS).mean(),
            distinct=text.n_unique(),
            counts=text.str.contains(r"^\d+$").all() & ~text.is_in(["0", "1"]).all(),
        )
    )
    found = {columns[int(at)]: Cells(*row) for at, *row in summary.iter_rows()}
    return {column: found.get(column, Cells(0, 0, 0, 0, False)) for column in columns}
