"""The console with 300 simulated homes: times a year of one home's days, and takes a picture of each page.

python -m benchmarks.console FOLDER
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.measuring import row, spread
from benchmarks.recorded import record
from clan_model.core import DAY_MS, HOUR_MS, MINUTE_MS, to_datetime
from clan_model.events import Event
from clan_service.core import now_ms
from clan_training.simulation import simulate
from tests.support.homes import post
from tests.support.processes import Service, clan

_HOMES, _DAYS, _REPEATS = 300, 366, 20
_WARDS = ("East", "West", "Garden", "Riverside")
_BATCH = 20_000
_DEVICES = {"desktop": (1280, 800), "phone": (375, 740)}


def _send(service: Service, rows: list[Event]) -> None:
    for start in range(0, len(rows), _BATCH):
        post(service, rows[start : start + _BATCH]).raise_for_status()


def populate(service: Service, days: int = _DAYS) -> None:
    """flat-1 has a year, and wanders on its last two nights. The others have the last three hours."""
    now = now_ms()
    today_ms = now // DAY_MS * DAY_MS
    for number in range(1, _HOMES + 1):
        service.http.patch(f"/homes/flat-{number}", json={"ward": _WARDS[number % len(_WARDS)]})
    service.http.patch("/homes/flat-1", json={"name": "Garden flat"})
    parts = [simulate(today_ms - days * DAY_MS, days - 1, 1)]
    parts += [simulate(today_ms - back * DAY_MS, 1, 1, seed=back, plant_on_day=0) for back in (1, 0)]
    _send(service, [each for part in parts for each in part.recording.between(None, now).events.tolist()])
    recent = simulate(today_ms - DAY_MS, 2, _HOMES).recording.between(now - 3 * HOUR_MS, now).events.tolist()
    _send(service, [each for each in recent if each[0] != "flat-1"])
    _send(service, [(f"flat-{number}", "kitchen.smoke", now - MINUTE_MS, "on") for number in (12, 16, 20)])
    _send(service, [("flat-7", "hall.motion_battery", now, 9.0)])
    visit = {"home": "flat-1", "kind": "visitors", "until": to_datetime(now + DAY_MS).isoformat(), "reason": "Family"}
    service.http.post("/silences", json=visit).raise_for_status()


def _load(page: Page, url: str) -> None:
    page.goto("about:blank")
    page.goto(url)
    page.locator("main h1").wait_for()


def photograph(browser: Browser, service: Service, folder: Path) -> None:
    query = {"home": "flat-1", "kind": "novel_activity", "latest": True}
    alert = max(service.http.get("/alerts", params=query).json()["alerts"], key=lambda each: each["recurrences"])
    places = ["facility", "alerts", "handover", "service", f"alert/{alert['alert']}"]
    places += [f"{name}/flat-1" for name in ("home", "days", "sensors", "rules")]
    for device, (width, height) in _DEVICES.items():
        page = browser.new_page(viewport={"width": width, "height": height}, locale="en-GB")
        for place in places:
            _load(page, f"{service.url}/#/{place}")
            page.screenshot(path=folder / f"{place.split('/')[0]}-{device}.png", full_page=True)
        page.close()


def time_a_year(browser: Browser, service: Service) -> None:
    """The page is timed from a change of address to the frame that shows the year, and by its thread's CPU time."""
    drawing = """async () => {
        const began = performance.now();
        location.hash = "#/days/flat-1?year=1";
        while (!document.querySelector(".year")) await new Promise(requestAnimationFrame);
        await new Promise(requestAnimationFrame);
        return performance.now() - began;
    }"""
    page, rows = browser.new_page(), []
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def cpu_ms() -> float:
        metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
        return 1_000 * float(metrics["TaskDuration"])

    for _ in range(_REPEATS):
        began = time.perf_counter()
        days = len(service.http.get("/homes/flat-1/days").json()["days"])
        request_ms = 1_000 * (time.perf_counter() - began)
        _load(page, f"{service.url}/#/home/flat-1")
        before_ms, page_ms = cpu_ms(), page.evaluate(drawing)
        rows.append({"days": days, "request_ms": request_ms, "page_ms": page_ms, "page_cpu_ms": cpu_ms() - before_ms})
    record("console", rows)
    row(days, *(spread([each[name] for each in rows]) for name in ("request_ms", "page_ms", "page_cpu_ms")))


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        clan("demo", "--save", scratch)
        with Service([Path(scratch, "simulated-flats")], Path(scratch), clock="event") as service:
            populate(service.ready())
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            time_a_year(browser, service)
            photograph(browser, service, folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
