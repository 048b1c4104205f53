import json

import httpx
import msgspec
import pytest

from clan_model.core import to_datetime
from clan_service.core.settings import Settings
from clan_service.inputs.decoding import encode_events
from clan_service.storage.stores.sqlite import SqliteStore
from tests.support.files import FileSink, FolderSource
from tests.support.homes import START_MS, answers, assert_same, by_id, motion
from tests.support.processes import json_lines
from tests.support.serving import serving, until

ROWS = motion("a", START_MS, 20)


@pytest.fixture(params=["embedded", "kafka"])
def settings(request, tmp_path):
    own = request.getfixturevalue("cluster") if request.param == "kafka" else {}
    return Settings(port=0, clock="event", device="cpu", state=tmp_path / "state", **own)


async def written(folder, topic, count):
    def enough():
        file = folder / f"{topic}.jsonl"
        found = by_id(json_lines(file.read_text())) if file.exists() else {}
        return len(found) >= count and found

    return await until(enough, f"{count} messages of {topic}")


async def test_a_new_source_feeds_a_new_sink_and_a_message_that_raises_stops_nothing(
    bundle, detector, settings, tmp_path
):
    (tmp_path / "0.txt").write_text("two words")
    (tmp_path / "a.txt").write_text("\n".join(f"{to_datetime(ms).isoformat()} {name} {on}" for _, name, ms, on in ROWS))
    expected = by_id(answers(detector, ROWS).results)
    async with serving(bundle, settings, sources=[FolderSource(tmp_path)], sinks=[FileSink(tmp_path)]):
        assert_same(await written(tmp_path, "activities", len(expected)), expected)
        (rejection,) = (await written(tmp_path, "rejected", 1)).values()
    assert (rejection["cause"], rejection["source"]) == ("malformed", "0.txt")
    assert "ValueError: not enough values" in rejection["reason"]
    archived = [event for line in json_lines((tmp_path / "events.jsonl").read_text()) for event in line]
    assert archived == json.loads(encode_events(ROWS))
    assert not list(tmp_path.glob("*.txt"))


async def test_a_failing_sink_is_named_repeats_nothing_to_the_others_and_misses_nothing_across_a_restart(
    bundle, detector, settings, tmp_path
):
    missing, expected = tmp_path / "missing", by_id(answers(detector, ROWS).results)
    async with serving(bundle, settings, sinks=[FileSink(missing), FileSink(tmp_path)]) as http:
        await http.post("/events", content=encode_events(ROWS))

        def failures():
            lines = httpx.get(http.base_url.join("/metrics"), trust_env=False).text.splitlines()
            return next(float(line.split()[1]) for line in lines if 'restarts_total{part="stream"}' in line)

        await until(lambda: failures() >= 2, "a second try")
        assert "sink files: FileNotFoundError" in (await http.get("/readyz")).json()["problems"]["stream"]
    assert len((tmp_path / "events.jsonl").read_text().splitlines()) == 1
    missing.mkdir()
    async with serving(bundle, settings, sinks=[FileSink(missing)]):
        assert_same(await written(missing, "activities", len(expected)), expected)


async def test_pending_output_of_store_format_1_is_published(bundle, tmp_path):
    store = SqliteStore(tmp_path)
    await store.commit(await store.claim(0, 1), 0, {}, msgspec.msgpack.encode([["alerts", "a", b'{"id":"kept"}']]))
    await store.close()
    async with serving(bundle, Settings(port=0, state=tmp_path), sinks=[FileSink(tmp_path)]):
        assert await written(tmp_path, "alerts", 1) == {"kept": {"id": "kept"}}


async def test_a_service_with_no_sink_saves_no_output(bundle, tmp_path):
    store = SqliteStore(tmp_path)
    refuse = "CREATE TRIGGER t BEFORE UPDATE ON shards WHEN length(new.pending) BEGIN SELECT raise(FAIL, 'saved'); END"
    store._db.execute(refuse)
    await store.close()
    async with serving(bundle, Settings(port=0, state=tmp_path, clock="event")) as http:
        assert (await http.post("/events", content=encode_events(ROWS))).json()["accepted"] == len(ROWS)
