"""What a carer does in the console, and an HTTPS proxy to put before it."""

import secrets
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import trustme
from playwright.sync_api import expect

from clan_model.core.times import HOUR_MS, MINUTE_MS
from tests.support.homes import WATCHED_MS, post, renamed

NURSE, COLLEAGUE, READER, OWN = (secrets.token_hex(16) for _ in range(4))
TOKENS = f"night-shift:operate:{NURSE},day-shift:operate:{COLLEAGUE},wall:read:{READER},test:ingest+operate:{OWN}"
HTML = '<img src=x onerror="alert(1)"> #1/2?&amp;'
WANDERING_MS = WATCHED_MS + 2 * HOUR_MS + 50 * MINUTE_MS
PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True}
DESKTOP = {"viewport": {"width": 1280, "height": 800}}


def sign_in(page, token=NURSE):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def visit(page, place="", token=NURSE):
    page.goto(f"./#/{place}")
    if page.evaluate("sessionStorage.length") == 0:
        sign_in(page, token)
    expect(page.locator("#pulse")).to_have_text("Live")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def press(within, name):
    """By the keyboard, since a test's clicks come faster than a person's and would be taken for double ones."""
    expect(button(within, name)).to_be_enabled()
    button(within, name).press("Enter")


def card(page, home):
    return page.locator("li.alert", has=page.get_by_text(home, exact=True)).first


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def wander(service, watched, home):
    """Sends a night up to the middle of its planted episode."""
    post(service, [row for row in renamed(watched, "flat-1", home) if row[2] < WANDERING_MS]).raise_for_status()


def settle_in(service, *homes):
    post(service, [(home, "bedroom.bed", WATCHED_MS, "on") for home in homes]).raise_for_status()


def smoke(service, *homes, minute=1, value="on"):
    time_ms = WATCHED_MS + minute * MINUTE_MS
    post(service, [(home, "kitchen.smoke", time_ms, value) for home in homes]).raise_for_status()


def episodes(service, **filters):
    return service.http.get("/alerts", params={"latest": True, **filters}).json()["alerts"]


def deeds(service):
    """What carers did in the console, oldest first."""
    actions = reversed(service.http.get("/actions").json()["actions"])
    return [(action["kind"], action["home"]) for action in actions if action["by"] != "test"]


@contextmanager
def https_proxy(service, prefix):
    """Gives the address under which it passes requests on, without `prefix`. It knows no other path."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{prefix}/"):
                self.send_error(404)
                return
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answer = client.request(self.command, self.path[len(prefix) :], headers=self.headers.items(), content=body)
            self.send_response_only(answer.status_code)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.content)

        do_GET = do_POST = do_PATCH = forward

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    with (
        httpx.Client(base_url=service.url, timeout=60, trust_env=False) as client,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
    ):
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}{prefix}/"
        finally:
            server.shutdown()
