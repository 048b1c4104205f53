"""A home's results over a stretch of time, in even steps. A watch has 86,400 a day, which no page could draw."""

import asyncio
from collections import Counter
from itertools import pairwise
from typing import Annotated

from msgspec import Meta, Struct

from clan_model.core import MINUTE_MS
from clan_service.storage.damage import read_or_report
from clan_service.storage.keys import key, under
from clan_service.storage.queries import find_view
from clan_service.storage.stores.base import Store, entries
from clan_service.storage.timeline_pages import read_moments

STEPS = 360
_LONGEST_HOP_MS = MINUTE_MS


class ModelSteps(Struct):
    """Both lists have 360 steps, with null where there was no result."""

    model: str
    novelty: Annotated[list[float | None], Meta(description="The highest in each step.")]
    activity: Annotated[list[str | None], Meta(description="The most common in each step.")]


class DayChart(Struct):
    models: list[ModelSteps]


async def chart_of(store: Store, home: str, from_ms: int, until_ms: int) -> DayChart:
    charts = []
    for model in (await find_view(store, home)).models:
        # A page is named for its start, so the one that holds `from_ms` lies before it.
        first = key("timeline", home, model, from_ms)
        before = await store.scan(under("timeline", home, model)[0], first, 1, backwards=True)
        above = before[0][0] if before else under("timeline", home, model)[0]
        below = key("timeline", home, model, until_ms + _LONGEST_HOP_MS)
        pages = before + [page async for page in entries(store, above, below)]
        charts.append(await asyncio.to_thread(_in_steps, model, pages, from_ms, until_ms))
    return DayChart(charts)


def _in_steps(model: str, pages: list[tuple[str, bytes]], from_ms: int, until_ms: int) -> ModelSteps:
    # A revised window comes later in its page, and so takes the place of its earlier result.
    moments = {each[0]: each for name, page in pages for each in read_or_report(read_moments, name, page) or ()}
    hop_ms = min([_LONGEST_HOP_MS, *(later - end for end, later in pairwise(sorted(moments)))])
    span_ms = until_ms - from_ms
    steps: list[list[tuple[float, str | None]]] = [[] for _ in range(STEPS)]
    for end_ms, _, _, _, novelty, ongoing in moments.values():
        first, last = (end_ms - hop_ms - from_ms) * STEPS // span_ms, (end_ms - 1 - from_ms) * STEPS // span_ms
        for step in range(max(first, 0), min(last + 1, STEPS)):
            steps[step].append((novelty, ongoing))
    return ModelSteps(
        model,
        [max((novelty for novelty, _ in step), default=None) for step in steps],
        [Counter(activity for _, activity in step).most_common(1)[0][0] if step else None for step in steps],
    )
