"""The routes by which carers list, try, save and delete their rules."""

import asyncio
from collections import Counter
from datetime import datetime
from typing import Annotated, Literal

from fastapi import FastAPI, Request, Response
from msgspec import Meta, Struct, field
from msgspec.structs import asdict, replace

from clan_model.care import MAX_RULES, CarerRule, SavedRule, check_sensors
from clan_model.core import DAY_MS, Alert, to_datetime
from clan_model.engine import Home, load_facility, rehearse
from clan_model.scoring import Detector, ModelRegistry
from clan_service.core.clock import now_ms
from clan_service.core.errors import NotFound
from clan_service.http.action_routes import QUEUED, answer_when
from clan_service.http.gate import caller_of
from clan_service.http.openapi import Documentation
from clan_service.http.parameters import Name, read_body
from clan_service.http.replies import Problem, reply
from clan_service.inputs.decoding import FieldError, read_name
from clan_service.storage import queries
from clan_service.storage.damage import read_or_report
from clan_service.storage.keys import under
from clan_service.storage.staging import find_week
from clan_service.storage.stores.base import Store, entries
from clan_service.storage.views import HomeView
from clan_service.stream.context import Context, Stream
from clan_service.stream.records import RuleChange

MAX_HOMES_TRIED = 25
_SHOWN = 10
_PAGE = 1_000


class ListedRule(CarerRule, frozen=True, kw_only=True, omit_defaults=False):
    rule_id: str = field(name="id")
    source: Annotated[Literal["file", "carer"], Meta(description="One from `--rules` cannot be deleted here.")]
    time: datetime | None = None
    by: str | None = None


class RuleList(Struct):
    rules: list[ListedRule]


class Preview(Struct):
    homes: Annotated[int, Meta(description=f"How many had history to try it on, of {MAX_HOMES_TRIED} at most.")]
    days: Annotated[float, Meta(description="Of history, summed over those homes.")]
    fired: Annotated[int | None, Meta(description="Null where there is no history.")]
    latest: Annotated[list[Alert], Meta(description="The last few alerts that it would have opened.")]


def _as_listed(saved: SavedRule) -> ListedRule:
    return ListedRule(**asdict(saved.rule), rule_id=saved.rule.id, source="carer", time=saved.time, by=saved.by)


async def _saved(store: Store) -> tuple[dict[str, SavedRule], Counter[str]]:
    """By id, each rule that any shard has, and how many shards have it."""
    facilities = [read_or_report(load_facility, *entry) async for entry in entries(store, *under("facility"))]
    found = [each for facility in facilities if facility for each in facility.rules]
    return {each.rule.id: each for each in found}, Counter(each.rule.id for each in found)


def add_rule_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    store = stream.store
    given = {rule.id: ListedRule(**asdict(rule), rule_id=rule.id, source="file") for rule in context.rules}

    async def homes_of(rule: CarerRule) -> list[tuple[Home, Detector]]:
        """Blank copies of the first homes in which it would hold."""
        views, registry = list[HomeView](), context.models.registry
        cursor: str | None = ""
        while cursor is not None and len(views) <= MAX_HOMES_TRIED:
            page = await queries.list_homes(store, cursor, _PAGE)
            views += [view for view in page.homes if rule.home in (None, view.home) and rule.ward in (None, view.ward)]
            cursor = page.next
        homes = []
        for view in views[: MAX_HOMES_TRIED + 1]:
            own = [registry.detectors[model] for model in view.models if model in registry.detectors]
            if own:
                home = Home(view.home, await queries.find_profile(store, view.home))
                home.sensors = registry.router.sensor_map(view.home, home.profile.sensors)
                homes += [(home, max(own, key=lambda each: each.name in registry.ambient))]
        return homes

    async def read_rule(request: Request) -> tuple[CarerRule, list[tuple[Home, Detector]]]:
        rule = read_body(request, CarerRule)
        names = {name: read_name(name, text) for name in ("sensor", "home", "ward") if (text := getattr(rule, name))}
        (rule := replace(rule, **names)).check()
        homes = await homes_of(rule)
        _check_homes(rule, homes, context.models.registry)
        return rule, homes[:MAX_HOMES_TRIED]

    async def change(saved: SavedRule, is_deleted: bool) -> Response:
        record = RuleChange(now_ms(), saved, is_deleted)
        if saved.rule.home:
            await stream.command(record)
        shards = 1 if saved.rule.home else await stream.broadcast(record)

        async def is_done() -> bool:
            return (await _saved(store))[1][saved.rule.id] == (0 if is_deleted else shards)

        async def listed() -> ListedRule:
            return _as_listed(saved)

        return await answer_when(is_done, listed)

    @app.get("/rules", **docs.route({200: ("Those from `--rules`, and then carers' own, oldest first.", RuleList)}))
    async def list_rules() -> Response:
        """The rules that raise alerts of the kind `rule`."""
        saved = sorted((await _saved(store))[0].values(), key=lambda each: each.time)
        return reply(RuleList([*given.values(), *(_as_listed(each) for each in saved if each.rule.id not in given)]))

    @app.post("/rules/preview", **docs.route({200: ("How often it would have fired.", Preview)}, CarerRule))
    async def preview_rule(request: Request) -> Response:
        """Tries a rule on the last week of its homes, and saves nothing."""
        rule, homes = await read_rule(request)
        lengths_ms, alerts = [], []
        for home, detector in homes:
            if len(events := await find_week(store, context.archive, home.name)):
                lengths_ms.append(int(events.time_ms.max() - events.time_ms.min()))
                alerts += await asyncio.to_thread(rehearse, rule, home, detector, events)
        latest = sorted(alerts, key=lambda alert: alert.start, reverse=True)[:_SHOWN]
        days = round(sum(lengths_ms) / DAY_MS, 2)
        return reply(Preview(len(lengths_ms), days, len(alerts) if lengths_ms else None, latest))

    @app.post("/rules", **docs.route({200: ("The rule.", ListedRule), 202: (QUEUED, Problem)}, CarerRule))
    async def add_rule(request: Request) -> Response:
        """Saves a rule, which holds from each home's next event. The same rule again changes nothing."""
        (rule, _), (saved, _) = await read_rule(request), await _saved(store)
        if rule.id in given:
            return reply(given[rule.id])
        if rule.id not in saved and len(saved) >= MAX_RULES:
            raise FieldError("body", f"there are {MAX_RULES} rules already; delete one, or write one for a whole ward")
        return await change(saved.get(rule.id) or SavedRule(rule, to_datetime(now_ms()), caller_of(request)), False)

    @app.delete("/rules/{rule}", **docs.route({200: ("The rule that is gone.", ListedRule), 202: (QUEUED, Problem)}))
    async def delete_rule(rule: Name) -> Response:
        """Deletes a rule, and ends its open alerts."""
        if saved := (await _saved(store))[0].get(rule):
            return await change(saved, True)
        if rule in given:
            raise FieldError("rule", "comes from the service's `--rules` file; take it out there, and restart")
        raise NotFound(f"rule: none has the id {rule!r}")


def _models_of(home: Home, registry: ModelRegistry) -> list[Detector]:
    return [detector for model, detector in registry.detectors.items() if model in home.profile.banks]


def _check_homes(rule: CarerRule, homes: list[tuple[Home, Detector]], registry: ModelRegistry) -> None:
    """Refuses a rule that none of its homes has a sensor for. A sensor whose name says what it is may yet be heard."""
    if not homes:
        check_sensors([rule], registry.router.sensor_map)
        return
    known = [home.sensors[name] for home, _ in homes for name in home.sensor_names(_models_of(home, registry))]
    watched = [sensor for sensor in known if rule.watches(sensor)]
    if rule.sensor:
        rule.check_sensor(named := watched[0] if watched else homes[0][0].sensors[rule.sensor])
        if named.has_type and rule.when != "unused":
            return
    if not watched and len(homes) <= MAX_HOMES_TRIED:
        where = f"{rule.home} has no" if rule.home else "none of these homes has a"
        what = (
            f"sensor named {rule.sensor!r}" if rule.sensor else f"{'thermometer' if rule.compares else 'sensor'} there"
        )
        raise FieldError(
            "sensor" if rule.sensor else "room", f"{where} {what}; if one is fitted, add it to the sensor map"
        )
