"""The files of a service's archive. The service has checked their events, so nothing needs to be worked out."""

import polars as pl

from clan_model.events import ARCHIVE_MARK
from clan_training.data.readers.source import Part, Source


def is_archived(source: Source) -> bool:
    if source.suffix != ".parquet" or source.content is not None:
        return False
    try:
        return pl.read_parquet_metadata(source.path).items() >= ARCHIVE_MARK.items()
    except (pl.exceptions.PolarsError, OSError):  # The reader of tables says what is wrong with it.
        return False


def archived_table(file: bytes) -> pl.DataFrame:
    return pl.read_parquet(file).with_columns(pl.col("time").dt.epoch("ms"))


def read_archived(source: Source) -> Part:
    source.zones_named.add(True)
    return Part(archived_table(source.path.read_bytes()))
