"""The routes that show who has been told of alerts, and that send a test."""

from datetime import datetime
from typing import Annotated

from fastapi import FastAPI, Query, Request, Response
from msgspec import Meta, Struct

from clan_model.core import FACILITY, Action, to_datetime
from clan_service.http.action_routes import QUEUED, act
from clan_service.http.openapi import Documentation
from clan_service.http.replies import Problem, reply
from clan_service.outputs.news import NewsSink, is_waiting
from clan_service.outputs.notifications.contacts import Contact
from clan_service.outputs.notifications.notices import Delivery, find_notices, open_notices
from clan_service.outputs.notifications.notifier import Notifier
from clan_service.storage import queries
from clan_service.stream.context import Context, Stream
from clan_service.stream.leading import Link, find_links

_MAX_FAILURES = 100


class DeliveryView(Struct):
    alert: str
    contact: str
    sent: Annotated[int, Meta(description="How many times, with the repeats.")]
    sent_at: datetime | None
    failing_since: Annotated[datetime | None, Meta(description="While it is being tried again.")]
    problem: Annotated[str | None, Meta(description="Why the last try failed.")]


class Notifications(Struct):
    contacts: Annotated[list[Contact], Meta(description="With none, notifications are off.")]
    links: list[Link]
    deliveries: list[DeliveryView]
    waiting: Annotated[list[str], Meta(description="With `alert`: the links that have yet to take it up.")] = []


def _view(episode: str, contact: str, delivery: Delivery) -> DeliveryView:
    sent_at, failing_since = (to_datetime(ms) if ms else None for ms in (delivery.sent_ms, delivery.failing_ms))
    return DeliveryView(episode, contact, delivery.sent, sent_at, failing_since, delivery.problem)


def add_notification_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    store = stream.store
    contacts = [contact for sink in context.sinks if isinstance(sink, Notifier) for contact in sink.contacts]
    readers = [sink.name for sink in context.sinks if isinstance(sink, NewsSink)]
    alert_query = Query(max_length=200, description="An episode. Without it, the deliveries that are failing.")

    @app.get("/notifications", **docs.route({200: ("Who is told, and how that goes.", Notifications)}))
    async def get_notifications(alert: Annotated[str | None, alert_query] = None) -> Response:
        waiting = [name for name in readers if alert and await is_waiting(store, name, alert)]
        notices = await (find_notices(store, [alert]) if alert else open_notices(store))
        deliveries = [
            _view(episode, contact.name, delivery)
            for episode, notice in notices.items()
            for contact in contacts
            if (delivery := notice.deliveries.get(contact.name)) and (alert or delivery.failing_ms)
        ]
        links = await find_links(context, stream)
        return reply(Notifications(contacts, links, deliveries if alert else deliveries[:_MAX_FAILURES], waiting))

    @app.post(
        "/notifications/test",
        **docs.route({200: ("Its `id` names the alert's episode too.", Action), 202: (QUEUED, Problem)}),
    )
    async def post_test(request: Request) -> Response:
        """Raises an urgent alert of the kind `test`, which goes to every contact and wherever else alerts go."""
        return await act(stream, request, lambda name: queries.find_action(store, name), home=FACILITY, kind="test")
