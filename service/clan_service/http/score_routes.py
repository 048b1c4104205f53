"""`/score`, which stores nothing."""

import asyncio
from functools import partial

import numpy as np
from fastapi import FastAPI, HTTPException, Request, Response
from msgspec import Struct
from msgspec.structs import replace

from clan_model.adaptation import HomeBank
from clan_model.core import Result
from clan_model.engine import judge
from clan_model.events import Sensor
from clan_model.scoring import Detector, Scores
from clan_model.windows import set_zone
from clan_service.core.errors import NotFound
from clan_service.http.gate import body_of, may_read_homes
from clan_service.http.openapi import Documentation
from clan_service.http.replies import reply
from clan_service.http.score_bodies import (
    Asked,
    ScoreBody,
    decode_score_body,
    homes_with_events,
    read_binary_body,
    read_score_body,
)
from clan_service.inputs.decoding import INLINE_BYTES
from clan_service.storage.queries import find_profile
from clan_service.stream.context import Context, Stream


class Results(Struct):
    results: list[Result]


def example_events(detector: Detector) -> list[dict[str, object]]:
    sensor = detector.layout.sensors[0]
    if detector.layout.is_open:
        sensor = Sensor("kitchen.motion", "binary")
    return [
        {"home": "flat-12", "sensor": sensor.name, "time": time, "value": sensor.value(reading)}
        for time, reading in (
            ("2027-01-02T07:15:01Z", float(not sensor.states)),
            ("2027-01-02T07:15:09Z", 0.0),
        )
    ]


def add_score_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    models, first = context.models, next(iter(context.models.registry.detectors.values()))

    no_bank = HomeBank(is_new=True)

    async def bank_of(home: str, detector: Detector, asked: list[Asked]) -> HomeBank:
        """Also puts the windows that were cut from this home's events in its own zone."""
        profile = await find_profile(stream.store, home)
        for each in asked:
            if each.home == home and each.sender and each.end_ms:
                each.zone = profile.zone(detector)
                set_zone(each.window, slice(None), np.array([each.end_ms]), each.zone, detector.layout)
        if bank := profile.banks.get(detector.name):
            sensors = models.registry.router.sensor_map(home, profile.sensors)
            await asyncio.to_thread(bank.adopt, detector, context.batcher.score_from_thread, sensors)
        return bank or no_bank

    def result_of(asked: Asked, bank: HomeBank, scores: Scores, row: int) -> Result:
        home, plain = asked.home or asked.sender, asked.plain_activity
        result = judge(asked.detector, asked.window[0], scores, row, bank, home, asked.end_ms, plain=plain).result
        if not asked.unknown_sensors:
            return result
        context.metrics.rejected.labels("unknown_sensor").inc(len(asked.unknown_sensors))
        return replace(result, unknown_sensors=asked.unknown_sensors)

    async def answer_one(asked: Asked) -> Result:
        bank = await bank_of(asked.home, asked.detector, [asked]) if asked.home else no_bank
        return result_of(asked, bank, *await context.batcher.join(asked.detector, asked.window))

    async def answer_many(detector: Detector, asked: list[Asked]) -> list[Result]:
        banks = {home: await bank_of(home, detector, asked) for home in {each.home for each in asked if each.home}}
        scores, first = await context.batcher.join(detector, np.concatenate([each.window for each in asked]))
        return [
            result_of(each, banks[each.home] if each.home else no_bank, scores, row)
            for row, each in enumerate(asked, first)
        ]

    examples: dict[str, object] = {
        "events": {"model": first.name, "events": example_events(first)},
        "window": {"model": first.name, "window": np.zeros(first.shape, int).tolist()},
    }

    @app.post(
        "/score",
        **docs.route({200: ("A result, or one for each of `windows`.", (Result, Results))}, ScoreBody, examples),
    )
    async def score(request: Request) -> Response:
        """Scores a window, or the window that the stream would cut from these events. Stores nothing.

        An `application/octet-stream` body is windows of little-endian float32, and gives `results`.
        """
        if not models.registry.trained:
            raise NotFound("model: there is no bundle yet; /models says how its training stands")
        data = body_of(request)
        asked: Asked | list[Asked]
        if (b"content-type", b"application/octet-stream") in request.scope["headers"]:
            asked = read_binary_body(data, request.query_params, models.registry)
        else:
            is_small = len(data) <= INLINE_BYTES
            body = decode_score_body(data) if is_small else await asyncio.to_thread(decode_score_body, data)
            maps = {home: (await find_profile(stream.store, home)).sensors for home in homes_with_events(body)}
            read = partial(read_score_body, body, models.registry, maps)
            asked = read() if is_small else await asyncio.to_thread(read)
        if not may_read_homes(request) and any(each.home for each in ([asked] if isinstance(asked, Asked) else asked)):
            raise HTTPException(403, "home: what a home has learnt needs a token with the role operate or read")
        if isinstance(asked, Asked):
            return reply(await answer_one(asked))
        if len(asked) == 1:
            return reply(Results([await answer_one(asked[0])]))
        answers = {
            detector: iter(await answer_many(detector, [each for each in asked if each.detector is detector]))
            for detector in {each.detector for each in asked}
        }
        return reply(Results([next(answers[each.detector]) for each in asked]))
