"""The console as a facility runs it: on Kafka and Redis, behind HTTPS and a proxy's path prefix."""

import redis
from playwright.sync_api import expect

from tests.support.console import DESKTOP, OWN, TOKENS, episodes, https_proxy, press, visit, wander
from tests.support.processes import Service, wait_for


def test_teach_undo_silence_and_reset_work_at_once_and_when_the_shard_is_behind(
    device, cluster, bundle, watched, tmp_path
):
    def teach(page, home):
        (alert,) = wait_for(lambda: episodes(service, home=home, kind="novel_activity"), "the alert")
        visit(page, f"alert/{alert['alert']}")
        press(page, "Teach this activity")
        page.get_by_label("Activity").fill("Night walk")
        return "Teach", "Taught as Night walk"

    def undo(page, home):
        visit(page, f"home/{home}")
        expect(page.locator("main")).to_contain_text("Taught activities")
        return "Forget", ", undone"

    def silence(page, home):
        visit(page, f"home/{home}")
        press(page, "Silence")
        return "Silence", "Visitors until"

    def reset(page, home):
        visit(page, f"home/{home}")
        press(page, "New resident")
        return "Forget and start again", "Reset for a new resident"

    def confirm(page, name):
        press(page.locator("main" if name == "Forget" else "dialog"), name)

    steps = teach, undo, silence, reset
    with (
        Service([bundle], tmp_path, clock="event", tokens=TOKENS, **cluster) as service,
        https_proxy(service, "/care/clan") as url,
        redis.Redis.from_url(cluster["redis"]) as store,
    ):
        service.http.headers["Authorization"] = f"Bearer {OWN}"
        service.ready()
        for home in ("prompt", *(step.__name__ for step in steps)):
            wander(service, watched, home)
        desktop = device(url, ignore_https_errors=True, **DESKTOP)
        pages = [desktop.new_page() for _ in steps]
        for step in steps:
            name, outcome = step(pages[0], "prompt")
            confirm(pages[0], name)
            expect(pages[0].locator("main")).to_contain_text(outcome)
        assert service.http.get("/homes/prompt").json()["silences"] == []

        confirm(pages[1], teach(pages[1], "undo")[0])
        prepared = [(page, *step(page, step.__name__)) for page, step in zip(pages, steps, strict=True)]
        store.client_pause(60_000, all=False)
        for page, name, _ in prepared:
            confirm(page, name)
        for page, _, outcome in prepared:
            expect(page.locator("#notice")).to_contain_text("when the service has caught up")
            expect(page.locator("main")).not_to_contain_text(outcome)
        store.client_unpause()
        for page, _, outcome in prepared:
            expect(page.locator("main")).to_contain_text(outcome)
