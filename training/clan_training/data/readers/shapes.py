"""What each column of an event table is for."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

from clan_model.core import InputError
from clan_model.events import role_of
from clan_training.data.readers.cells import Cells, cells_of
from clan_training.data.readers.numbers import as_number
from clan_training.data.readers.roles import ROLES, column_key
from clan_training.data.readers.source import Source
from clan_training.data.recording import activity_key

LEAST_ROWS = 8
"""Fewer show no pattern."""


@dataclass
class Shape:
    """A row has one value, or one for each of the `channels`, or none."""

    source: Source
    table: pl.DataFrame
    others: list[str]
    """Columns that have no use yet."""
    roles: dict[str, str] = field(default_factory=dict)
    """Columns by role: those of `ROLES` and `HINT_COLUMNS`, and `date`, `end date` and `duration`."""
    channels: list[str] = field(default_factory=list)
    qualifier: str | None = None
    """Tells apart the sensors that share a name, and leaves the other names as they are."""
    device: str | None = None
    """The id of the one device that all the rows come from."""
    _cells: dict[str, Cells] = field(default_factory=dict)

    @property
    def is_guessed(self) -> bool:
        return self.source.options.format == "auto"

    def key(self, role: str) -> str:
        return column_key(self.roles.get(role, ""))

    def columns(self, *roles: str) -> list[str]:
        return [self.roles[role] for role in roles if role in self.roles]

    def is_given(self, role: str) -> bool:
        return role in self.source.options.columns

    def cells(self, column: str) -> Cells:
        if column not in self._cells:
            self._cells[column] = cells_of(self.table[column])
        return self._cells[column]

    def take(self, role: str, columns: Iterable[str | None]) -> None:
        """Gives the role, unless it is filled, to the first of these that has no use yet."""
        if role not in self.roles and (column := next((each for each in columns if each in self.others), None)):
            self.others.remove(column)
            self.roles[role] = column

    def release(self, role: str) -> None:
        if role in self.roles:
            self.others.append(self.roles.pop(role))

    def take_channels(self, columns: list[str]) -> None:
        self.channels = columns
        self.others = [column for column in self.others if column not in columns]

    def varies(self, column: str, *within: str) -> bool:
        """Among the rows that agree in the columns of these roles."""
        return self._varies(pl.col(column), *within)

    def _varies(self, cells: pl.Expr, *within: str) -> bool:
        keys, count = self.columns(*within), cells.drop_nulls().n_unique()
        return bool(self.table.select((count.over(keys) if keys else count).max() > 1).item())

    def is_fixed_place(self, column: str) -> bool:
        if role_of(column) in ("latitude", "longitude"):
            degrees = as_number(column)
            return not self._varies(degrees.filter(degrees.is_finite()), "sensor")
        return column_key(column) in ROLES["place"] and not self.varies(column, "sensor")

    def spell_alike(self, column: str) -> None:
        """Gives names that differ only in case, spacing or a full stop the first spelling that was seen."""
        firsts: dict[str, str] = {}
        names = self.table[column].drop_nulls().unique(maintain_order=True)
        spellings = {name: firsts.setdefault(activity_key(name), name) for name in names}
        if len(firsts) < len(names):
            self.table = self.table.with_columns(pl.col(column).replace(spellings))


def columns_option(**roles: str) -> str:
    """As it can be typed."""
    return "--columns " + shlex.quote(",".join(f"{role}={column}" for role, column in roles.items()))


def missing_column(source: Source, table: pl.DataFrame, role: str) -> InputError:
    return source.error(
        f"has no {role} column among {', '.join(table.columns[1:])}; name it with --columns {role}=NAME"
    )
