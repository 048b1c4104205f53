"""Guesses where a sensor is and what it senses, from the words in its name."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

Room = Literal["bedroom", "bathroom", "kitchen", "living", "hall", "outside", "other"]
SensorType = Literal[
    "motion", "presence", "exit", "door", "bed", "seat", "appliance", "water", "hob", "alarm", "climate", "meter",
    "ignore",
]  # fmt: skip


class Guess(NamedTuple):
    """None where the words do not say."""

    room: Room | None
    type: SensorType | None
    thing: str
    """What it watches or measures, in one spelling: `fridge`, `temperature`, `battery`. It may be empty."""


_ROOMS: dict[Room, str] = {
    "bathroom": "bathroom bath toilet wc loo lavatory restroom washroom ensuite shower cloakroom wetroom "
    "watercloset bad badezimmer badkamer badrum salledebain salledebains sdb toilette toilettes bano aseo bagno",
    "bedroom": "bedroom bedrm schlafzimmer slaapkamer sovrum chambre dormitorio habitacion letto",
    "kitchen": "kitchen kitchenette pantry kuche kueche keuken kok cuisine cocina cucina",
    "living": "living livingroom lounge sittingroom frontroom familyroom tvroom dining diningroom den study office "
    "workarea sunroom conservatory parlour wohnzimmer esszimmer woonkamer vardagsrum salon sejour sala soggiorno",
    "hall": "hall hallway corridor landing stairs stairway staircase entrance entry entryway foyer lobby passage "
    "vestibule flur diele eingang hal gang overloop couloir entree pasillo entrada ingresso corridoio",
    "outside": "outside outdoor outdoors exterior external garden yard backyard porch patio terrace balcony driveway "
    "garten balkon terrasse tuin jardin",
    "other": "garage utility laundry basement cellar attic loft shed storeroom keller",
}

# Each is `thing:spelling,spelling`, or one word for both. The first type with a word in the name wins, so that
# `hall_motion_battery` is a battery and `bed_occupancy` a bed.
_TYPES: tuple[tuple[SensorType, str], ...] = (
    (
        "ignore",
        "battery:battery,bat,batt,lowbat,batterie,batterij,bateria link:linkquality,lqi,rssi,signal,wifi,connectivity,"
        "online,ping,lastseen voltage tamper uptime firmware update sensitivity timeout identify "
        "temperature:devicetemperature sun weather",
    ),
    ("meter", "energy:energy,kwh,energie,summation meter:meter,consumption,total,zahler,verbrauch"),
    (
        "alarm",
        "smoke:smoke,fire,rauch,rauchmelder,rookmelder,fumee,humo leak:leak,leakage,flood,wassermelder,fuite "
        "gas:monoxide,coalarm,codetector,cosensor,gasdetector,gassensor "
        "call:sos,panic,pendant,emergency,callbutton,helpbutton,nursecall,pullcord,notruf fall",
    ),
    (
        "climate",
        "temperature:temperature,temp,thermometer,thermostat,temperatur,temperatuur,temperatura "
        "humidity:humidity,humid,rh,luftfeuchtigkeit,luchtvochtigheid,humidite,humedad co2:co2,dioxide "
        "brightness:illuminance,illumination,lux,luminance,brightness,lightlevel air:pm,voc,tvoc,aqi,airquality "
        "noise:noise,sound airpressure:airpressure,barometer,barometric",
    ),
    ("appliance", "light:light,lights,lamp,bulb,dimmer,licht,lampe,lumiere,luz fan:fan,extractor,hood"),
    ("hob", "hob:hob,stove,cooker,cooktop,burner,hotplate,herd,kochfeld,fornuis oven:oven,backofen"),
    ("bed", "bed:bed,mattress,bett,lit,cama"),
    ("seat", "sofa:sofa,couch,settee,canape chair:chair,armchair,recliner,seat,stuhl,sessel,stoel"),
    ("motion", ":motion,pir,movement,bewegung,bewegungsmelder,beweging,mouvement,movimiento,movimento,rorelse"),
    ("presence", ":presence,occupancy,occupied,radar,mmwave,prasenz,praesenz,anwesenheit,presencia"),
    (
        "appliance",
        "kettle:kettle,wasserkocher microwave toaster coffee tv:tv,television,telly,fernseher radio dishwasher "
        "washer:washer,washingmachine dryer heater:heater,heating,radiator,boiler compressor pump iron "
        "computer:computer,pc :plug,socket,outlet,relay,power,watts,appliance,steckdose",
    ),
    ("water", "tap:tap,faucet,sink,basin flush:flush,cistern,watercloset :water,flow,wasser"),
    (
        "door",
        "window:window,fenster,raam,fenetre,ventana fridge:fridge,refrigerator,kuhlschrank,koelkast,frigo freezer "
        "cupboard:cupboard,cabinet,closet,wardrobe,drawer,schrank medicine:medicine,medication,pillbox,pills "
        "lock:lock,deadbolt mailbox:mailbox,letterbox :door,contact,opening,reed,magnet,tur,tuer,deur,porte,puerta,"
        "porta,dorr,haustur,haustuer,wohnungstur,voordeur,achterdeur,ytterdorr",
    ),
    ("alarm", "gas :alarm"),
    ("climate", "airpressure:pressure"),
    ("appliance", ":switch"),
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FRONT = _words(
    "front main house flat apartment entrance entry exit street outer outside external exterior haustur haustuer "
    "wohnungstur eingang voordeur ytterdorr entree entrada ingresso principal"
)
_SIDE = _words("back rear side patio garden balcony terrace porch yard backyard balkon terrasse garten achterdeur")
_WATCHERS = _words(
    "doorbell bell person package vehicle visitor chime ding ring camera cam intercom "
    " klingel turklingel deurbel sonnette"
)
_CALLERS = _words("button press knock vibration face animal pet car recording snapshot stream")
"""Beside a front door's name, these watch who comes to it."""
_SWITCHES = _words("motion pir movement presence occupancy contact door window")
_APPARATUS = _words("fridge freezer oven hob stove water boiler radiator cpu")
"""A thermometer in one of these does not measure the room."""
_NO_ALARMS: dict[str, SensorType] = {
    **dict.fromkeys(_words("light lights lamp tv stick appliance"), "appliance"),
    **dict.fromkeys(_words("clock next test selftest fault problem mute volume"), "ignore"),
}
"""These make a pendant a lamp, a fire a television, and an alarm a clock."""
_FILLERS = _words("sensor binary state status detector detected room master guest")

_ROOM_OF_THING: dict[str, Room] = {
    **dict.fromkeys(("fridge", "freezer", "kettle", "microwave", "toaster", "coffee", "dishwasher"), "kitchen"),
    **dict.fromkeys(("hob", "oven"), "kitchen"),
    **dict.fromkeys(("sofa", "tv"), "living"),
    "bed": "bedroom",
    "flush": "bathroom",
    "mailbox": "outside",
}

_DOMAIN = re.compile(r"^(binary_sensor|sensor|input_boolean|event|cover|switch|media_player|climate)\.")
"""Of a Home Assistant entity."""
_DOMAIN_WORDS = {"switch.": "switch", "media_player.": "appliance", "climate.": "thermostat"}
_CODE = re.compile(r"(?:^|[\W_])(MA?|D|LL?|LS|T|BAT[PV])\d{2,3}$")
_CODE_WORDS = {
    "M": "motion", "MA": "motion", "D": "door", "L": "light", "LL": "light", "LS": "lux", "T": "temperature",
    "BATP": "battery", "BATV": "battery",
}  # fmt: skip
"""CASAS numbers its sensors after these letters."""
_WORD = re.compile(r"(?i:co2)|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LEAST_PART = 3
"""Shorter words are not looked for inside longer ones."""


def _spellings(things: str) -> dict[str, str]:
    entries = (entry.partition(":") if ":" in entry else (entry, "", entry) for entry in things.split())
    return {spelling: thing for thing, _, spellings in entries for spelling in spellings.split(",")}


_ROOM_OF = {word: room for room, words in _ROOMS.items() for word in words.split()}
_THINGS = tuple((kind, _spellings(things)) for kind, things in _TYPES)
_KNOWN = frozenset(_ROOM_OF).union(_FRONT, _SIDE, _WATCHERS, _FILLERS, *(things for _, things in _THINGS))


def _split(token: str) -> list[str]:
    """`kitchenpir` as two known words; none if it is not made of them."""
    if token in _KNOWN:
        return [token]
    for length in range(min(len(token) - _LEAST_PART, 16), _LEAST_PART - 1, -1):
        if token[:length] in _KNOWN and (rest := _split(token[length:])):
            return [token[:length], *rest]
    return []


def words_of(text: str) -> list[str]:
    """In lower case and without accents. `living room` is one word, and `frontdoor` two."""
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    words: list[str] = []
    for token in _WORD.findall(plain):
        words += (len(token) <= 32 and _split(token.lower())) or [token.lower()]
        for count in (3, 2):
            if len(words) >= count and (joined := "".join(words[-count:])) in _KNOWN:
                words[-count:] = [joined]
    return words


def _room(words: list[str]) -> Room | None:
    return next((_ROOM_OF[word] for word in words if word in _ROOM_OF), None)


def _last_switch(words: list[str]) -> int:
    """What a device measures comes last in its name: `wifi_motion` is motion, and `motion_wifi` is not."""
    return max((at for at, word in enumerate(words) if word in _SWITCHES), default=-1)


def _type(words: list[str]) -> tuple[SensorType | None, str]:
    for kind, things in _THINGS:
        looked_at = words[_last_switch(words) + 1 :] if kind in ("ignore", "meter", "climate") else words
        if found := [things[word] for word in looked_at if word in things]:
            return kind, next(filter(None, found), "")
    return None, ""


@lru_cache(maxsize=16_384)
def guess(name: str) -> Guess:
    domain = _DOMAIN.match(name)
    area, _, last = name[domain.end() if domain else 0 :].rpartition(".")
    words = words_of(last)
    if not _room(words) or not _room(words_of(area)):  # Else the first part is an area, as in `LoungeChair.Lounge`.
        words = words_of(area) + words
    if domain and domain[0] in _DOMAIN_WORDS:
        words.append(_DOMAIN_WORDS[domain[0]])
    if code := _CODE.search(name):
        words.append(_CODE_WORDS[code[1]])
    return _from_words(words)


def _from_words(words: list[str]) -> Guess:
    room, (kind, thing) = _room(words), _type(words)
    if kind == "alarm" and (others := [_NO_ALARMS[word] for word in words if word in _NO_ALARMS]):
        kind, thing = others[0], ""
    elif thing == "smoke" and words[-2:] == ["fire", "door"]:
        kind, thing = "door", ""
    way = "back" if _SIDE.intersection(words) else "front" if _FRONT.intersection(words) else ""
    if kind in ("meter", "ignore"):
        is_power = kind == "meter" and thing == "meter" and "power" in words and "total" not in words
        return Guess(room, "appliance", "") if is_power else Guess(room, kind, thing)
    if kind in (None, "motion", "presence", "door"):
        is_at_door = way and "door" in words and (kind != "door" or _CALLERS.intersection(words))
        if _WATCHERS.intersection(words) or is_at_door:
            is_inside = room not in (None, "outside") and not {"entrance", "entry"}.intersection(words)
            return Guess(room if is_inside else "outside", "motion", "")
    if kind == "climate" and _APPARATUS.intersection(words):
        return Guess(room, kind, "")
    if room and not kind and all(word in _ROOM_OF or word in _FILLERS or word.isdigit() for word in words):
        return Guess(room, "motion", "")
    if kind == "door" and way and (not thing or {"door", "window"} <= set(words)):  # Z-Wave says "window/door".
        return Guess("hall" if room in (None, "outside") else room, "exit", way)
    return Guess(room or _ROOM_OF_THING.get(thing), kind, thing)


def readable(name: str) -> str:
    """`binary_sensor.front_door` as `front door`."""
    return " ".join(re.split(r"[\s._/-]+", _DOMAIN.sub("", name))).strip() or name
