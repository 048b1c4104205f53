"""A service inside the test's own process, which spares starting another."""

import asyncio
from contextlib import asynccontextmanager

import httpx

from clan_service.server import running
from tests.support.processes import wait_for


@asynccontextmanager
async def serving(bundle, settings, **parts):
    bundles = [bundle] if bundle else []
    async with running(bundles, settings, **parts) as url, httpx.AsyncClient(base_url=url, trust_env=False) as http:
        await until(lambda: httpx.get(f"{url}/readyz", trust_env=False).is_success, "readiness")
        yield http


async def until(check, what):
    return await asyncio.to_thread(wait_for, check, what)


async def answer(http, path, check):
    """The first reply that passes the check."""

    def ask():
        reply = httpx.get(http.base_url.join(path), trust_env=False)
        return reply.is_success and check(reply.json()) and [reply.json()]

    return (await until(ask, f"an answer from {path}"))[0]
