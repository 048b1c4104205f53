"""Which reader each file goes to."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Literal

from clan_training.data.readers.aras import looks_like_aras, read_aras
from clan_training.data.readers.archive import is_archived, read_archived
from clan_training.data.readers.bare_rows import looks_like_bare_rows, read_bare_rows
from clan_training.data.readers.casas import looks_like_casas, read_casas
from clan_training.data.readers.dsads import looks_like_dsads, read_dsads
from clan_training.data.readers.empatica import looks_like_empatica, read_empatica
from clan_training.data.readers.event_tables import read_event_table
from clan_training.data.readers.flats import in_their_flats
from clan_training.data.readers.hapt import looks_like_hapt, read_hapt
from clan_training.data.readers.headers import find_header, no_header
from clan_training.data.readers.home_assistant import is_database, read_recorder
from clan_training.data.readers.npz import read_npz
from clan_training.data.readers.openhab import looks_like_openhab, read_openhab
from clan_training.data.readers.sensor_logger import looks_like_sensor_logger, read_sensor_logger
from clan_training.data.readers.smartfall import looks_like_smartfall, read_smartfall
from clan_training.data.readers.source import Format, Part, Source
from clan_training.data.readers.weda import looks_like_weda, read_weda
from clan_training.data.readers.workbooks import tables_in

_Kind = Format | Literal["recorder", "archive"]
_Reader = Callable[[list[Source]], list[Part]]


def _each(read: Callable[[Source], Part]) -> _Reader:
    return lambda sources: [read(source) for source in sources]


_READERS: dict[_Kind, _Reader] = {
    "casas": lambda sources: in_their_flats(sources, _each(read_casas)(sources)),
    "aras": _each(read_aras),
    "long": _each(read_event_table),
    "wide": _each(read_event_table),
    "hapt": read_hapt,
    "dsads": _each(read_dsads),
    "weda": read_weda,
    "smartfall": _each(read_smartfall),
    "empatica": _each(read_empatica),
    "npz": _each(read_npz),
    "rows": read_bare_rows,
    "sensor-logger": read_sensor_logger,
    "openhab": _each(read_openhab),
    "recorder": _each(read_recorder),
    "archive": _each(read_archived),
}


def read_parts(sources: Iterable[Source]) -> list[Part]:
    """A reader gets all the files of its format, since one recording may span several."""
    by_format: dict[_Kind, list[Source]] = defaultdict(list)
    for source in sources:
        for table in tables_in(source, "time", "start"):
            by_format[_format_of(table)].append(table)
    return [part for name, files in by_format.items() for part in _READERS[name](files)]


def _format_of(source: Source) -> _Kind:
    if source.frame is not None:
        if source.options.format not in ("auto", "long", "wide"):
            raise source.error("is read as a table, so its format is long or wide")
        return "long"
    if is_archived(source):
        return "archive"
    if source.options.format in ("auto", "long") and source.suffix not in (".csv", ".txt") and is_database(source):
        return "recorder"
    if source.options.format != "auto":
        return source.options.format
    if source.suffix == ".npz":
        return "npz"
    if looks_like_hapt(source):
        return "hapt"
    if looks_like_dsads(source):
        return "dsads"
    if looks_like_weda(source):
        return "weda"
    if looks_like_smartfall(source):
        return "smartfall"
    if looks_like_sensor_logger(source):
        return "sensor-logger"
    if source.is_typed or find_header(source, "time", "start"):
        return "long"
    if looks_like_empatica(source):
        return "empatica"
    if looks_like_aras(source):
        return "aras"
    if looks_like_openhab(source):
        return "openhab"
    if looks_like_casas(source):
        if source.suffix not in (".csv", ".tsv"):
            return "casas"
        raise source.error(
            "has no header row with a time column; add one, name that column with --columns time=NAME, "
            "or give --format casas if its rows are `date time sensor value`"
        )
    if looks_like_bare_rows(source):
        return "rows"
    raise source.error(no_header(source, "time") if source.text.strip() else "is empty")
