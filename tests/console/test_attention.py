"""No alert, and no failure to get alerts, goes unnoticed."""

import signal
import subprocess
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.support.console import OWN, PHONE, TOKENS, press, settle_in, smoke, visit
from tests.support.processes import Service, environment, free_port

COUNT_NOTES = """
window.notes = 0;
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (at) { window.notes++; start.call(this, at); };
"""


def test_an_alert_that_goes_on_comes_before_a_later_one_that_is_over(page, service):
    smoke(service, "goes-on")
    smoke(service, "over", minute=5)
    smoke(service, "over", minute=6, value="off")
    visit(page)
    expect(page.locator("li.alert h3 a bdi")).to_have_text(["goes-on", "over"])


def test_a_new_urgent_alert_is_in_view_far_down_a_search_and_moves_nothing_there(page, service):
    settle_in(service, *(f"flat-{number}" for number in range(1, 31)))
    visit(page)
    page.get_by_label("Find a home").fill("flat")
    last = page.locator("#homes").get_by_role("link", name="flat-30")
    last.scroll_into_view_if_needed()
    place = last.bounding_box()
    smoke(service, "annexe")
    expect(page.locator("#waiting a.urgent")).to_have_text("annexe · Alarm")
    expect(page.locator("#waiting a")).to_be_in_viewport(ratio=1)
    assert last.bounding_box() == place


def test_a_hung_service_and_a_lost_connection_are_shown_and_heard(page, service):
    page.add_init_script(COUNT_NOTES)
    page.clock.install()
    visit(page)
    press(page, "Sound off")
    page.clock.pause_at(datetime.now(UTC) + timedelta(seconds=10))
    expect(page.locator("#pulse")).to_have_text("Live")
    service.send(signal.SIGSTOP)
    try:
        page.evaluate("dispatchEvent(new Event('refresh')); window.notes = 0")
        page.clock.run_for(3_000)
        assert page.locator("#pulse").text_content() == "Offline" and page.evaluate("notes") > 0
    finally:
        service.send(signal.SIGCONT)
    page.clock.resume()
    expect(page.locator("#pulse")).to_have_text("Live")

    page.evaluate("window.notes = 0")
    page.context.set_offline(True)
    expect(page.locator("#trouble")).to_contain_text("No new alerts will show")
    assert page.evaluate("notes") > 0
    page.context.set_offline(False)
    expect(page.locator("#trouble")).to_be_hidden()
    page.goto("/#/alert/no-such")
    expect(page.get_by_role("heading", level=1)).to_have_text("Not found")


def test_a_new_service_says_how_to_connect_what_is_not_yet_watched_and_who_cannot_be_notified(device, tmp_path):
    nobody_listens = f"json://127.0.0.1:{free_port()}/hook"
    with Service([], tmp_path, tokens=TOKENS, notify=nobody_listens) as service:
        service.http.headers["Authorization"] = f"Bearer {OWN}"
        page = device(service.ready().url, **PHONE).new_page()
        visit(page)
        example = page.locator("pre", has_text="curl").text_content()
        subprocess.run(["sh", "-c", example], env=environment() | {"TOKEN": OWN, "no_proxy": "*"}, check=True)
        expect(page.locator("#homes h3")).to_have_text("flat-1")

        now = datetime.now(UTC).isoformat()
        alarm = {"home": "flat-1", "sensor": "kitchen.smoke", "time": now, "value": "on"}
        service.http.post("/events", json=[alarm]).raise_for_status()
        visit(page, "home/flat-1")
        expect(page.locator("li", has_text="Not watched yet").last).to_contain_text("Unusual activity")
        expect(page.locator("#trouble")).to_contain_text("cannot be notified")
        page.locator("#waiting a").click()
        expect(page.locator("section", has_text="Who was told")).to_contain_text("Not delivered")
        visit(page, "service")
        expect(page.locator("main")).to_contain_text("There is no model yet")
        assert "/hook" not in page.content()
