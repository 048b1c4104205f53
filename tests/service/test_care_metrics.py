from datetime import datetime

import msgspec
import pytest
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from clan_model.core.times import to_datetime
from clan_service.http import care_metrics
from clan_service.http.care_metrics import CareMetrics
from clan_service.storage.keys import key
from clan_service.storage.stores.redis import RedisStore
from clan_service.storage.stores.sqlite import SqliteStore
from tests.model.test_days import lived
from tests.support.homes import WATCHED_MS, motion, post, renamed
from tests.support.processes import wait_for


def series(text):
    found = {}
    for family in text_string_to_metric_families(text):
        found |= {family.name: [(sample.labels, sample.value) for sample in family.samples]}
    return found


def of_home(service, home):
    found = series(service.http.get("/metrics").text)
    own = {name: [labels for labels, _ in rows if labels.get("home") == home] for name, rows in found.items()}
    return {name: rows for name, rows in own.items() if rows}


def test_an_alert_that_begins_and_ends_between_two_scrapes_is_reported_until_it_is_handled(service, watched):
    assert not of_home(service, "brief")
    post(service, renamed(watched, "flat-2", "brief")).raise_for_status()
    episodes = {each["alert"] for each in service.http.get("/alerts?home=brief&state=resolved").json()["alerts"]}
    assert episodes

    def reported():
        return {labels["alert"]: labels["handled"] for labels in of_home(service, "brief")["clan_alert_info"]}

    assert reported().items() >= dict.fromkeys(episodes, "no").items()
    for episode in episodes:
        service.http.post(f"/alerts/{episode}/acknowledge").raise_for_status()
    assert reported().items() >= dict.fromkeys(episodes, "yes").items()


def test_series_follow_a_home_to_its_ward_and_go_with_it(service):
    home = 'a "quoted" \\ <b>name'
    post(service, motion(home, WATCHED_MS, 15)).raise_for_status()
    service.http.patch(f"/homes/{home}", json={"ward": "East"}).raise_for_status()
    expected = [{"home": home, "ward": "East"}]
    wait_for(lambda: of_home(service, home).get("clan_home_novelty") == expected, "the new ward alone")
    service.http.delete(f"/homes/{home}").raise_for_status()
    wait_for(lambda: not of_home(service, home), "the series to go")


def test_the_last_whole_day_and_the_time_to_acknowledge_are_reported(service):
    rows = lived(3, home="daily", trips=lambda day: day + 1)
    post(service, [*rows, ("daily", "smoke", rows[-1][2], "on")]).raise_for_status()
    service.http.patch("/homes/daily", json={"ward": "Daily"})
    (alert,) = service.http.get("/alerts?home=daily&kind=alarm").json()["alerts"]
    answered = service.http.post(f"/alerts/{alert['alert']}/acknowledge").json()["acknowledged_at"]
    visits = 'clan_home_day{home="daily",measure="night_bathroom_visits",ward="Daily"}'
    wait_for(lambda: service.metric(visits) == 2, "the second day")
    waited = datetime.fromisoformat(answered) - datetime.fromisoformat(alert["start"])
    median = service.metric('clan_acknowledge_seconds{quantile="0.5",severity="urgent",ward="Daily"}')
    assert median == pytest.approx(waited.total_seconds())


async def scraped(care):
    await care.read()
    return series(generate_latest(care).decode())


async def test_old_alerts_are_no_news_to_a_new_worker_nor_when_newer_ones_are_deleted(service, watched, tmp_path):
    post(service, renamed(watched, "flat-2", "old")).raise_for_status()
    message = service.http.get("/alerts?home=old&state=resolved").json()["alerts"][0]
    changes = {}
    for at in range(1_100):
        stored = msgspec.json.encode(message | {"alert": str(at), "time": to_datetime(WATCHED_MS + at * 1_000)})
        changes |= {key("alerts", "", at, "id"): stored, key("episode", str(at)): stored}
    store = SqliteStore(tmp_path)
    await store.commit(lease := await store.claim(0, 1), 0, changes, b"")
    care = CareMetrics(store)
    at_first = await scraped(care)
    await store.commit(lease, 1, {key("alerts", "", at, "id"): None for at in range(1_000, 1_100)}, b"")
    afterwards = await scraped(care)
    await store.close()
    assert at_first["clan_alert_info"] == afterwards["clan_alert_info"] == []


async def filled(store, service, homes):
    post(service, motion("pattern", WATCHED_MS, 15)).raise_for_status()
    view = service.http.get("/homes/pattern").json() | {"severity": None}
    views = [view | {"home": f"flat-{at}", "ward": f"ward-{at % 1_000}"} for at in range(homes)]
    views[-1]["severity"] = "urgent"
    changes = {key("view", each["home"]): msgspec.json.encode(each) for each in views}
    await store.commit(await store.claim(0, 1), 0, changes, b"")
    return CareMetrics(store)


async def test_ten_thousand_homes_are_all_counted_in_few_series_with_the_worst_among_them(service, tmp_path):
    store = SqliteStore(tmp_path)
    found = await scraped(await filled(store, service, 10_000))
    await store.close()
    assert sum(count for _, count in found["clan_ward_homes"]) == 10_000
    assert ({"what": "homes"}, 10_000 - care_metrics.MAX_HOMES) in found["clan_care_omitted"]
    assert "flat-9999" in {labels["home"] for labels, _ in found["clan_home_novelty"]}
    assert sum(map(len, found.values())) < 3_500


async def test_a_store_that_is_away_is_reported_and_removes_no_series(service, redis_server):
    store = RedisStore(redis_server.url, "test")
    care = await filled(store, service, 3)
    before = await scraped(care)
    redis_server.stop()
    after = await scraped(care)
    await store.close()
    assert (before.pop("clan_care_up"), after.pop("clan_care_up")) == ([({}, 1)], [({}, 0)])
    assert after == before and len(after["clan_home_novelty"]) == 3
