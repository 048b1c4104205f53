"""What each of a home's sensors means: its room, its type, and the name that people read."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from msgspec import Meta, Struct
from msgspec.structs import replace

from clan_model.core.cells import FORMULA_STARTS, as_text
from clan_model.core.errors import InputError
from clan_model.events.events import MAX_NAME_LENGTH, name_key
from clan_model.events.sensor_names import Room, SensorType, guess, readable

COLUMNS = ("home", "sensor", "room", "type", "name", "was")
MAX_OWN_ROWS = 512
"""Of one home's corrections."""

Source = Literal["name", "device", "behaviour", "person"]

IGNORED: tuple[SensorType, ...] = ("meter", "ignore")
"""These say nothing about the resident."""
_NO_SIGN_OF_LIFE: tuple[SensorType, ...] = (*IGNORED, "climate", "alarm")
_LEARNT_THINGS = {"exit": "", "ignore": "timer"}
_CACHED = 1_024
_HEADER = re.compile(r'(?im)^(?:[^\n]{0,200}[,;\t])?[ "]{0,9}sensor[ "]{0,9}(?:[,;\t]|\r?$)')

_Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]


class SensorRow(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What is said about a sensor. Whatever is None is left as it was."""

    sensor: _Name
    room: Room | None = None
    type: SensorType | None = None
    name: _Name | None = None
    was: _Name | None = None
    """The sensor's former name, whose history and place in a bundle it takes over."""
    home: _Name | None = None
    """None for every home."""
    source: Source = "person"
    thing: str | None = None


class SensorInfo(Struct, frozen=True, dict=True):
    """All that is known of one sensor in one home."""

    sensor: str
    room: Room
    type: SensorType
    name: str
    was: str | None = None
    source: Source = "name"
    """What decided its type."""
    thing: str = ""
    """What it watches or measures, where that is known: `fridge`, `temperature`, `battery`."""
    has_room: bool = True
    """Otherwise `room` is `other` for want of a guess."""
    has_type: bool = True
    """Otherwise `type` is `motion` for want of one."""

    @cached_property
    def shows_life(self) -> bool:
        """Whether its switching on or off shows that someone is about in the home."""
        return self.type == "exit" or (self.type not in _NO_SIGN_OF_LIFE and self.room != "outside")

    @cached_property
    def is_front_door(self) -> bool:
        """An exit to leave by. One to a garden or a balcony is not, unless a person has called it an exit."""
        return self.type == "exit" and (self.thing != "back" or self.source == "person")

    @property
    def known_room(self) -> Room | None:
        return self.room if self.has_room else None

    @cached_property
    def may_be_exit(self) -> bool:
        """A door of which nobody has said where it leads."""
        is_plain = self.type == "door" and not self.thing and self.source != "person"
        return is_plain and self.room not in ("bathroom", "bedroom", "kitchen")

    @cached_property
    def may_be_timer(self) -> bool:
        return self.source != "person" and (self.type == "appliance" or not self.has_type)

    def changed_by(self, row: SensorRow) -> "SensorInfo":
        info = replace(self, name=row.name or self.name)
        if row.room:
            info = replace(info, room=row.room, has_room=True)
        if row.type:
            thing = row.thing or (self.thing if row.type == self.type else "")
            info = replace(info, type=row.type, thing=thing, has_type=True, source=row.source)
        return info

    def as_row(self, home: str | None = None) -> SensorRow:
        room, kind = self.room if self.has_room else None, self.type if self.has_type else None
        return SensorRow(self.sensor, room, kind, self.name, self.was, home)


@lru_cache(maxsize=16_384)
def _guessed(sensor: str) -> SensorInfo:
    room, kind, thing = guess(sensor)
    return SensorInfo(
        sensor,
        room or "other",
        kind or "motion",
        readable(sensor),
        thing=thing,
        has_room=bool(room),
        has_type=bool(kind),
    )


@lru_cache(maxsize=_CACHED)
def _as_learnt(info: SensorInfo, kind: SensorType) -> SensorInfo:
    return replace(info, type=kind, source="behaviour", thing=_LEARNT_THINGS[kind], has_type=True)


class SensorTable:
    """Rows for any number of homes. A home's own row is applied after the one for every home."""

    def __init__(self, rows: Iterable[SensorRow] = ()) -> None:
        self.rows = tuple(rows)
        self._by_home: dict[str | None, dict[str, list[SensorRow]]] = {}
        for row in self.rows:
            self._by_home.setdefault(row.home, {}).setdefault(name_key(row.sensor), []).append(row)

    def __repr__(self) -> str:
        return f"SensorTable({self.rows!r})"

    def about(self, home: str, key: str) -> list[SensorRow]:
        return [row for owner in (None, home) for row in self._by_home.get(owner, {}).get(key, ())]

    def of_home(self, home: str) -> list[SensorRow]:
        return [row for owner in (None, home) for rows in self._by_home.get(owner, {}).values() for row in rows]

    @classmethod
    def of(cls, given: "str | PathLike[str] | SensorTable | None") -> "SensorTable":
        return cls.read(Path(given)) if isinstance(given, str | PathLike) else given or cls()

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.parse(path.read_text("utf-8-sig"))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise InputError(f"{path} is not a sensor map: save it as CSV in UTF-8") from None
        except (InputError, csv.Error) as error:
            raise InputError(f"{path}: {error}") from None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Takes CSV with `COLUMNS`, of which only `sensor` is needed."""
        found = _HEADER.search(text)  # A title may stand above it.
        title, table = text[: found.start() if found else 0], text[found.start() if found else 0 :]
        lines = csv.reader(io.StringIO(table), delimiter=max(",;\t", key=table.partition("\n")[0].count))
        header = [cell.lower() for cell in _cells(next(lines, []))]
        if "sensor" not in header or not set(header) <= set(COLUMNS) or len(set(header)) < len(header):
            raise InputError(
                f"a sensor map has the column `sensor`, and any of {', '.join(COLUMNS)} once each, "
                f"not {', '.join(header)[:200] or 'none'}"
            )
        rows = []
        for cells in filter(None, map(_cells, lines)):
            line = title.count("\n") + lines.line_num
            if len(cells) > len(header):
                raise InputError(f"line {line} has {len(cells)} cells, and the header {len(header)}")
            rows.append(_row(dict(zip(header, cells, strict=False)), line))
        check_rows(rows)
        return cls(rows)

    def as_csv(self) -> str:
        columns = COLUMNS if any(row.was for row in self.rows) else COLUMNS[:-1]
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        writer.writerows([columns, *([as_text(getattr(row, column) or "") for column in columns] for row in self.rows)])
        return text.getvalue()


def _cells(line: list[str]) -> list[str]:
    cells = [
        cell[1:] if cell[:1] == "'" and cell.startswith(FORMULA_STARTS, 1) else cell for cell in map(str.strip, line)
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _row(cells: dict[str, str], line: int) -> SensorRow:
    given = {column: cell.lower() if column in ("room", "type") else cell for column, cell in cells.items() if cell}
    if "sensor" not in given:
        raise InputError(f"line {line} names no sensor")
    for column, cell in given.items():
        choices = get_args(Room) if column == "room" else get_args(SensorType) if column == "type" else None
        if choices and cell not in choices:
            raise InputError(f"line {line}: there is no {column} {cell[:40]!r}; choose from {', '.join(choices)}")
        if len(cell) > MAX_NAME_LENGTH:
            raise InputError(f"line {line}: {column} is longer than {MAX_NAME_LENGTH} characters")
    return SensorRow(**given)  # type: ignore[arg-type]


def check_rows(rows: Sequence[SensorRow]) -> None:
    """Refuses rows that contradict each other."""
    former: dict[tuple[str | None, str], str | None] = {}
    for row in rows:
        if (row.home, key := name_key(row.sensor)) in former:
            raise InputError(f"{row.sensor!r} has two rows" + (f" in {row.home}" if row.home else ""))
        former[row.home, key] = row.was and name_key(row.was)
    for row in rows:
        met, was = {name_key(row.sensor)}, row.was and name_key(row.was)
        while was:
            if was in met:
                raise InputError(f"the former names of {row.sensor!r} go round in a circle")
            met.add(was)
            was = former.get((row.home, was)) or former.get((None, was))


class OwnSensors(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A home's own part of its map, which is saved in its profile."""

    corrections: tuple[SensorRow, ...] = ()
    learnt: dict[str, SensorType] = {}
    """By sensor, the type that its behaviour has shown."""

    def correct(self, rows: Sequence[SensorRow]) -> None:
        """These take the place of all earlier corrections."""
        if len(rows) > MAX_OWN_ROWS:
            raise InputError(f"a home's map takes {MAX_OWN_ROWS} rows, not {len(rows)}")
        own = tuple(replace(row, home=None, source="person") for row in rows)
        check_rows(own)
        self.corrections = own


class SensorMap:
    """One home's. A guess from the name gives way to each table in turn, and last to the home's own corrections."""

    def __init__(self, home: str, tables: Sequence[SensorTable] = (), own: OwnSensors | None = None) -> None:
        self.home, self.own = home, own or OwnSensors()
        self._given = tables
        self._tables = [table for table in (*tables, SensorTable(self.own.corrections)) if table.rows]
        rows = [row for table in self._tables for row in table.of_home(home)]
        self.redirects = any(row.was or row.type in IGNORED for row in rows)
        """Whether it may rename a sensor that a bundle knows, or ignore one."""
        self._former = {name_key(row.sensor): row.was for row in rows if row.was}
        self._later = {name_key(was): key for key, was in self._former.items()}
        self._stated: dict[str, SensorInfo] = {}

    def __getitem__(self, sensor: str) -> SensorInfo:
        info, learnt = self._stated.get(sensor) or self.stated(sensor), self.own.learnt.get(sensor)
        if learnt and (info.may_be_exit if learnt == "exit" else info.may_be_timer):
            return _as_learnt(info, learnt)
        return info

    def corrected(self, rows: Sequence[SensorRow]) -> "SensorMap":
        """Changes the home's own part, and gives the map that follows."""
        self.own.correct(rows)
        return SensorMap(self.home, self._given, self.own)

    def stated(self, sensor: str) -> SensorInfo:
        """Without what the home has learnt in service. Windows go by this, so that batching cannot change them."""
        if (info := self._stated.get(sensor)) is None:
            if len(self._stated) >= _CACHED:
                self._stated.clear()
            info = self._stated[sensor] = self._work_out(sensor)
        return info

    def first_name(self, sensor: str) -> str:
        """A renamed sensor goes on under this."""
        for _ in self._former:  # Two tables may form a circle between them.
            sensor = self._former.get(name_key(sensor), sensor)
        return sensor

    def _work_out(self, sensor: str) -> SensorInfo:
        first = self.first_name(sensor)
        info, keys = _guessed(first), [name_key(first)]
        while (later := self._later.get(keys[-1])) and later not in keys:
            keys.append(later)
        for table in self._tables:
            for key in keys:
                for row in table.about(self.home, key):
                    info = info.changed_by(row)
        return info if sensor == first else replace(info, sensor=sensor, was=self._former.get(name_key(sensor)))
