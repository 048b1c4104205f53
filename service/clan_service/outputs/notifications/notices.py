"""Who has been told of an episode, and when each is due to be told next. Times are the wall clock's."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct

from clan_model.core import HOUR_MS, MINUTE_MS, SECOND_MS, Alert, to_ms
from clan_service.outputs.notifications.contacts import Contact
from clan_service.storage.damage import read_or_report
from clan_service.storage.keys import key, parts_of, under
from clan_service.storage.stores.base import Changes, Store, entries

OLD_MS = 2 * HOUR_MS
"""An alert that is further than this from the wall clock comes from a replay, a long buffer or a wrong clock."""
_GATHERING_MS = MINUTE_MS
"""An old alert waits so long for the others of its replay."""
_INSISTING_MS = HOUR_MS
"""After this, an unanswered alert is repeated only while it goes on, and only this often."""
_LONGEST_RETRY_MS = 5 * MINUTE_MS


class Delivery(Struct, omit_defaults=True):
    """Of one episode, to one contact."""

    sent: int = 0
    sent_ms: int = 0
    is_told: bool = False
    """Since the episode last asked."""
    failing_ms: int = 0
    """When the present run of failures began."""
    failed_ms: int = 0
    problem: str | None = None

    def record(self, problem: str | None, now_ms: int) -> None:
        self.problem = problem
        if problem:
            self.failing_ms, self.failed_ms = self.failing_ms or now_ms, now_ms
        else:
            self.sent, self.sent_ms, self.is_told, self.failing_ms = self.sent + 1, now_ms, True, 0


class Notice(Struct, omit_defaults=True):
    message: str = ""
    """The id of the message that last asked for an answer. Empty once there is one."""
    asked_ms: int = 0
    is_urgent: bool = False
    is_old: bool = False
    deliveries: dict[str, Delivery] = {}
    """By the contact's name."""

    def follow(self, alert: Alert, now_ms: int) -> None:
        """Takes the episode's latest message. It asks anew if it rose to urgent, or its answer was undone."""
        is_urgent = alert.severity == "urgent"
        if alert.acknowledged_at or alert.outcome:
            self.message = ""
        elif not self.message or is_urgent > self.is_urgent or (alert.state == "open" and alert.id != self.message):
            self.message, self.asked_ms, self.is_urgent = alert.id, now_ms, is_urgent
            self.is_old = abs(now_ms - to_ms(alert.time)) > OLD_MS
            for delivery in self.deliveries.values():
                delivery.is_told, delivery.failing_ms = False, 0

    def insists(self, alert: Alert) -> bool:
        """Whether it is repeated and escalated."""
        return self.is_urgent and alert.kind != "test" and not (self.is_old and alert.end)

    def due_at(self, alert: Alert, contact: Contact) -> int | None:
        delivery = self.deliveries.get(contact.name) or Delivery()
        after_ms = 0 if alert.kind == "test" else round(contact.after_minutes * MINUTE_MS)
        if not self.message or ((after_ms or delivery.is_told) and not self.insists(alert)):
            return None
        if not delivery.is_told:
            due_ms = self.asked_ms + max(after_ms, _GATHERING_MS if self.is_old else 0)
        else:
            repeat_ms = round(contact.repeat_minutes * MINUTE_MS)
            due_ms = delivery.sent_ms + repeat_ms
            if due_ms > self.asked_ms + after_ms + _INSISTING_MS:
                if alert.end:
                    return None
                due_ms = delivery.sent_ms + max(repeat_ms, _INSISTING_MS)
        if delivery.failing_ms:
            waited_ms = delivery.failed_ms - delivery.failing_ms
            return delivery.failed_ms + min(max(SECOND_MS, waited_ms // 4), _LONGEST_RETRY_MS)
        return due_ms


_read = msgspec.json.Decoder(Notice).decode


def saving(episode: str, notice: Notice, is_open: bool) -> Changes:
    """It is open while anyone is yet to be told."""
    here, gone = ("open", "done") if is_open else ("done", "open")
    return {key("notice", here, episode): msgspec.json.encode(notice), key("notice", gone, episode): None}


def deleting(episode: str) -> Changes:
    return {key("notice", state, episode): None for state in ("open", "done")}


async def find_notices(store: Store, episodes: Iterable[str]) -> dict[str, Notice]:
    names = [key("notice", state, episode) for episode in episodes for state in ("open", "done")]
    return _readable(zip(names, await store.get(names), strict=True))


async def open_notices(store: Store) -> dict[str, Notice]:
    return _readable([entry async for entry in entries(store, *under("notice", "open"))])


def _readable(found: Iterable[tuple[str, bytes | None]]) -> dict[str, Notice]:
    return {parts_of(name)[-1]: notice for name, stored in found if (notice := read_or_report(_read, name, stored))}


async def delete_orphans(store: Store) -> None:
    """Those whose episode has expired, or has gone with its home."""
    above, below = under("notice", "done")
    while page := [name for name, _ in await store.scan(above, below, 500)]:
        above, episodes = page[-1], await store.get([key("episode", parts_of(name)[-1]) for name in page])
        await store.put({name: None for name, episode in zip(page, episodes, strict=True) if episode is None})
