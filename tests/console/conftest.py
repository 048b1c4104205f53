import shutil
from contextlib import ExitStack
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import need
from tests.support.console import OWN, PHONE, TOKENS
from tests.support.processes import Service

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    program = need(shutil.which("chromium"), "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="package")
def shared_service(bundle, fall_bundle, tmp_path_factory):
    with Service([bundle, fall_bundle], tmp_path_factory.mktemp("console"), clock="event", tokens=TOKENS) as running:
        running.http.headers["Authorization"] = f"Bearer {OWN}"
        yield running.ready()


@pytest.fixture
def service(shared_service):
    """With no homes."""
    for home in shared_service.http.get("/homes").json()["homes"]:
        shared_service.http.delete(f"/homes/{quote(home['home'])}").raise_for_status()
    return shared_service


@pytest.fixture
def device(browser):
    """Opens one. The test fails on a script's error, a breach of the content policy, or a request to elsewhere."""
    faults = []

    def watch(page, url):
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on(
            "console",
            lambda said: said.type == "error" and "Failed to load" not in said.text and faults.append(said.text),
        )
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))

    def opened(url, **options):
        context = stack.enter_context(browser.new_context(base_url=url, locale="en-GB", **options))
        context.on("page", lambda page: watch(page, url))
        return context

    with ExitStack() as stack:
        yield opened
    assert not faults


@pytest.fixture
def page(device, service):
    return device(service.url, **PHONE).new_page()
