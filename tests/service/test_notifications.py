import asyncio
import json
import logging

import httpx
import pytest
from msgspec.structs import replace

from clan_model import InputError
from clan_model.core import DAY_MS, FACILITY, HOUR_MS, MINUTE_MS, Alert, to_datetime
from clan_service.core import configure_logs, now_ms
from clan_service.core.settings import Settings
from clan_service.drill import send_test
from clan_service.outputs.notifications import notices
from clan_service.outputs.notifications.contacts import Contact, audience, read_contacts
from clan_service.outputs.notifications.notices import Delivery, Notice
from clan_service.outputs.notifications.wording import MAX_LISTED, compose
from clan_service.server import running
from clan_service.storage.stores.sqlite import SqliteStore
from tests.support.homes import START_MS
from tests.support.receivers import SECRET, MailServer, Webhook
from tests.support.serving import answer, serving, until

START = to_datetime(START_MS)
SMOKE = Alert(
    id="1", alert="e", home="flat-1", model="", model_version="", kind="alarm", state="open", severity="urgent",
    start=START, time=START, summary="Smoke in flat-1.",
)  # fmt: skip
NURSE, MANAGER = Contact(name="nurse"), Contact(name="manager", after_minutes=10, repeat_minutes=30)


@pytest.fixture
def hook():
    with Webhook() as receiver:
        yield receiver


@pytest.fixture
def logs(capsys):
    """Gives the service's log so far, at its most talkative."""
    root = logging.getLogger()
    before = root.level, root.handlers[:]
    configure_logs("debug")
    yield lambda: capsys.readouterr().err
    root.level, root.handlers = before


def settings_for(folder, contacts=(), **more):
    (file := folder / "contacts.json").write_text(json.dumps(contacts))
    return Settings.read(port=0, device="cpu", state=folder / "state", contacts=file, **more)


def smoke(home, time_ms=None, value="on"):
    return {"home": home, "sensor": "kitchen_smoke", "time": (time_ms or now_ms()) / 1_000, "value": value}


def failures(shown):
    return {each["contact"]: each["problem"] for each in shown["deliveries"]}


async def test_an_alert_is_routed_outlasts_a_dead_receiver_and_a_restart_and_escalates_until_answered(
    bundle, back_end, hook, logs, tmp_path
):
    mail = MailServer()
    contacts = [
        {"name": "hung", "url": hook.url("hung")},
        {"name": "East", "url": hook.url("east"), "wards": ["East"], "repeat_minutes": 0.01},
        {"name": "West", "url": hook.url("west"), "wards": ["West"]},
        {"name": "manager", "url": hook.url("manager"), "after_minutes": 0.02},
    ]
    settings = settings_for(
        tmp_path, contacts, notify=mail.url("nurse@example.org"), console_url="https://care.example/clan/", **back_end
    )
    hook.status = 503
    async with serving(bundle, settings) as http:
        await http.patch("/homes/flat-1", json={"ward": "East", "name": "Ann <Lee>", "timezone": "Asia/Tokyo"})
        await http.post("/events", json=smoke("flat-1"))
        shown = await answer(http, "/notifications", lambda now: {"East", "E-Mail 1"} <= failures(now).keys())
        problems = failures(shown)
        assert problems["East"] == "the receiver answered 503"
        assert problems["E-Mail 1"] == "the connection or the sign-in failed"
        assert (await http.get("/readyz")).is_success
        pages = [(await http.get(path)).text for path in ("/notifications", "/readyz", "/metrics")]

    hook.status, episode = 200, shown["deliveries"][0]["alert"]
    with mail:
        async with serving(bundle, settings) as http:
            text = (await asyncio.to_thread(hook.wait, "Smoke", "east")).text
            for words in ("Urgent: Alarm, Ann <Lee>", "Room: kitchen.", "Ward: East.", "Since", "JST"):
                assert words in text
            assert text.endswith(f"https://care.example/clan/#/alert/{episode}")
            await asyncio.to_thread(mail.wait, "Smoke", "nurse@example.org")
            await asyncio.to_thread(hook.wait, "Not yet answered", "east")
            await asyncio.to_thread(hook.wait, "Smoke", "manager")

            answered = (await http.post(f"/alerts/{episode}/acknowledge")).json()
            await answer(http, f"/notifications?alert={episode}", lambda now: not now["waiting"])
            await http.patch("/homes/flat-2", json={"ward": "East"})
            await http.post("/events", json=smoke("flat-2"))
            await asyncio.to_thread(hook.wait, "flat-2", "east", 3)
            assert "flat-1" not in hook.about("flat-2", "east")[-1].text
            assert not hook.about("", "west")

            await http.post(f"/actions/{answered['actions'][-1]}/undo")
            await asyncio.to_thread(mail.wait, "flat-1", "nurse@example.org", 2)
    assert '"notification"' in (log := logs()) and SECRET not in log + "".join(pages)


async def test_a_replay_sends_one_message_and_a_deleted_home_none(bundle, hook, tmp_path, monkeypatch):
    monkeypatch.setattr(notices, "_GATHERING_MS", 1_500)
    old = [
        smoke("old", START_MS + at * HOUR_MS + late, value) for at in range(40) for late, value in ((0, 1), (9_000, 0))
    ]
    settings = settings_for(tmp_path, notify=hook.url("all"), watchdog_url=hook.url("watchdog", "http"), clock="event")
    async with serving(bundle, settings) as http:
        await http.post("/events", json=[*old[:60], smoke("gone", START_MS)])
        await http.delete("/homes/gone")
        await asyncio.to_thread(hook.wait, "more", "all")
        await http.post("/events", json=old[60:])
        await http.post("/events", json=smoke("live"))
        await asyncio.to_thread(hook.wait, "live", "all")

        _, outcomes = await asyncio.to_thread(send_test, str(http.base_url), None, 30)
        assert outcomes == [("JSON 1", None), ("watchdog", None)]
        hook.status = 404
        _, outcomes = await asyncio.to_thread(send_test, str(http.base_url), None, 30)
        assert outcomes[0] == ("JSON 1", "the receiver answered 404")
    replayed, live, test = (each.text for each in hook.about("", "all"))
    assert replayed.count("#/alert/") == MAX_LISTED and "gone" not in replayed
    assert "old" not in live and "Urgent: Test" in test
    assert len(hook.about("", "watchdog")) == 1


async def test_the_watchdog_is_not_called_while_the_stream_fails(bundle, hook, tmp_path):
    store = SqliteStore(tmp_path / "state")
    store._db.execute("CREATE TRIGGER t BEFORE INSERT ON shards BEGIN SELECT no_such_function(); END")
    await store.close()
    async with running([bundle], settings_for(tmp_path, watchdog_url=hook.url("watchdog", "http"))) as url:
        await until(lambda: 'total{part="stream"} 2' in httpx.get(f"{url}/metrics", trust_env=False).text, "two tries")
    assert not hook.received


def told(alert, contact, notice=None, asked_ms=START_MS, hours=3):
    """The minutes at which a contact is told, if nobody answers."""
    notice, minutes = notice or Notice(), []
    notice.follow(alert, asked_ms)
    while (due_ms := notice.due_at(alert, contact)) is not None and due_ms < asked_ms + hours * HOUR_MS:
        notice.deliveries.setdefault(contact.name, Delivery()).record(None, due_ms)
        minutes.append((due_ms - asked_ms) // MINUTE_MS)
    return minutes


@pytest.mark.parametrize(
    ("changes", "nurse", "manager"),
    [
        pytest.param({}, [*range(0, 61, 5), 120], [10, 40, 70, 130], id="urgent"),
        pytest.param({"end": START}, [*range(0, 61, 5)], [10, 40, 70], id="urgent and over"),
        pytest.param({"severity": "warning"}, [0], [], id="warning"),
        pytest.param({"acknowledged_at": START}, [], [], id="answered"),
        pytest.param({"kind": "test"}, [0], [0], id="test"),
        pytest.param({"time": to_datetime(START_MS - DAY_MS), "end": START}, [1], [], id="old and over"),
    ],
)
def test_only_an_unanswered_urgent_alert_is_repeated_and_escalated(changes, nurse, manager):
    assert (told(replace(SMOKE, **changes), NURSE), told(replace(SMOKE, **changes), MANAGER)) == (nurse, manager)


def test_a_message_that_comes_again_asks_nobody_again_but_a_rise_to_urgent_does():
    notice, warning = Notice(), replace(SMOKE, severity="warning")
    assert [told(warning, NURSE, notice), told(warning, NURSE, notice)] == [[0], []]
    assert told(replace(warning, id="2", state="resolved", end=START), NURSE, notice) == []
    assert told(replace(SMOKE, id="3"), NURSE, notice)[:2] == [0, 5]


def test_a_failing_delivery_is_tried_less_and_less_often_and_never_given_up():
    notice, delivery = Notice(), Delivery()
    notice.follow(warning := replace(SMOKE, severity="warning"), START_MS)
    notice.deliveries["nurse"], times = delivery, [START_MS]
    while times[-1] < START_MS + DAY_MS:
        delivery.record("down", times[-1])
        times.append(notice.due_at(warning, NURSE))
    assert (times[1] - times[0], times[-1] - times[-2]) == (1_000, 5 * MINUTE_MS)


@pytest.mark.parametrize(
    ("changes", "names"),
    [
        ({"ward": "East"}, "east daughter"),
        ({"ward": "East", "severity": "warning"}, "east"),
        ({"ward": "West", "home": "flat-2"}, "west"),
        ({"ward": "Misspelt", "home": "flat-3"}, "east west"),
        ({"home": FACILITY}, "east west daughter"),
    ],
)
def test_no_home_is_left_to_nobody_and_a_relative_hears_of_no_other(changes, names):
    contacts = [
        Contact(name="east", wards=["East"]),
        Contact(name="west", wards=["West"]),
        Contact(name="daughter", homes=["flat-1"], severity="urgent"),
    ]
    assert [contact.name for contact in audience(contacts, replace(SMOKE, **changes))] == names.split()


def test_a_message_of_several_alerts_is_named_for_the_most_pressing():
    text = compose([replace(SMOKE, severity="warning", kind="sensor_fault"), replace(SMOKE, home="flat-2")], "http://x")
    assert (text.title, text.is_urgent) == ("Urgent: Alarm, flat-2, and 1 more", True)
    assert "Warning: Sensor fault, flat-1\n" in text.body


@pytest.mark.parametrize(
    ("contacts", "notify", "words"),
    [
        ([], f"json://127.0.0.1/a nothing://{SECRET}", "CLAN_NOTIFY: URL 2"),
        ([{"name": "a", "url": SECRET}], None, "the url of 'a'"),
        ([{"name": "a", "url": f"json://127.0.0.1/{SECRET}", "ward": "East"}], None, "unknown field `ward`"),
        ([{"name": "a", "url": f"json://127.0.0.1/{SECRET}"}] * 2, None, "2 contacts are named 'a'"),
    ],
)
def test_a_bad_contact_is_refused_at_the_start_without_quoting_its_url(contacts, notify, words, logs, tmp_path):
    with pytest.raises(InputError, match=words) as refusal:
        read_contacts(settings_for(tmp_path, contacts, notify=notify))
    assert SECRET not in str(refusal.value) + logs()
