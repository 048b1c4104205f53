"""A page of a timeline is a JSON array a line. Once its last window is in, it is compressed."""

import zlib

import msgspec

from clan_service.storage.views import StoredMoment

PAGE_WINDOWS = 60

_ZLIB = b"\x78"
_encode_lines = msgspec.json.Encoder().encode_lines
_decode_lines = msgspec.json.Decoder(StoredMoment).decode_lines


def _lines(page: bytes) -> bytes:
    return zlib.decompress(page) if page.startswith(_ZLIB) else page


def read_moments(page: bytes) -> list[StoredMoment]:
    return _decode_lines(_lines(page))


def extended(page: bytes, fresh: list[StoredMoment], hop_ms: int) -> bytes:
    """A damaged page is begun again, since it must not stop its home."""
    is_finished = page.startswith(_ZLIB) or fresh[-1][0] // hop_ms % PAGE_WINDOWS == PAGE_WINDOWS - 1
    try:
        lines = _lines(page) + _encode_lines(fresh)
    except zlib.error:
        lines = _encode_lines(fresh)
    return zlib.compress(lines, 1) if is_finished else lines
