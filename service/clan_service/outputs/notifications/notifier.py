"""Sends what is due to each contact, one message at a time, and saves how that went."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Self

import structlog

from clan_model.core import HOUR_MS, LATEST_MS, MINUTE_MS, Alert
from clan_service.core.clock import now_ms
from clan_service.core.settings import Settings
from clan_service.outputs.news import POLL_S, NewsSink
from clan_service.outputs.notifications import notices
from clan_service.outputs.notifications.contacts import Contact, audience, read_contacts
from clan_service.outputs.notifications.notices import Delivery, Notice
from clan_service.outputs.notifications.receiver import Receiver
from clan_service.outputs.notifications.wording import compose
from clan_service.storage import queries
from clan_service.storage.keys import parts_of, under
from clan_service.storage.stores.base import entries

_OLD_APART_MS = HOUR_MS
_OLD_URGENT_APART_MS = 5 * MINUTE_MS
"""The least time between two messages about old alerts; and the same, if one is urgent and goes on."""

log = structlog.get_logger(__name__)


class _Waiting(NamedTuple):
    alert: Alert
    notice: Notice
    due_ms: dict[str, int]
    """For each contact that is yet to be told, or told again."""


class _Sending(NamedTuple):
    problem: asyncio.Future[str | None]
    messages: dict[str, str]
    """By episode, the message that was asking."""


class Notifier(NewsSink):
    name = "notifications"

    def __init__(self, contacts: Sequence[tuple[Contact, Receiver]]) -> None:
        self.contacts = [contact for contact, _ in contacts]
        self._receivers = {contact.name: receiver for contact, receiver in contacts}
        self._waiting: dict[str, _Waiting] = {}
        self._sending: dict[str, _Sending] = {}
        self._old_sent_ms: dict[str, int] = {}
        self._wake_ms = 0

    @classmethod
    def from_settings(cls, settings: Settings) -> Self | None:
        return cls(contacts) if (contacts := read_contacts(settings)) else None

    async def run(self) -> None:
        store, self._waiting = self.service.store, {}
        await self._review(await notices.open_notices(store))
        swept_ms = pruned_ms = 0
        while True:
            if (news := await self.read_news()).episodes:
                await self._review(news.episodes, news.episodes)
                await store.put(news.taken)
            for name in [name for name, sending in self._sending.items() if sending.problem.done()]:
                await self._record(name)
            if now_ms() >= self._wake_ms:
                await self._send_due()
            if abs(now_ms() - swept_ms) >= MINUTE_MS:
                swept_ms = now_ms()
                await self._sweep()
            if abs(now_ms() - pruned_ms) >= HOUR_MS:
                pruned_ms = now_ms()
                await notices.delete_orphans(store)
            await asyncio.sleep(POLL_S)

    async def _sweep(self) -> None:
        """Finds the alerts that still need attention and have no notice: from before there were contacts, or lost
        with Redis's data."""
        index = entries(self.service.store, *under("current", "attention", ""))
        episodes = {parts_of(name)[-1] async for name, _ in index}
        await self._review(episodes - (await notices.find_notices(self.service.store, episodes)).keys())

    async def _review(
        self, episodes: Collection[str], changed_ms: Mapping[str, int] = {}, known: dict[str, Notice] | None = None
    ) -> None:
        """Brings these episodes' notices in line with their latest messages, and saves them."""
        store = self.service.store
        known = await notices.find_notices(store, episodes) if known is None else known
        alerts = {alert.alert: alert for alert in await queries.find_alerts(store, list(episodes))}
        changes: dict[str, bytes | None] = {}
        for episode in episodes:
            self._waiting.pop(episode, None)
            if alert := alerts.get(episode):
                notice = known.get(episode) or Notice()
                notice.follow(alert, changed_ms.get(episode) or now_ms())
                self._plan(alert, notice)
                changes |= notices.saving(episode, notice, episode in self._waiting)
            else:
                changes |= notices.deleting(episode)
        await store.put(changes)
        self._wake_ms = 0

    def _plan(self, alert: Alert, notice: Notice) -> None:
        times = {contact.name: notice.due_at(alert, contact) for contact in audience(self.contacts, alert)}
        if due_ms := {name: time for name, time in times.items() if time is not None}:
            self._waiting[alert.alert] = _Waiting(alert, notice, due_ms)
        for name, delivery in notice.deliveries.items():
            if name not in due_ms:
                delivery.failing_ms = 0

    def _due_at(self, name: str, waiting: _Waiting) -> int:
        alert, notice, due_ms = waiting
        if name not in due_ms or not notice.is_old:
            return due_ms.get(name, LATEST_MS)
        apart_ms = _OLD_URGENT_APART_MS if notice.insists(alert) else _OLD_APART_MS
        return max(due_ms[name], self._old_sent_ms.get(name, 0) + apart_ms)

    def _due(self, name: str) -> list[_Waiting]:
        """A message takes along whatever else has failed, and one about old alerts all that are yet to be told."""
        now, own = now_ms(), [each for each in self._waiting.values() if name in each.due_ms]
        if not (due := {each.alert.alert: each for each in own if self._due_at(name, each) <= now}):
            return []
        has_old = any(each.notice.is_old for each in due.values())
        for each in own:
            delivery = each.notice.deliveries.get(name) or Delivery()
            if delivery.failing_ms or (has_old and each.notice.is_old and not each.notice.insists(each.alert)):
                due[each.alert.alert] = each
        return list(due.values())

    async def _send_due(self) -> None:
        idle = [name for name in self._receivers if name not in self._sending]
        if episodes := {each.alert.alert for name in idle for each in self._due(name)}:
            await self._review(episodes)  # A home that is deleted sends no news of its ended alerts.
        for name in idle:
            if due := self._due(name):
                is_reminder = all(each.due_ms[name] > each.notice.asked_ms and _was_sent(each.notice) for each in due)
                text = compose([each.alert for each in due], self.service.console, is_reminder)
                messages = {each.alert.alert: each.notice.message for each in due}
                self._sending[name] = _Sending(self._receivers[name].send(text), messages)
        idle = [name for name in idle if name not in self._sending]
        times = (self._due_at(name, each) for each in self._waiting.values() for name in idle)
        self._wake_ms = min(times, default=LATEST_MS)
        self.problem = self._first_problem()

    def _first_problem(self) -> str | None:
        for waiting in self._waiting.values():
            for name, delivery in waiting.notice.deliveries.items():
                if delivery.failing_ms:
                    return f"{name}: {delivery.problem}"
        return None

    async def _record(self, name: str) -> None:
        outcome, messages = self._sending.pop(name)
        problem, known = outcome.result(), await notices.find_notices(self.service.store, messages)
        self.service.metrics.notifications.labels("failed" if problem else "sent").inc()
        (log.warning if problem else log.info)("notification", contact=name, alerts=len(messages), problem=problem)
        for episode, notice in known.items():
            delivery = notice.deliveries.setdefault(name, Delivery())
            delivery.record(problem, now_ms())
            delivery.is_told &= notice.message == messages[episode]  # It may have asked again meanwhile.
            if notice.is_old and not problem:
                self._old_sent_ms[name] = now_ms()
        await self._review(messages, known=known)


def _was_sent(notice: Notice) -> bool:
    return any(delivery.is_told for delivery in notice.deliveries.values())
