"""What a minute's signs of life showed, in few enough bits that days of them can be kept."""

from collections.abc import Mapping, Sequence

from clan_model.events.sensor_map import SensorInfo

Signs = list[tuple[int, int]]
"""Minutes since 1970 in which there were any, in order, each with its bits."""

# Plain numbers, since the flags of an enum are slow to combine.
BEDROOM = 1
BATHROOM = 2
KITCHEN = 4
ELSEWHERE = 8
EXIT = 16
PLACES = BEDROOM | BATHROOM | KITCHEN | ELSEWHERE | EXIT

BEGINS_IN_BEDROOM = 32
ENDS_IN_BEDROOM = 64
ENDS_AT_REST = 128
"""In the living room, or on a seat."""
LONE = 256
"""One detector and nothing else, which may be a draught, a pet or the sun."""
INTO_BED = 512
OUT_OF_BED = 1_024
"""As a bed's sensor says."""

_ROOMS = {"bedroom": BEDROOM, "bathroom": BATHROOM, "kitchen": KITCHEN}


def place_of(sensor: SensorInfo, knows_exit: bool) -> int:
    """Until a home is known to have an exit, any door that may be one counts."""
    if sensor.type == "exit" or (sensor.may_be_exit and not knows_exit):
        return EXIT
    return BEDROOM if sensor.type == "bed" else _ROOMS.get(sensor.room, ELSEWHERE)


def bits_of(sensors: Sequence[SensorInfo], is_on: Mapping[str, bool], knows_exit: bool) -> int:
    """Takes the sensors that showed a person in one minute, the latest last."""
    places, bits, last = [place_of(sensor, knows_exit) for sensor in sensors], 0, sensors[-1]
    for place in places:
        bits |= place
    if places[0] == BEDROOM:
        bits |= BEGINS_IN_BEDROOM
    if places[-1] == BEDROOM:
        bits |= ENDS_IN_BEDROOM
    elif last.room == "living" or last.type == "seat":
        bits |= ENDS_AT_REST
    if len(sensors) == 1 and last.type in ("motion", "presence", "appliance"):
        bits |= LONE
    if beds := [is_on[sensor.sensor] for sensor in sensors if sensor.type == "bed"]:
        bits |= INTO_BED if any(beds) else OUT_OF_BED
    return bits
