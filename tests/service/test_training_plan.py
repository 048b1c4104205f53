"""When a service trains, what it leaves out, and which bundle it then uses."""

import shutil

import pytest
from msgspec.structs import replace

from clan_model import Detector, InputError
from clan_model.adaptation import HomeBank
from clan_model.adaptation.threshold import Threshold
from clan_model.bundle import Bundle
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS, to_datetime
from clan_model.engine import Profile
from clan_service.core.settings import Settings
from clan_service.inference.library import Decision, Ledger, Library, OwnBundle, TrainingRun
from clan_service.inference.reloader import Reloader
from clan_service.stream.training_plan import ChosenHome, cause_to_train, choose_homes, gather, with_new_sensors
from tests.support.wall_clock import at, use, walking


def home(days, level=1.0, **profile):
    return {"a": ChosenHome(Profile(**profile), HomeBank(False, threshold=Threshold(level), days_seen=days), 0)}


def trained_on(days, outcome="adopted"):
    decision = Decision(to_datetime(0), outcome, "the first cause", "")
    return Ledger(
        kept=[OwnBundle("1", "", ["a"])], decisions=[decision], snapshots={"a": home(days)["a"].snapshot(days)}
    )


@pytest.mark.parametrize(
    ("ledger", "now", "cause"),
    [
        (Ledger(), {}, None),
        (Ledger(), home(7), "a home has 7 days"),
        (trained_on(7), home(12), None),
        (trained_on(7), home(13), "a home has 13 days"),
        (trained_on(28), home(300), None),
        (trained_on(28, "went_back"), home(40), None),
        (trained_on(28, "refused"), home(30), None),
        (trained_on(28, "refused"), home(31), "the first cause"),
        (trained_on(28), home(29, timezone="Asia/Tokyo"), "a home's sensor map or time zone has changed"),
        (trained_on(28), home(41, level=1.5), None),
        (trained_on(28), home(42, level=1.5), "a home's routines have changed"),
    ],
)
def test_it_trains_when_there_is_more_to_learn_and_not_otherwise(ledger, now, cause):
    assert cause_to_train(ledger, now) == cause


def test_a_new_sensor_is_given_a_week_to_show_its_use():
    ledger, grown = trained_on(28), {"other_sensors": ["balcony"]}
    ledger.snapshots |= with_new_sensors(ledger, home(50, **grown))
    assert [cause_to_train(ledger, home(days, **grown)) for days in (56, 57)] == [None, "a home has a new sensor"]


async def test_silences_and_episodes_that_were_not_taught_are_left_out(clocked, tmp_path):
    service = clocked(at(0), state=tmp_path / "state", archive_days=30, clock="event")

    async def live(start_hour, end_hour, *more):
        service.send([(service.now_ms, sorted([*walking("a", at(start_hour), at(end_hour), 50 * MINUTE_MS), *more]))])
        await service.run_until(at(end_hour), tick_ms=9 * DAY_MS)

    await live(0, 24, *use("a", "bathroom.tap", at(10)), *use("a", "bathroom.tap", at(15)))
    untaught, taught = service.heard.opened("novel_activity")
    await service.act("a", "teach", alert=taught.alert, activity="Laundry")
    await service.act("a", "silence", silence="visitors", until=to_datetime(at(30)))
    await live(24, 8 * 24)
    chosen, _ = await choose_homes(service.store, "flats")
    (home,) = (await gather(service.context, service.store, chosen, "UTC")).homes
    assert [to_datetime(start_ms) for start_ms, _ in home.novel] == [untaught.start]
    assert any(at(24) - HOUR_MS < start_ms <= at(24) and end_ms == at(30) for start_ms, end_ms in home.excused)


@pytest.fixture
def library(bundle, detector, tmp_path):
    """It holds a successor of `bundle`."""
    library, given = Library(tmp_path / "models"), Bundle.load(bundle)
    with library.editing() as ledger:
        Bundle(replace(given.manifest, version="own"), given.weights).save(library.folder / "own")
        ledger.change_to([OwnBundle("own", detector.version, sorted(detector.homes))])
    return library


def serving(bundle, library, train=True):
    return Reloader([bundle], Settings.read(state=library.folder.parent, device="cpu", train=train))


def test_a_users_bundle_is_succeeded_only_if_they_ask_and_until_they_give_another(bundle, library, tmp_path):
    given = Bundle.load(bundle)
    assert serving(bundle, library, train=None).registry.detectors["flats"].version == given.manifest.version
    assert serving(bundle, library).registry.detectors["flats"].version == "own"
    Bundle(replace(given.manifest, version="newer"), given.weights).save(tmp_path / "flats")
    assert serving(tmp_path / "flats", library).registry.detectors["flats"].version == "newer"


def test_a_crash_before_the_ledger_changes_leaves_the_old_bundle_and_a_damaged_one_stops_nothing(bundle, library):
    shutil.copytree(library.folder / "own", library.folder / "renamed-and-not-recorded")
    with library.editing() as ledger:
        ledger.run = TrainingRun("candidate", "", ["flat-1"], 1)
    assert [each.parent.name for each in library.folder.glob("*/manifest.json")] == ["own"]
    (library.folder / "ledger.json").write_text("{")
    models = serving(bundle, library)
    assert models.registry.detectors["flats"].version == Detector.load(bundle).version
    assert "damaged" in models.own_problem
    with pytest.raises(InputError, match="damaged"):
        library.ask()


def test_erasing_a_home_ends_a_training_that_has_it_and_asks_for_another(library):
    with library.editing() as ledger:
        ledger.run = TrainingRun("candidate", "a home has 7 days", ["flat-1", "flat-2"], 1)
    library.erase(lambda name: name == "flat-2")
    ledger = library.read()
    assert ledger.run is None and ledger.wanted and ledger.kept[0].homes == ["flat-1", "flat-3"]
    assert [file.name for file in library.folder.glob("[!.]*")] == ["ledger.json"]
