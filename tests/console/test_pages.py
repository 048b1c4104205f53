"""Each page says what is so, and can be read on a phone."""

import csv
import re
from urllib.parse import quote

from playwright.sync_api import expect

from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS
from clan_training.simulation.devices import simulate_watch
from tests.support.console import HTML, button, card, centre, episodes, fits, press, settle_in, smoke, visit, wander
from tests.support.homes import START_MS, WATCHED_MS, motion, post, renamed


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def touch(page, locator):
    locator.scroll_into_view_if_needed()
    page.touchscreen.tap(*centre(locator))


def test_a_carer_sees_an_alert_arrive_teaches_it_and_undoes_that_with_html_shown_as_text(page, service, watched):
    visit(page)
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

    page.locator("h1").get_by_role("link", name=HTML).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(HTML)
    expect(page.locator(".lane", has_text="Sleep").locator("rect").first).to_be_visible()
    assert fits(page) and page.locator("main img, main b").count() == 0
    press(page, "Forget")
    expect(page.locator("main s")).to_contain_text("Night walk")
    assert service.http.get("/homes/" + quote(HTML)).json()["taught"] == []


def test_an_alert_that_is_over_and_acknowledged_stays_in_sight(page, service, watched):
    post(service, renamed(watched, "flat-3", "handover")).raise_for_status()
    episode = service.http.get("/alerts?home=handover&state=resolved").json()["alerts"][0]["alert"]
    service.http.post(f"/alerts/{episode}/acknowledge").raise_for_status()
    visit(page)
    expect(page.locator(f'.earlier li[data-key="{episode}"]')).to_contain_text("Over, seen by test")


def test_the_page_allows_only_its_own_files(service):
    assert "default-src 'none'" in service.http.get("/").headers["Content-Security-Policy"]
    assert service.http.get("/console/..%2Fsettings.py").status_code == 404


def test_a_carer_corrects_a_sensor_and_keeps_what_a_colleague_has_corrected_meanwhile(page, service, watched):
    wander(service, watched, "mapped")
    visit(page, "home/mapped")
    page.get_by_role("link", name="Sensors", exact=True).click()
    page.locator("li", has_text="lounge.tv").get_by_role("button", name="Correct").click()
    page.get_by_label("Name", exact=True).fill(HTML)
    page.get_by_label("Room").select_option("bedroom")
    other = {"sensors": [{"sensor": "lounge.tv", "type": "seat"}]}
    service.http.put("/homes/mapped/sensors", json=other).raise_for_status()
    press(page, "Save")
    expect(page.locator("section", has_text="lounge.tv")).to_contain_text(HTML)
    rows = {row["sensor"]: row for row in service.http.get("/homes/mapped/sensors").json()["sensors"]}
    assert [rows["lounge.tv"][column] for column in ("room", "name", "type")] == ["bedroom", HTML, "seat"]
    assert fits(page)


def test_a_carer_sees_how_often_a_rule_would_have_fired_saves_it_and_deletes_it(page, service, watched):
    post(service, renamed(watched, "flat-3", "ruled")).raise_for_status()
    visit(page, "home/ruled")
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


def test_a_card_names_no_activity_for_a_motionless_resident_or_a_dead_hub(page, service):
    noon_ms = WATCHED_MS + 12 * HOUR_MS
    warmth = [("still", "kitchen.temperature", noon_ms + half * HOUR_MS // 2, 20) for half in range(18)]
    beats = [("dead", "heartbeat", noon_ms + minute * MINUTE_MS, None) for minute in range(10)]
    post(
        service, [*motion("still", noon_ms, 10, "lounge.motion"), *warmth, *motion("dead", noon_ms, 10), *beats]
    ).raise_for_status()
    visit(page)
    expect(page.locator('#homes [data-key="still"] .doing')).to_have_text("No movement")
    expect(page.locator('#homes [data-key="dead"] .doing')).to_have_text(re.compile("^(Not heard|Last seen: .*)$"))

    post(service, [("dead", "heartbeat", noon_ms + HOUR_MS, None)]).raise_for_status()
    expect(card(page, "dead")).to_contain_text("Over, not yet seen")
    expect(card(page, "dead")).not_to_contain_text("is not being watched")


def test_a_search_looks_in_every_ward_whatever_the_spacing_and_accents(page, service):
    settle_in(service, "flat-1", "flat-2")
    smoke(service, "flat-2")
    service.http.patch("/homes/flat-1", json={"ward": "East"}).raise_for_status()
    service.http.patch("/homes/flat-2", json={"ward": "West", "name": "Tŷ  Gwyn-Sør"}).raise_for_status()
    visit(page)
    page.get_by_label("Ward").select_option("East")
    expect(page.locator("#homes h3")).to_have_text(["flat-1"])
    expect(card(page, "Tŷ Gwyn-Sør")).to_contain_text("West")
    for sought in ("tygwyn sor", "FLAT 2"):
        page.get_by_label("Find a home").fill(sought)
        expect(page.locator("#homes .home")).to_have_text([re.compile("Gwyn-SørWest")])
    assert fits(page)


def test_back_returns_to_where_the_page_was_left_and_closes_a_form(page, service):
    settle_in(service, *(f"flat-{number}" for number in range(1, 31)))
    visit(page)
    last = page.locator("#homes").get_by_role("link", name="flat-30")
    last.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    last.click()
    press(page, "Settings")
    page.go_back()
    expect(last).to_be_focused()
    assert page.evaluate("scrollY") == top > 500 and page.locator("dialog[open]").count() == 0


def test_charts_share_an_axis_of_the_homes_own_hours_and_reach_all_of_a_watchs_day(page, service, watched):
    worn_ms = [WATCHED_MS + HOUR_MS, WATCHED_MS + 2 * HOUR_MS]
    watch = simulate_watch("worn", worn_ms, 1).recording.events.tolist()
    wander(service, watched, "worn")
    post(service, watch).raise_for_status()
    service.http.patch("/homes/worn", json={"timezone": "Asia/Kathmandu"}).raise_for_status()
    visit(page, "home/worn")
    ticks = [axis.locator("text").all_text_contents() for axis in page.locator(".axis").all()]
    assert ticks == [["12:00", "18:00", "00:00", "06:00"]] * 2

    visit(page, f"home/worn?zoom=3&until={worn_ms[0] + 3 * MINUTE_MS + 30_000}")
    expect(page.locator(".axis").first).to_contain_text("06:46")
    touch(page, page.locator(".novelty").last)
    expect(page.locator("output")).to_have_text(re.compile(r"06:45:\d\d: \w+.*usual"))
    press(page, "Zoom out")
    expect(page.locator(".axis").first).to_contain_text("06:40")
    assert fits(page)


def test_the_timeline_gives_each_step_its_most_novel_result_and_refuses_more_than_a_day(service, watched):
    wander(service, watched, "stepped")
    query = {"home": "stepped", "from": "2025-01-11T00:00Z", "until": "2025-01-12T00:00Z"}
    (chart,) = service.http.get("/timeline", params=query).json()["models"]
    results = service.http.get("/homes/stepped", params={"windows": 1_000}).json()["timeline"]
    assert max(filter(None, chart["novelty"])) == max(result["novelty"] for result in results) > 1
    assert len(chart["novelty"]) == 360 and chart["activity"][15] == "Sleep" and chart["novelty"][60] is None
    refusal = service.http.get("/timeline", params=query | {"until": "2025-01-12T00:01Z"})
    assert (refusal.status_code, refusal.json()["detail"][:6]) == (422, "until:")


def test_an_activity_that_recurs_is_shown_beside_its_earlier_time_with_clock_and_values(page, service, watched):
    night = [row for row in renamed(watched, "flat-1", "again") if row[2] < WATCHED_MS + 5 * HOUR_MS]
    post(service, renamed(watched, "flat-1", "again")).raise_for_status()
    post(service, [(*row[:2], row[2] + DAY_MS, row[3]) for row in night]).raise_for_status()
    latest = next(each for each in episodes(service, kind="novel_activity") if each["recurrences"])
    visit(page, f"alert/{latest['alert']}")
    expect(page.locator(".times h3")).to_have_text([re.compile("11 Jan"), re.compile("12 Jan")])
    touch(page, page.locator(".evidence .trace").first)
    expect(page.locator("output").first).to_have_text(re.compile(r"0[23]:\d\d:\d\d, .+: (on|off|used|not used)"))
    assert fits(page)
    press(page, "Name this activity")
    page.get_by_label("Activity").fill("Night walk")
    press(page, "Teach")
    expect(page.locator("#standing")).to_have_text("Taught as Night walk")
    assert [each["taught_as"] for each in episodes(service, severity="urgent")] == ["Night walk"] * 2


def test_a_residents_days_are_drawn_printed_and_saved(page, service, facility):
    post(service, renamed(facility.recording.between(START_MS + 3 * DAY_MS, None).events, "flat-2", "diary"))
    visit(page, "home/diary")
    expect(page.locator("section", has_text="What is watched")).to_contain_text("until about")
    page.get_by_role("link", name="Days").click()
    friday = page.locator(".month .lane", has_text="Fri 10 Jan")
    touch(page, friday.locator("rect.asleep").first)
    expect(page.locator(".month output")).to_have_text(re.compile(r"Fri 10 Jan, 0\d:\d\d to 0\d:\d\d: asleep"))
    (row,) = (row for row in downloaded(page, "CSV") if row["date"] == "2025-01-10")
    cells = page.locator("tr", has_text="Fri 10 Jan").locator("td")
    expect(cells.nth(1)).to_have_text(re.search(r"\d\d:\d\d", row["got_up"])[0])
    expect(cells.nth(5)).to_have_text(row["kitchen_visits"])
    assert fits(page)
    page.emulate_media(media="print")
    expect(button(page, "Print")).to_be_hidden()
    expect(friday).to_be_visible()


def test_alerts_are_filtered_and_saved_and_the_handover_has_their_notes(page, service, watched):
    wander(service, watched, "east")
    smoke(service, "west")
    for home in ("east", "west"):
        service.http.patch(f"/homes/{home}", json={"ward": home.title()}).raise_for_status()
    visit(page, f"alert/{episodes(service, home='west')[0]['alert']}")
    press(page, "Add a note")
    page.get_by_label("Note", exact=True).fill(HTML)
    press(page, "Save")
    expect(page.locator(".lead .note")).to_have_text(HTML)

    visit(page, "alerts")
    expect(page.locator(".record a")).to_have_text([re.compile("^east"), re.compile("^west")])
    page.get_by_label("Kind").select_option("alarm")
    expect(page.locator(".record a")).to_have_text([re.compile("^west")])
    assert [(row["home"], row["note"]) for row in downloaded(page, "CSV")] == [("west", HTML)]
    page.get_by_label("From").fill("2025-01-13")
    expect(page.locator("section h2")).to_have_text("0 alerts")
    assert fits(page)

    visit(page, "handover")
    expect(page.get_by_role("heading", level=1)).to_have_text("Handover")
    page.get_by_label("Ward").select_option("West")
    expect(page.locator(".record")).to_have_text([re.compile(f"west.*seen by night-shift.*{re.escape(HTML[:10])}")])
