"""Shows what is stored as its home's settings now stand."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from clan_model.alerts import in_zone
from clan_model.core import Alert, is_place, zone_named
from clan_service.storage import queries
from clan_service.storage.stores.base import Store
from clan_service.storage.views import HomeView
from clan_service.stream.context import Context


class Presenter:
    def __init__(self, context: Context, store: Store) -> None:
        self._context, self._store = context, store

    def zone(self, view: HomeView) -> ZoneInfo:
        """The home's own, or else that of its bundle."""
        if view.timezone:
            return zone_named(view.timezone)
        registry = self._context.models.registry
        own = [registry.detectors[model] for model in view.models if model in registry.detectors]
        main = max(own, key=lambda each: each.name in registry.ambient, default=None)
        return main.layout.zone if main else registry.zone_for(view.home, "heartbeat")

    def fill_in(self, view: HomeView) -> HomeView:
        name = self.zone(view).key
        view.zone = name if is_place(name) else "UTC"
        return view

    async def home(self, name: str) -> HomeView:
        return self.fill_in(await queries.find_view(self._store, name))

    async def alerts(self, alerts: Sequence[Alert]) -> list[Alert]:
        views = await queries.find_views(self._store, list({alert.home for alert in alerts}))
        homes = {view.home: (view, self.zone(view)) for view in views}
        shown = []
        for alert in alerts:
            if alert.home in homes:
                view, zone = homes[alert.home]
                alert = in_zone(replace(alert, home_name=view.name, ward=view.ward), zone)
            shown.append(alert)
        return shown

    async def alert(self, episode: str) -> Alert:
        return (await self.alerts([await queries.find_alert(self._store, episode)]))[0]
