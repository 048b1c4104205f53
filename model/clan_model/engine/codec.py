"""The engine's state as bytes. Each value is the msgpack array `[version, body]`, and opens in every later release."""

from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec.msgpack import Ext

from clan_model.adaptation.exemplars import Evidence
from clan_model.alerts.rule import Rule
from clan_model.alerts.rules import RULES, RuleSet
from clan_model.core.errors import InputError
from clan_model.engine.facility import Facility
from clan_model.engine.migrations import STEPS, VERSION, Parts
from clan_model.engine.state import Home, Profile

T = TypeVar("T")

_ARRAY_TYPES = (np.dtype("<i8"), np.dtype("<f4"), np.dtype("<i2"))
"""By the code of their msgpack extension."""
_PAIR = b"\x92"
"""How a msgpack array of two begins. No value of format 1, which had no version, does."""
_NO_PROFILE = Profile()


def _encode_custom(value: object) -> object:
    if isinstance(value, RuleSet):
        return {kind: (rule.version, rule) for kind, rule in value.by_kind.items()}
    assert isinstance(value, np.ndarray)
    return Ext(_ARRAY_TYPES.index(value.dtype), value.tobytes())


def _decode_array(code: int, data: memoryview) -> object:
    return np.frombuffer(data, _ARRAY_TYPES[code]).copy()


def _decode_custom(kind: type, value: Any) -> object:
    return RuleSet(*(_load_rule(name, *saved) for name, saved in value.items())) if kind is RuleSet else value


def _load_rule(kind: str, version: int, state: dict[str, Any]) -> Rule:
    if kind not in RULES or version > RULES[kind].version:
        raise InputError(f"version {version} of the rule {kind!r} is not known to this release; upgrade it")
    for older in range(version, RULES[kind].version):
        state = RULES[kind].migrate(older, state)
    return msgspec.convert(state, RULES[kind], dec_hook=_decode_custom)


_ENCODER = msgspec.msgpack.Encoder(enc_hook=_encode_custom)
_read_versioned = msgspec.msgpack.Decoder(tuple[int, msgspec.Raw]).decode


def _dump(value: object) -> bytes:
    return _ENCODER.encode((VERSION, value))


def _open(data: bytes) -> tuple[int, bytes | msgspec.Raw]:
    return _read_versioned(data) if data.startswith(_PAIR) else (1, data)


def is_current(data: bytes) -> bool:
    return _open(data)[0] == VERSION


def _upgraded(**stored: bytes | None) -> dict[str, bytes | msgspec.Raw]:
    """The bodies of values that belong together, in the present version."""
    opened = {name: _open(data) for name, data in stored.items() if data}
    versions = {version for version, _ in opened.values()}
    if versions == {VERSION}:
        return {name: body for name, (_, body) in opened.items()}
    if max(versions) > VERSION:
        raise InputError(f"a home is stored in format {max(versions)}, newer than this release's {VERSION}")
    parts: Parts = {}
    for version in range(min(versions), VERSION + 1):
        parts |= {name: msgspec.msgpack.decode(body) for name, (own, body) in opened.items() if own == version}
        if version < VERSION:
            parts = STEPS[version](parts)
    return {name: _ENCODER.encode(body) for name, body in parts.items()}


def _load(body: bytes | msgspec.Raw, kind: type[T]) -> T:
    return msgspec.msgpack.decode(body, type=kind, ext_hook=_decode_array, dec_hook=_decode_custom)


def dump_state(home: Home) -> bytes:
    """All but the profile."""
    return _dump(msgspec.structs.replace(home, profile=_NO_PROFILE))


def dump_profile(profile: Profile) -> bytes:
    return _dump(profile)


def dump_facility(facility: Facility) -> bytes:
    return _dump(facility)


def dump_evidence(evidence: Evidence) -> bytes:
    return _dump(evidence)


def load_home(state: bytes, profile: bytes | None) -> Home:
    """A migration may move things between the two, so after one they must be saved together."""
    bodies = _upgraded(state=state, profile=profile)
    home = _load(bodies["state"], Home)
    if profile:
        home.profile = _load(bodies["profile"], Profile)
    return home


def load_profile(data: bytes) -> Profile:
    return _load(_upgraded(profile=data)["profile"], Profile)


def load_facility(data: bytes) -> Facility:
    return _load(_upgraded(facility=data)["facility"], Facility)


def load_evidence(data: bytes) -> Evidence:
    return _load(_upgraded(evidence=data)["evidence"], Evidence)
