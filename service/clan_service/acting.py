"""Carries out a carer's action on a shard's home, with what the store holds of its alerts."""

from msgspec.structs import replace

from clan_model import actions
from clan_model.catalogue import Catalogue
from clan_model.homes import Home
from clan_model.messages import Action, Alert
from clan_service import queries
from clan_service.stores.base import Store


async def carry_out(action: Action, home: Home, store: Store, catalogue: Catalogue) -> tuple[list[Alert], list[Action]]:
    """Gives the alert messages that follow, and the actions to record."""
    if action.kind == "configure":
        home.profile.ward = action.settings.get("ward", home.profile.ward)
        home.profile.timezone = action.settings.get("timezone", home.profile.timezone)
        home.open = {slot: replace(alert, ward=home.profile.ward) for slot, alert in home.open.items()}
    elif action.kind == "silence":
        actions.silence(home, action)
    elif action.undoes:
        undone = await queries.find_action(store, action.undoes)
        messages = actions.undo(home, undone.id, await queries.find_alerts(store, list(undone.alerts)), action)
        return messages, [replace(undone, undone=True), action]
    elif action.alert:
        alert = await queries.find_alert(store, action.alert)
        if action.kind == "acknowledge":
            return actions.acknowledge(home, alert, action), [action]
        alerts = await queries.find_alerts(store, actions.group_of(home, alert) if action.activity else [alert.alert])
        alerts = [each for each in alerts if each.alert == alert.alert or each.outcome != "taught"]
        exemplars = [exemplar for each in alerts for exemplar in await queries.find_exemplars(store, each.alert)]
        messages = actions.settle(home, alerts, exemplars, action, catalogue)
        return messages, [replace(action, alerts=tuple(each.alert for each in alerts))]
    return [], [action]
