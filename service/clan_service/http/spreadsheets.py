"""CSV that a spreadsheet opens as it is meant: in UTF-8, and with no cell taken for a formula."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from zoneinfo import ZoneInfo

from starlette.responses import Response

from clan_model.core import Alert, DayRow, as_text, zone_named

DAY_COLUMNS = tuple(name for name in DayRow.__struct_fields__ if name != "quarter_hours")
ALERT_COLUMNS = (
    *("alert", "home", "home_name", "ward", "kind", "severity", "state", "start", "end", "time", "room", "sensor"),
    *("summary", "acknowledged_by", "acknowledged_at", "outcome", "taught_as", "note", "timezone", "id"),
)


def _cell(value: object, zone: ZoneInfo) -> object:
    if isinstance(value, datetime):
        return value.astimezone(zone).isoformat(timespec="seconds")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bool):
        return "true" if value else "false"
    return as_text(value) if isinstance(value, str) else value


def csv_reply(rows: Iterable[Alert | DayRow], columns: Sequence[str], name: str) -> Response:
    """Times are local, with their offset."""
    writer = csv.writer(text := io.StringIO())
    writer.writerow(columns)
    for row in rows:
        zone = zone_named(row.timezone or "UTC")
        writer.writerow([_cell(getattr(row, column), zone) for column in columns])
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    # Excel reads a file as UTF-8 only if it begins with the byte order mark, which some programs take for text.
    body = text.getvalue()
    return Response(body.encode("ascii" if body.isascii() else "utf-8-sig"), media_type="text/csv", headers=headers)
