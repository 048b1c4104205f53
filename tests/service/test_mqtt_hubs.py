"""What zigbee2mqtt's and Home Assistant's topics mean."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clan_model.core import HOUR_MS, MINUTE_MS, to_datetime
from clan_model.events import guess
from clan_service.core.mqtt import Packet
from clan_service.core.settings import Settings
from clan_service.inputs.mqtt.reader import Reading
from clan_service.inputs.mqtt.topics import read_bases
from tests.support.homes import START_MS


class Feed:
    def __init__(self, base, **settings):
        self.base, self.now_ms = base, START_MS
        self.reading = Reading(read_bases(Settings(**settings)), "clan/events", 9)

    def add(self, path, payload, retained=False):
        data = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
        self.reading.add([Packet(f"{self.base}/{path}", data, retained, self.now_ms)])

    def events(self, after_ms=1_000):
        self.now_ms += after_ms
        messages, _ = self.reading.take(self.now_ms)
        return [event for message in messages if message.origin == "mqtt" for event in json.loads(message.data)]

    def __call__(self, *packet, **options):
        self.add(*packet, **options)
        return {event["sensor"]: event.get("value") for event in self.events() if event["sensor"] != "heartbeat"}


@pytest.fixture
def zigbee():
    return Feed("zigbee2mqtt")


@pytest.fixture
def states():
    return Feed("statestream/flat-1")


def stamp(time_ms):
    return to_datetime(time_ms).isoformat()


@pytest.mark.parametrize(
    ("device", "fields", "value", "room", "kind"),
    [
        ("Hall sensor", {"occupancy": True, "linkquality": 80}, "on", "hall", "motion"),
        ("downstairs/Front door", {"contact": False}, "on", "hall", "exit"),
        ("Fridge", {"contact": True}, "off", "kitchen", "door"),
        ("Kitchen smoke", {"smoke": True, "temperature": 1}, "on", "kitchen", "alarm"),
        ("Bathroom", {"water_leak": False}, "off", "bathroom", "alarm"),
        ("Bedroom", {"action": "emergency"}, None, "bedroom", "alarm"),
        ("Hob", {"state": "ON", "power": 0}, 0, "kitchen", "hob"),
        ("Lounge", {"state": "ON"}, "on", "living", "appliance"),
        ("Lounge", {"battery": 12}, 12, "living", "ignore"),
    ],
)
def test_a_device_gives_sensors_that_the_map_can_read(zigbee, device, fields, value, room, kind):
    ((sensor, found),) = zigbee(device, fields).items()
    assert (found, *guess(sensor)[:2]) == (value, room, kind)


def test_a_cached_state_in_a_battery_report_is_no_movement_but_each_press_is(zigbee):
    assert zigbee("hall", {"occupancy": True, "battery": 90}) == {"hall/motion": "on", "hall/battery": 90}
    assert zigbee("hall", {"occupancy": True, "battery": 89}) == {"hall/battery": 89}
    presses = [zigbee("pendant", {"action": action}) for action in ("single", "", "single")]
    assert presses == [{"pendant/button": None}, {}, {"pendant/button": None}]


def test_a_retained_state_is_no_event_unless_it_is_a_danger(zigbee):
    assert not zigbee("hall", {"occupancy": True, "action": "emergency", "sos": True}, retained=True)
    assert not zigbee("hall", {"occupancy": True})
    assert zigbee("hall", {"occupancy": False}) == {"hall/motion": "off"}
    assert zigbee("kitchen", {"smoke": True}, retained=True) == {"kitchen/smoke": "on"}


def test_the_cache_of_a_bridge_that_restarts_is_no_movement(zigbee):
    assert not zigbee("bridge/state", "offline") and not zigbee("bridge/state", {"state": "online"})
    assert not zigbee("hall", {"occupancy": True})
    assert zigbee("hall", {"occupancy": False}) == {"hall/motion": "off"}


def test_a_device_that_is_offline_is_unavailable_whatever_the_cache_says(zigbee):
    zigbee("hall", {"occupancy": False})
    assert zigbee("hall/availability", {"state": "offline"}) == {"hall/motion": "unavailable"}
    assert not zigbee("hall", {"occupancy": False}) and not zigbee("hall/availability", "online")
    assert zigbee("hall", {"occupancy": True}) == {"hall/motion": "on"}


def test_the_device_list_tells_devices_from_groups_and_gives_their_endpoints(zigbee):
    assert not zigbee("lamp/set", {"state": "ON"})
    switch = {"type": "switch", "features": [{"name": "state", "property": "state_left", "value_on": "ON"}]}
    contact = {"name": "contact", "property": "contact", "value_on": False}
    listed = [
        {"friendly_name": "Coordinator", "definition": None},
        {"friendly_name": "hall", "definition": {"exposes": [switch, contact]}},
        {"friendly_name": "spare", "disabled": True, "definition": {"exposes": [contact]}},
    ]
    zigbee("bridge/devices", listed, retained=True)
    assert zigbee("hall", {"state_left": "ON", "contact": True}) == {"hall/switch_left": "on", "hall/contact": "off"}
    assert not zigbee("all lamps", {"state": "ON"}) and not zigbee("spare", {"contact": False})


def test_messages_that_were_queued_keep_their_times(zigbee):
    seen_ms = START_MS - HOUR_MS
    zigbee.add("hall", {"occupancy": True, "last_seen": stamp(seen_ms)})
    zigbee.add("hall", {"occupancy": False, "last_seen": seen_ms})  # The bridge's own timer.
    zigbee.add("hall", {"occupancy": True, "last_seen": stamp(seen_ms - MINUTE_MS)})
    assert [event["time"] - seen_ms / 1_000 for event in zigbee.events()] == [0, 90]


def test_a_bridge_has_a_heartbeat_only_while_it_is_known_to_be_online(zigbee):
    zigbee.add("bridge/state", {"state": "online"}, retained=True)
    assert [len(zigbee.events(30_000)) for _ in range(4)] == [1, 0, 1, 0]
    zigbee.reading.lose_touch()
    assert not zigbee.events(MINUTE_MS)


def test_a_level_of_the_topic_can_name_the_home():
    feed = Feed("z", zigbee2mqtt="z/+, z/office=staff", statestream="off")
    for path in ("flat-1/hall", "office/hall"):
        feed.add(path, {"occupancy": True})
    assert [event["home"] for event in feed.events()] == ["flat-1", "staff"]


def test_a_state_waits_for_its_time_even_if_the_next_overtakes_it(states):
    for state in ("on", "off"):
        states.add("binary_sensor/hall/state", state)
    assert not states.events(100)
    for topic in ("last_updated", "last_changed"):
        for ago_ms in (9_000, 5_000):
            states.add(f"binary_sensor/hall/{topic}", stamp(START_MS - ago_ms))
    found = [
        (each["home"], each["sensor"], each["time"] - START_MS / 1_000, each["value"]) for each in states.events(0)
    ]
    assert found == [("flat-1", "binary_sensor.hall", -9, "on"), ("flat-1", "binary_sensor.hall", -5, "off")]


def test_replays_attributes_and_our_own_entities_are_no_events(states):
    assert states("binary_sensor/hall/state", "on") == {"binary_sensor.hall": "on"}
    assert not states("binary_sensor/hall/state", "on")
    assert not states("binary_sensor/bed/state", "on", retained=True)
    assert not states("binary_sensor/clan_flat_1_presence/state", "on")
    assert not states("device_tracker/phone/latitude", "51.5")
    states.add("binary_sensor/door/state", "on")
    states.add("binary_sensor/door/last_updated", stamp(START_MS))
    assert not states("binary_sensor/door/last_changed", stamp(START_MS - HOUR_MS))


def test_a_buttons_press_fires_once_and_not_again_when_it_is_restored(states):
    pressed = stamp(states.now_ms)
    assert states("event/pendant/state", pressed) == {"event.pendant": None}
    states.add("event/pendant/state", pressed)
    assert not states("event/pendant/last_changed", stamp(START_MS + HOUR_MS))


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["ON", "online", "0001-01-01T00:00+01:00"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["state", "contact", "power", "action", "last_seen", "friendly_name"]), inner)
    ),
    max_leaves=8,
)
TOPICS = st.sampled_from(
    [f"zigbee2mqtt/{path}" for path in ("", "a", "a/availability", "bridge/state", "bridge/devices")]
    + [f"statestream/a/event/b/{topic}" for topic in ("state", "last_changed")]
    + ["statestream/a", "statestream//a/b/state", "other"]
)


@given(st.lists(st.tuples(TOPICS, VALUES.map(lambda each: json.dumps(each).encode()) | st.binary(), st.booleans())))
def test_no_message_stops_those_behind_it(sent):
    reading, packets = Feed("").reading, [Packet(*each, START_MS) for each in sent]
    reading.add(packets)
    taken = [packet for at in range(2 * len(sent)) for packet in reading.take(START_MS + at * MINUTE_MS)[1]]
    assert taken == packets
