"""The keys of store format 2. Names hold no control characters, so one of those joins a key's parts.

| parts | value |
| --- | --- |
| state, shard, home | the engine's `Home`, without its profile |
| profile, home | its `Profile` |
| positions, shard, home | how far each Kafka partition of its events has been read |
| facility, shard | the census, the facility's open alerts, and the carers' rules of the shard's homes |
| aside, shard, home | the stand-in of a home that has been set aside |
| held, home, wall time, name | its deliveries since, or single events that raise errors |
| view, home | `HomeView` |
| timeline, home, model, time | the moments of 60 windows from that time, a JSON array a line; zlib once it is whole |
| day, home, date | a `DayRow` that is final |
| shard, home | the number of its shard, by which its last two days are read from its state |
| staged, shard, number | events that await the archive |
| archive, shard | the homes that are yet to be erased from the archive, and what stops it |
| alerts, home or nothing, time, id | an alert message |
| current, its state or `attention`, home or nothing, start, episode | an episode's latest message |
| episode, episode | the same |
| evidence, episode, window's end | `Evidence`; its most novel window has 0 |
| actions, home or nothing, time, id | a carer's action |
| action, id | the same |
| refusal, id | why that action was not carried out |
| owned, home, wall time, name | the keys to delete at that time, or with the home |
| expiry, shard, wall time, home, name | that `owned` key |
| news, sink, episode, message | nothing; that sink has yet to pass on the episode's change |
| notice, `open` or `done`, episode | who has been told of it, and what failed |
| link, name | why that source or sink fails, or nothing |
| erase | nothing; the store's files are yet to be cleared of what was deleted |

State, profile, positions, facility, aside, held, staged, archive and evidence carry their own version.
The rest have their shard's.
"""

_JOIN = "\x1e"
_AFTER_JOIN = "\x1f"


def key(*parts: str | int) -> str:
    """Numbers are padded, so that keys sort as they do."""
    return _JOIN.join(f"{part:014d}" if isinstance(part, int) else part for part in parts)


def parts_of(whole: str) -> list[str]:
    return whole.split(_JOIN)


def under(*parts: str | int) -> tuple[str, str]:
    """The bounds of all keys that begin with these parts."""
    return key(*parts) + _JOIN, key(*parts) + _AFTER_JOIN
