"""The resident's days, as the service keeps and gives them."""

import csv
import io
from datetime import date, timedelta

import msgspec
import pytest

import clan_training
from clan_model.care import KEPT_ROWS
from clan_model.core import DayRow
from clan_model.events import Events
from clan_service.core.settings import Settings
from clan_service.storage.days import find_days
from clan_service.storage.keys import under
from clan_service.storage.writer import StoreWriter
from clan_training.data.recording import Recording
from tests.model.test_days import lived
from tests.support.homes import START_MS, post


def test_a_home_has_the_days_that_its_recording_has_until_it_is_reset(service, detector):
    rows = lived(10, home="-b/c")
    post(service, rows).raise_for_status()
    found = service.http.get("/homes/-b/c/days").json()
    scored = clan_training.score(detector, Recording(Events.of(rows), [])).days
    assert found["days"] == msgspec.json.decode(msgspec.json.encode(scored)) and len(scored) == 10
    assert found["usual"]["night_bathroom_visits"] == {"low": 1, "median": 1, "high": 1}
    assert abs(found["usual"]["went_to_bed"]["median"] + 90) <= 1

    some = service.http.get("/homes/-b/c/days?from=2025-01-06&until=2025-01-07")
    assert some.json()["days"] == found["days"][:2] and not any(some.json()["usual"].values())
    first, second = csv.DictReader(io.StringIO(service.http.get(f"{some.url}&format=csv").text))
    assert (first["home"], first["sleep_minutes"], second["kitchen_visits"]) == ("'-b/c", "", "3")

    service.http.post("/homes/-b/c/reset").raise_for_status()
    assert service.http.get("/homes/-b/c/days").json()["days"] == []


@pytest.mark.parametrize(
    ("query", "status", "detail"),
    [("", 404, "home: no home"), ("from=May", 422, "from: must be a date"), ("format=xls", 422, "format: must be")],
)
def test_a_bad_request_for_days_is_told_its_fault(service, query, status, detail):
    answer = service.http.get(f"/homes/nobody/days?{query}")
    assert answer.status_code == status and answer.json()["detail"].startswith(detail)


async def test_days_are_kept_for_400_and_go_with_their_home(clocked):
    store = clocked(START_MS).store
    lease, writer = await store.claim(0, 1), StoreWriter(store, 0, Settings.read())
    dates = [date(2025, 1, 1) + timedelta(days=number) for number in range(KEPT_ROWS + 5)]
    blank = {"covered_minutes": 0, "timezone": "UTC", "is_complete": True, "quarter_hours": "?" * 96}
    for part in (dates[:-1], dates[-1:]):
        await writer.add_days([DayRow(home=home, date=day, **blank) for home in "ab" for day in part])
        await store.commit(lease, 0, writer.take(), b"")
    await writer.delete_homes({"a"})
    await store.commit(lease, 0, writer.take(), b"")
    assert len(await store.scan(*under("day"), 1_000)) == KEPT_ROWS
    assert [row.date for row in (await find_days(store, "b", date.min, date.max)).days] == dates[5:]
