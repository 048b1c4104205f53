"""Asks a running service for a test alert, and follows it to each contact and link."""

import time
from typing import Any, NamedTuple

import httpx

from clan_model.core import InputError

_POLL_S = 0.3
_SLOW = "nothing was sent in time"


class Outcome(NamedTuple):
    name: str
    problem: str | None


def send_test(url: str, token: str | None, seconds: float) -> tuple[str, list[Outcome]]:
    """Gives the alert's episode, and what became of it within that time."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with httpx.Client(headers=headers, timeout=30) as client:

        def ask(method: str, path: str, **query: str) -> Any:
            try:
                response = client.request(method, url.rstrip("/") + path, params=query)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise InputError(f"cannot reach the service: {error}; start it, or give its address as --to") from None
            if response.status_code != 200:
                raise InputError(f"the service answered {response.status_code} {response.text[:300]}")
            return response.json()

        episode, deadline_s = ask("POST", "/notifications/test")["id"], time.monotonic() + seconds
        while True:
            outcomes = _outcomes(ask("GET", "/notifications", alert=episode))
            if all(outcome.problem != _SLOW for outcome in outcomes) or time.monotonic() > deadline_s:
                return episode, outcomes
            time.sleep(_POLL_S)


def _outcomes(shown: dict[str, Any]) -> list[Outcome]:
    tried = {delivery["contact"]: delivery["problem"] for delivery in shown["deliveries"]}
    outcomes = [Outcome(contact["name"], tried.get(contact["name"], _SLOW)) for contact in shown["contacts"]]
    for link in shown["links"]:
        if (name := link["name"]) != "notifications":
            outcomes.append(Outcome(name, link["problem"] or (_SLOW if name in shown["waiting"] else None)))
    return outcomes
