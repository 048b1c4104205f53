"""Home Assistant's history: the hourly statistics in an export, the REST API's answer, and the recorder database."""

import re
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import msgspec
import polars as pl

from clan_model.core import DAY_MS, HOUR_MS, to_datetime
from clan_training.data.readers.numbers import as_number
from clan_training.data.readers.roles import column_key
from clan_training.data.readers.source import Part, Source
from clan_training.data.readers.timestamps import read_times
from clan_training.data.recording import SensorHints

MAX_STATES = 20_000_000

_DOMAINS = (
    *("binary_sensor", "sensor", "switch", "light", "lock", "cover", "fan", "valve", "siren", "remote", "vacuum"),
    *("media_player", "climate", "humidifier", "water_heater", "alarm_control_panel", "input_boolean"),
    *("person", "device_tracker"),
)
"""Those of devices in a home. The rest are the hub's own affairs: automations, updates, the weather."""
_HOLD_TIMES = ("timestamp", "date")
"""Device classes whose state is a time, such as the next sunrise."""
_LEAST_STATISTICS = 3
"""A real state falls on the very millisecond of an hour by chance, but not this many in a row."""
_FETCHED_ROWS = 100_000


def is_history_export(columns: Sequence[str]) -> bool:
    return {"entityid", "state", "lastchanged"} <= set(map(column_key, columns))


def without_statistics(source: Source, rows: pl.DataFrame) -> pl.DataFrame:
    """For the time before its oldest state, the panel gives an entity's hourly means, which look like any other row.

    Only numeric sensors have them, so that part shows a home in which nothing ever moves.
    """
    entity, time = ("home", "sensor"), pl.col("time")
    on_the_hour = rows["sensor"].filter(rows["time"] % HOUR_MS == 0)
    if not (on_the_hour.unique_counts() >= _LEAST_STATISTICS).any():
        return rows
    hourly = (time % HOUR_MS == 0) & as_number("value").is_not_null()
    first_state = time.filter(~hourly).min().over(entity)
    leading = hourly & (time < first_state).fill_null(True)
    marked = rows.with_columns(leading=leading, has_states=first_state.is_not_null())
    marked = marked.with_columns(
        statistic=pl.col("leading") & (pl.col("leading").sum().over(entity) >= _LEAST_STATISTICS)
    )
    if not marked["statistic"].any():
        return rows
    # An entity's very first row may be its state when the period began, however long before the rest that was.
    states = marked.filter(~pl.col("statistic"), time > time.min().over(entity))
    if states.is_empty():
        raise source.error(
            "holds only Home Assistant's hourly statistics, and no states; export its last ten days, "
            "or give --format long if these are real readings"
        )
    oldest = marked.filter(~pl.col("statistic"), time > states.select(time.min()).item() - DAY_MS)
    begin_ms = oldest.select(time.min()).item()
    if not marked.filter("statistic", time < begin_ms).height and not marked.filter("statistic", "has_states").height:
        return rows
    kept = marked.filter(time >= begin_ms, ~(pl.col("statistic") & pl.col("has_states")))
    source.note(
        f"left out {rows.height - kept.height:,} rows of hourly statistics. Real states begin on "
        f"{to_datetime(begin_ms):%Y-%m-%d %H:%M} UTC, since Home Assistant keeps them only for its `purge_keep_days`"
    )
    return kept.select(rows.columns)


class _State(msgspec.Struct):
    """In a minimal answer, only an entity's first state has its id and attributes."""

    state: str
    last_changed: str
    entity_id: str | None = None
    attributes: msgspec.Raw = msgspec.Raw()


def is_history_answer(source: Source) -> bool:
    return bool(re.match(r"\s*\[\s*\[", source.text))


def history_table(source: Source) -> pl.DataFrame:
    """Of what `/api/history/period` answers: a list of states for each entity."""
    try:
        entities = msgspec.json.decode(source.text, type=list[list[_State]])
    except msgspec.DecodeError as error:
        raise source.error(f"is a list of lists, but not Home Assistant's history: {error}") from None
    rows = [
        (states[0].entity_id, own.state, own.last_changed, bytes(own.attributes).decode())
        for states in entities
        for own in states
    ]
    schema = dict.fromkeys(("entity_id", "state", "last_changed", "attributes"), pl.String)
    return pl.DataFrame(rows, schema, orient="row")


class _Attributes(msgspec.Struct):
    """No others are decoded, so a tracker's coordinates are not."""

    friendly_name: object = None
    device_class: object = None
    state_class: object = None
    unit_of_measurement: object = None


def is_database(source: Source) -> bool:
    return source.starts_with(b"SQLite format 3\0")


def read_recorder(source: Source) -> Part:
    """The changes of state, as the live integration sends them. Statistics are in other tables, and are not read."""
    # Read-only, SQLite would still make a write-ahead log beside the file. Where there is one, it has the newest rows.
    mode = "mode=ro" if Path(f"{source.path.resolve()}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{source.path.resolve().as_uri()}?{mode}", uri=True)) as database:
            database.execute("BEGIN")
            schema = _Schema(source, database)
            rows, hints = schema.states(), schema.hints()
    except sqlite3.Error as error:
        raise source.error(f"cannot be read as a SQLite database: {error}") from None
    timed = [entity for entity, own in hints.items() if own.device_class in _HOLD_TIMES]
    of_home = pl.col("sensor").str.split(".").list.first().is_in(_DOMAINS) & ~pl.col("sensor").is_in(timed)
    if unused := rows.filter(~of_home)["sensor"].unique().sort().to_list():
        source.note(f"passed over {len(unused)} entities that say nothing of the resident, such as {unused[0]}")
    rows = rows.filter(of_home).with_columns(home=pl.lit(source.options.home))
    if rows.is_empty():
        raise source.error("is a Home Assistant database with no states of sensors")
    events = read_times(source, rows, "time").select("home", "sensor", "time", "value")
    kept = set(events["sensor"].unique())
    return Part(events, hints={entity: own for entity, own in hints.items() if entity in kept and any(own)})


class _Schema:
    """Over the years, attributes and entity ids moved to tables of their own, and times from text to numbers.

    A database that was upgraded has both kinds of column, and each row uses either.
    """

    def __init__(self, source: Source, database: sqlite3.Connection) -> None:
        self._source, self._database = source, database
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        self._columns = {name for (name,) in database.execute("SELECT name FROM pragma_table_info('states')")}
        if not tables:
            raise source.error("is a SQLite database with no tables; if it was in use, copy its -wal file with it")
        if not {"state_id", "state"} <= self._columns:
            raise source.error("is a SQLite database, but not Home Assistant's; export its events as a CSV table")
        self._tables = "states"
        entities, attributes = self._present(entity_id="states.entity_id"), self._present(attributes="attributes")
        if "states_meta" in tables:
            self._tables += " LEFT JOIN states_meta USING (metadata_id)"
            entities.insert(0, "states_meta.entity_id")
        if "state_attributes" in tables and "attributes_id" in self._columns:
            attributes.insert(
                0, "(SELECT shared_attrs FROM state_attributes a WHERE a.attributes_id = states.attributes_id)"
            )
        self._entity, self._attributes = _first_of(entities), _first_of(attributes)

    def _present(self, **expressions: str) -> list[str]:
        return [expression for column, expression in expressions.items() if column in self._columns]

    def _time(self, column: str) -> str:
        """As text. The old columns are in UTC, and do not say so."""
        forms = {
            f"{column}_ts": f"CASE WHEN {column}_ts IS NOT NULL THEN printf('%.6f', {column}_ts) END",
            column: f"replace({column}, '+00:00', '') || 'Z'",
        }
        return _first_of(self._present(**forms))

    def states(self) -> pl.DataFrame:
        """`last_changed` is null or `last_updated` where the state changed, and earlier where only attributes did."""
        (count,) = self._database.execute("SELECT count(*) FROM states").fetchone()
        if count > MAX_STATES:
            raise self._source.error(f"holds more than {MAX_STATES:,} states; export the entities that you need as CSV")
        changed, updated = self._time("last_changed"), self._time("last_updated")
        # An entity that is removed gets an empty state.
        cursor = self._database.execute(
            f"SELECT state_id, {self._entity}, coalesce({updated}, {changed}), "
            f"CAST(coalesce(nullif(state, ''), 'unavailable') AS TEXT) FROM {self._tables} "
            f"WHERE coalesce({changed} = {updated}, 1) ORDER BY state_id"
        )
        schema = {"line": pl.Int64, "sensor": pl.String, "time": pl.String, "value": pl.String}
        batches = iter(lambda: cursor.fetchmany(_FETCHED_ROWS), [])
        return pl.concat([pl.DataFrame(schema=schema), *(pl.DataFrame(rows, schema, orient="row") for rows in batches)])

    def hints(self) -> dict[str, SensorHints]:
        """From each entity's last real state, since one that is unavailable may have lost its attributes."""
        real = "CASE WHEN state NOT IN ('', 'unavailable') THEN state_id END"
        latest = f"SELECT coalesce(max({real}), max(state_id)) FROM {self._tables} GROUP BY {self._entity}"
        rows = self._database.execute(
            f"SELECT {self._entity}, {self._attributes} FROM {self._tables} WHERE state_id IN ({latest})"
        )
        return {entity: hints_in(attributes) for entity, attributes in rows if entity}


def _first_of(expressions: list[str]) -> str:
    return f"coalesce({', '.join([*expressions, 'NULL', 'NULL'])})"


def hints_in(attributes: str | None) -> SensorHints:
    """Of a state's attributes, in JSON."""
    try:
        decoded = msgspec.json.decode(attributes or "{}", type=_Attributes)
    except msgspec.DecodeError:  # Old releases wrote NaN, which is not JSON.
        return SensorHints()
    name, device_class, state_class, unit = (
        text if isinstance(text, str) else None for text in msgspec.structs.astuple(decoded)
    )
    return SensorHints(name=name, device_class=device_class, state_class=state_class, unit=unit)
