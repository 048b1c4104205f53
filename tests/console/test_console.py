"""The console in Chromium, against a service that needs tokens."""

import secrets
import shutil
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from clan_model.core.times import HOUR_MS, MINUTE_MS
from tests.conftest import need
from tests.support.homes import WATCHED_MS, post, renamed
from tests.support.processes import Service

NURSE, READER, OWN = (secrets.token_hex(16) for _ in range(3))
TOKENS = f"night-shift:operate:{NURSE},wall:read:{READER},test:ingest+operate:{OWN}"
HTML = '<img src=x onerror="alert(1)"> #1/2?&amp;'
WANDERING_MS = WATCHED_MS + 2 * HOUR_MS + 50 * MINUTE_MS

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = need(shutil.which("chromium"), "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def service(bundle, tmp_path_factory):
    with Service([bundle], tmp_path_factory.mktemp("console"), clock="event", tokens=TOKENS) as running:
        running.http.headers["Authorization"] = f"Bearer {OWN}"
        yield running.ready()


@pytest.fixture
def page(browser, service):
    """Fails the test on a script's error, a breach of the content policy, or a request to another host."""
    faults = []
    with browser.new_context(base_url=service.url, viewport={"width": 375, "height": 740}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on(
            "console",
            lambda said: said.type == "error" and "Failed to load" not in said.text and faults.append(said.text),
        )
        page.on("request", lambda request: request.url.startswith(service.url) or faults.append(request.url))
        page.goto("/")
        yield page
    assert not faults


def sign_in(page, token=NURSE):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def wander(service, watched, home):
    """Sends a night up to the middle of its planted episode."""
    post(service, [row for row in renamed(watched, "flat-1", home) if row[2] < WANDERING_MS]).raise_for_status()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_carer_sees_an_alert_arrive_teaches_it_and_undoes_that_with_html_shown_as_text(page, service, watched):
    sign_in(page)
    expect(page.locator("#pulse")).to_have_text("Live")
    wander(service, watched, HTML)
    page.locator("#attention").get_by_role("link", name=f"{HTML} · Unusual activity").first.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(HTML)
    expect(page.locator(".trace").first).to_be_visible()
    assert fits(page)

    press(page, "Teach this activity")
    page.keyboard.type("<b>Night walk</b>")
    page.keyboard.press("Enter")
    expect(page.locator("#standing")).to_have_text("Taught as <b>Night walk</b>")
    (action,) = service.http.get("/actions", params={"home": HTML}).json()["actions"]
    assert (action["kind"], action["by"], action["activity"]) == ("teach", "night-shift", "<b>Night walk</b>")

    page.get_by_role("link", name=HTML).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(HTML)
    expect(page.locator(".lane", has_text="Sleep").locator("rect").first).to_be_visible()
    assert fits(page) and page.locator("main img, main b").count() == 0
    press(page, "Undo")
    expect(page.locator("main s")).to_contain_text("Night walk")
    assert service.http.get("/homes/" + quote(HTML)).json()["taught"] == []


def test_the_keyboard_alone_finds_a_home_and_keeps_its_place_through_updates(page, service, watched):
    post(service, [("keys-a", "bedroom.bed", WATCHED_MS, "on")]).raise_for_status()
    sign_in(page)
    expect(page.get_by_label("Find a home")).to_be_visible()
    page.keyboard.type("/keys")
    expect(page.locator("#homes h3")).to_have_text(["keys-a"])
    wander(service, watched, "keys-b")
    expect(page.locator("#homes h3")).to_have_text(["keys-b", "keys-a"])
    page.keyboard.type("-b")
    expect(page.locator("#homes h3")).to_have_text(["keys-b"])
    assert fits(page)

    card = page.locator("#attention li.alert", has_text="keys-b").first
    for _ in range(30):
        if not card.locator("button:focus").count():
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#attention")).to_contain_text("seen by night-shift")


def test_an_alert_that_is_over_and_acknowledged_stays_in_sight(page, service, watched):
    post(service, renamed(watched, "flat-3", "handover")).raise_for_status()
    episode = service.http.get("/alerts?home=handover&state=resolved").json()["alerts"][0]["alert"]
    service.http.post(f"/alerts/{episode}/acknowledge").raise_for_status()
    sign_in(page)
    expect(page.locator(f'.earlier li[data-key="{episode}"]')).to_contain_text("Over, seen by test")


def test_a_home_is_given_a_ward_and_silenced_and_a_bad_zone_is_explained(page, service):
    post(service, [("guest", "bedroom.bed", WATCHED_MS, "on")]).raise_for_status()
    sign_in(page)
    page.locator("#homes").get_by_role("link", name="guest").click()
    press(page, "Settings")
    page.get_by_label("Ward").fill("North")
    page.get_by_label("Time zone").fill("Mars/Olympus")
    press(page, "Save")
    expect(page.locator("dialog .problem")).to_contain_text("Mars/Olympus")
    page.get_by_label("Time zone").fill("Europe/Paris")
    press(page, "Save")
    expect(page.locator(".heading")).to_contain_text("North")

    press(page, "Silence")
    page.get_by_label("The resident is away").check()
    press(page.locator("dialog"), "Silence")
    expect(page.locator(".heading")).to_contain_text("Away until")
    press(page, "Undo")
    expect(page.locator(".heading")).not_to_contain_text("Away until")


def test_a_wrong_token_shows_nothing_and_a_reading_token_changes_nothing(page, service, watched):
    wander(service, watched, "private")
    sign_in(page, "not the token")
    expect(page.get_by_text("That token does not open the console")).to_be_visible()
    assert "private" not in page.content()
    sign_in(page, READER)
    press(page.locator("#attention li.alert", has_text="private").first, "Acknowledge")
    expect(page.locator("#notice")).to_contain_text("may look, but not act")
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_a_lost_connection_is_shown_and_so_is_its_return(page):
    sign_in(page)
    expect(page.locator("#pulse")).to_have_text("Live")
    page.context.set_offline(True)
    expect(page.locator("#trouble")).to_contain_text("No new alerts will show")
    page.context.set_offline(False)
    expect(page.locator("#trouble")).to_be_hidden()
    page.goto("/#/alert/no-such")
    expect(page.get_by_role("heading", level=1)).to_have_text("Not found")


def test_the_page_allows_only_its_own_files(service):
    assert "default-src 'none'" in service.http.get("/").headers["Content-Security-Policy"]
    assert service.http.get("/console/..%2Fsettings.py").status_code == 404


def test_a_carer_corrects_a_sensor_and_its_name_stays_text(page, service, watched):
    wander(service, watched, "mapped")
    page.goto("/#/home/mapped")
    sign_in(page)
    page.get_by_role("link", name="Sensors").click()
    page.locator("li", has_text="lounge.tv").get_by_role("button", name="Correct").click()
    page.get_by_label("Name", exact=True).fill(HTML)
    page.get_by_label("Room").select_option("bedroom")
    press(page, "Save")
    expect(page.locator("section", has_text="lounge.tv")).to_contain_text(HTML)
    rows = {row["sensor"]: row for row in service.http.get("/homes/mapped/sensors").json()["sensors"]}
    assert (rows["lounge.tv"]["room"], rows["lounge.tv"]["name"]) == ("bedroom", HTML) and fits(page)


def test_a_carer_sees_how_often_a_rule_would_have_fired_saves_it_and_deletes_it(page, service, watched):
    post(service, renamed(watched, "flat-3", "ruled")).raise_for_status()
    page.goto("/#/home/ruled")
    sign_in(page)
    page.get_by_role("link", name="Rules").click()
    press(page, "Add a rule")
    page.get_by_label("Tell me when").select_option("bathroom")
    page.get_by_label("Condition").select_option("lasts")
    expect(page.locator(".outlook")).to_contain_text("needs more than 0")
    page.get_by_label("For at least").fill("30")
    expect(page.locator(".outlook")).to_contain_text("would have fired 1 time in 1 day of 1 home")
    assert fits(page)
    press(page, "Save")
    expect(page.locator("section li")).to_contain_text("Bathroom is in use for 30 min")
    press(page, "Delete")
    expect(page.locator("section")).to_contain_text("No rules yet")
