"""Carries out a carer's action on a shard's home or its facility, with what the store holds of its alerts."""

from msgspec.structs import replace

from clan_model.core import Action, Alert
from clan_model.engine import Facility, Home, acknowledge, configure, group_of, settle, settled_with, silence, undo
from clan_model.scoring import ModelRegistry
from clan_service.storage import queries
from clan_service.storage.stores.base import Store
from clan_service.stream.drill import drill_messages


async def carry_out(
    action: Action, subject: Home | Facility, store: Store, registry: ModelRegistry
) -> tuple[list[Alert], list[Action]]:
    """Gives the alert messages that follow, and the actions to record."""
    if action.kind == "configure" and isinstance(subject, Home):
        configure(subject, action, registry)
    elif action.kind == "silence" and isinstance(subject, Home):
        silence(subject, action)
    elif action.undoes:
        undone = await queries.find_action(store, action.undoes)
        alerts = await queries.find_alerts(store, list(undone.alerts or filter(None, [undone.alert])))
        history = await queries.find_actions(store, [name for alert in alerts for name in alert.actions])
        messages = undo(subject, undone, alerts, history, action)
        return messages, [replace(undone, undone=True), action]
    elif action.alert:
        alert = await queries.find_alert(store, action.alert)
        if action.kind == "acknowledge":
            return acknowledge(subject, alert, action), [action]
        group = (
            await queries.find_alerts(store, group_of(subject.profile, alert))
            if action.activity and isinstance(subject, Home)
            else []
        )
        alerts = [alert, *settled_with(alert, group, action)]
        exemplars = [exemplar for each in alerts for exemplar in await queries.find_exemplars(store, each.alert)]
        messages = settle(subject, alerts, exemplars, action, registry)
        return messages, [replace(action, alerts=tuple(each.alert for each in alerts))]
    elif action.kind == "test":
        return drill_messages(action, registry.zone_for(action.home, "").key), [action]
    return [], [action]
