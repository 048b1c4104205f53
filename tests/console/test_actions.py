"""A carer does what they meant to, once, and under their own name."""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from tests.support.console import (
    COLLEAGUE,
    DESKTOP,
    READER,
    button,
    card,
    centre,
    deeds,
    episodes,
    press,
    settle_in,
    sign_in,
    smoke,
    visit,
)


def test_a_double_click_acknowledges_one_resident_and_nothing_moves_under_the_pointer(device, service):
    smoke(service, "first", "second")
    smoke(service, "first", "second", minute=2, value="off")
    page = device(service.url, **DESKTOP).new_page()
    visit(page)
    names = page.locator("li.alert h3 a bdi")
    top, below = names.all_text_contents()
    place = centre(button(card(page, top), "Acknowledge"))
    page.mouse.click(*place)
    expect(card(page, top)).to_contain_text("Over, seen by night-shift")
    page.mouse.click(*place)
    smoke(service, "newcomer", minute=200)
    expect(names).to_have_text([top, below, "newcomer"])
    assert centre(button(card(page, top), "✓ Seen")) == place and deeds(service) == [("acknowledge", top)]

    button(card(page, top), "Undo").click()
    expect(card(page, top)).to_contain_text("Over, not yet seen")
    page.mouse.move(900, 120)
    expect(names).to_have_text(["newcomer", top, below])


def test_a_tap_is_dropped_if_a_new_alert_has_just_taken_the_place_that_it_was_aimed_at(page, service):
    smoke(service, "aimed-at")
    page.clock.install()
    visit(page)
    place = centre(button(page, "Acknowledge"))
    page.clock.pause_at(datetime.now(UTC) + timedelta(seconds=10))
    smoke(service, "newcomer", minute=200)
    while not card(page, "newcomer").count():
        page.clock.run_for(100)
    page.touchscreen.tap(*place)
    expect(page.locator("#notice")).to_contain_text("nothing was done")
    page.clock.run_for(1_000)
    page.touchscreen.tap(*place)
    expect(page.locator("#notice")).to_contain_text("Acknowledged for newcomer")
    assert deeds(service) == [("acknowledge", "newcomer")]


def test_a_second_tap_is_no_false_alarm_and_an_undone_false_alarm_is_gone_from_every_page(page, service):
    smoke(service, "tapped")
    visit(page, f"alert/{episodes(service)[0]['alert']}")
    place, other = centre(button(page, "Acknowledge")), centre(button(page, "False alarm"))
    page.touchscreen.tap(*place)
    expect(page.locator("#standing")).to_contain_text("seen by night-shift")
    page.touchscreen.tap(*place)
    assert centre(button(page, "False alarm")) == other and deeds(service) == [("acknowledge", "tapped")]

    smoke(service, "tapped", minute=2, value="off")
    press(page, "False alarm")
    expect(page.locator("#standing")).to_have_text("False alarm")
    press(page, "Undo")
    expect(page.locator("#standing")).to_have_text("Over, seen by night-shift")
    page.locator("h1 a").click()
    expect(page.locator("section", has_text="Earlier alerts")).to_contain_text("Over, seen by night-shift")


def test_the_keyboard_finds_a_home_and_keeps_its_place_after_acknowledging(page, service):
    settle_in(service, "keys-a")
    visit(page)
    page.keyboard.type("/keys")
    smoke(service, "keys-b")
    smoke(service, "keys-b", minute=2, value="off")
    expect(page.locator("#homes h3")).to_have_text(["keys-b", "keys-a"])
    page.keyboard.type("-b")
    expect(page.locator("#homes h3")).to_have_text(["keys-b"])
    while not page.locator("li.alert button:focus").count():
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(button(page, "✓ Seen")).to_be_focused()


def test_alerts_with_one_cause_are_answered_and_undone_together_and_only_those_that_were_ticked(page, service):
    smoke(service, "wing-1", "wing-2", "wing-3")
    visit(page)
    press(card(page, "wing-1"), "All 3…")
    smoke(service, "wing-4")
    expect(page.locator("#waiting")).to_contain_text("3 more")
    page.locator("dialog").get_by_label("wing-2").uncheck()
    page.get_by_label("Note").fill("Fire drill")
    press(page, "Acknowledge these")
    expect(page.locator("#waiting")).to_contain_text("1 more")
    notes = {alert["home"]: alert["note"] for alert in episodes(service) if alert["acknowledged_at"]}
    assert notes == {"wing-1": "Fire drill", "wing-3": "Fire drill"}

    service.http.post(f"/actions/{episodes(service, home='wing-1')[0]['actions'][0]}/undo").raise_for_status()
    press(card(page, "wing-1"), "All 3…")
    press(page, "Acknowledge these")
    press(card(page, "wing-4"), "Undo…")
    page.locator("dialog").get_by_label("wing-2").uncheck()
    press(page, "Undo these")
    expect(card(page, "wing-4")).to_contain_text("not yet seen")
    expect(card(page, "wing-2")).to_contain_text("seen by night-shift")


def test_settings_keep_what_a_colleague_has_just_set_and_explain_a_bad_zone(page, service):
    settle_in(service, "shared")
    visit(page, "home/shared")
    press(page, "Settings")
    service.http.patch("/homes/shared", json={"ward": "North"}).raise_for_status()
    page.get_by_label("Name").fill("Garden flat")
    page.get_by_label("Time zone").fill("localtime")
    press(page, "Save")
    expect(page.locator("dialog .problem")).to_contain_text("Not done. Time zone: ")
    page.get_by_label("Time zone").fill("Europe/Paris")
    press(page, "Save")
    expect(page.locator("h1")).to_have_text("Garden flat")
    expect(page.locator(".heading")).to_contain_text("North")
    expect(page.locator(".heading")).to_contain_text("times in Europe/Paris")


def test_a_silence_ends_when_told_is_made_once_after_a_lost_reply_and_can_always_be_ended(page, service):
    def lose_reply(route):
        route.fetch()
        route.abort()

    settle_in(service, "guest")
    service.http.patch("/homes/guest", json={"timezone": "Asia/Tokyo"}).raise_for_status()
    date = (datetime.now(UTC) + timedelta(days=40)).date()
    visit(page, "home/guest")
    press(page, "Silence")
    page.get_by_label("The resident is away").check()
    page.get_by_label("Until, in").fill(f"{date}T18:30")
    page.route("**/silences", lose_reply, times=1)
    press(page.locator("dialog"), "Silence")
    expect(page.locator("dialog .problem")).to_contain_text("did not answer")
    press(page.locator("dialog"), "Silence")
    expect(page.locator("dialog")).to_have_count(0)
    (silence,) = service.http.get("/homes/guest").json()["silences"]
    assert (silence["kind"], silence["until"]) == ("away", f"{date}T09:30:00Z")

    for number in range(31):
        service.http.patch("/homes/guest", json={"ward": f"Ward {number}"}).raise_for_status()
    expect(page.locator(".heading")).to_contain_text("Ward 30")
    hidden = next(each for each in service.http.get("/silences/kinds").json()["kinds"] if each["kind"] == "away")
    expect(page.locator("section", has_text="End now")).to_contain_text(hidden["summary"])
    press(page, "End now")
    expect(page.locator(".heading")).not_to_contain_text("Away until")


def test_a_tab_acts_under_the_name_that_it_shows_or_is_signed_out(page, service):
    smoke(service, "named")
    other = page.context.new_page()
    for tab in (page, other):
        tab.goto("/")
        tab.get_by_label("Stay signed in").check()
    sign_in(page)
    expect(page.locator("#caller")).to_have_text("night-shift")
    sign_in(other, COLLEAGUE)
    expect(other.locator("#caller")).to_have_text("day-shift")
    expect(page.get_by_label("Token")).to_be_visible()
    expect(page.locator("#trouble")).to_contain_text("You have been signed out")
    expect(page.locator("#waiting, main")).not_to_contain_text(["named"])
    press(other, "Acknowledge")
    expect(card(other, "named")).to_contain_text("seen by day-shift")


def test_a_wrong_token_shows_nothing_and_a_reading_token_is_offered_no_command(page, service):
    smoke(service, "private")
    page.goto("/")
    sign_in(page, "not the token")
    expect(page.get_by_text("That token does not open the console")).to_be_visible()
    assert "private" not in page.content()
    sign_in(page, READER)
    expect(page.locator("#caller")).to_have_text("wall (looks only)")
    alert = f"alert/{episodes(service)[0]['alert']}"
    places = {"": "Facility", alert: "Alarm", "home/private": "Home", "sensors/private": "Sensors"}
    for place, title in (places | {"rules": "Rules", "service": "Service"}).items():
        visit(page, place)
        expect(page).to_have_title(f"(1) {title} · CLAN")
        expect(page.locator("main [aria-disabled]")).to_have_count(0)
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0
