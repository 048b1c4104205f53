"""From what a home's sensors reported to what each of a layout's sensors did, for many homes at once.

Reports are mended first: an `on` whose `off` is lost runs out, and so does the state of a sensor that is unavailable.
Then a home's own sensors are joined to those of the layout that they match.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from clan_model.core.arrays import TIME_BITS, TIME_MASK, Flags, Floats, Ints, pack, preceding
from clan_model.core.times import MINUTE_MS, SECOND_MS
from clan_model.events.kit import Kit
from clan_model.events.layout import FIRED, UNAVAILABLE, Layout
from clan_model.windows.log import EventLog, joined, settle_ties

PULSE_MS = 30 * SECOND_MS
"""How long a detection lasts when its sensor gives no length. In a layout by rooms, none is shorter, so that a room
looks the same through one slow sensor as through five quick ones."""
_UNAVAILABLE_MS = 10 * MINUTE_MS
"""So long a bed stays occupied, or a tap running, once its hub has lost it. A hub restarts in less."""

_NEVER = np.iinfo(np.int64).max

Used = tuple[int, int, int, int, int, bool]
"""A window; a sensor of its home's kit; how often that started; when it first and last did; whether it is now on."""


class Signals:
    def __init__(self, logs: Sequence[EventLog], layout: Layout, kits: Sequence[Kit]) -> None:
        self._layout, self._kits = layout, kits
        self._has_own = any(kit.own for kit in kits)
        sizes = np.array([len(kit.sensors) for kit in kits] if self._has_own else [len(layout.sensors)] * len(logs))
        self._firsts = np.cumsum(sizes) - sizes
        self._log_of = np.repeat(np.arange(len(logs)), sizes)
        key, reading = joined(logs, sizes)
        self._traits = (
            np.concatenate([kit.traits for kit in kits]) if self._has_own else np.tile(layout.traits, (len(logs), 1))
        )
        self._mend(key, reading)

    def _mend(self, key: Ints, reading: Floats) -> None:
        timed = key & TIME_MASK > 0
        openings = np.flatnonzero(~timed)
        lengths, traits = np.diff(openings, append=len(key)), self._traits.T
        rest, hold_ms = traits[0].repeat(lengths), traits[1].astype(np.int64).repeat(lengths)
        binary, firing, held = ((traits[at] > 0).repeat(lengths) for at in (2, 3, 1))
        reading = reading.astype(np.float64)
        reading[openings] = np.where(np.isnan(reading[openings]), traits[0], reading[openings])
        if not self._layout.is_mapped:
            reading = settle_ties(key, reading, binary)

        fired, lost = binary & (reading == FIRED), binary & (reading == UNAVAILABLE)
        is_odd = (fired | lost).any()
        if is_odd:
            if (again := lost & preceding(lost) & timed).any():
                self._mend(key[~again], reading[~again])
                return
            reading = np.where(fired, 1 - rest, reading)
            reading = np.where(lost, np.where(timed & ~held & ~preceding(fired), preceding(reading), rest), reading)
        heard, differs, active = timed & ~lost, reading != preceding(reading), reading != rest
        started = heard & (firing | fired | (binary & active & (differs | held)))
        changed = started | (heard & differs)
        rows = np.flatnonzero(changed)
        self._uses = key[rows], started[rows], (started | ~held)[rows], reading[rows] == 1

        limit_ms = hold_ms * started
        np.minimum(limit_ms, PULSE_MS, out=limit_ms, where=~differs)
        if is_odd:
            limit_ms[fired], limit_ms[lost & active] = PULSE_MS, _UNAVAILABLE_MS
        out = np.flatnonzero((limit_ms > 0) & (key + limit_ms < np.append(key[1:], _NEVER)))
        self._key, self._reading, self._reported, self._changed = key, reading, heard & active, changed
        if len(out):
            self._key = np.insert(key, out + 1, key[out] + limit_ms[out])
            self._reading = np.insert(reading, out + 1, rest[out])
            self._reported, self._changed = (np.insert(flags, out + 1, False) for flags in (self._reported, changed))

    def of_layout(self) -> tuple[Ints, Floats]:
        """Keys and readings, with each log's sensors numbered on from the last's as if it had the layout's alone."""
        if not self._has_own:
            return self._key, self._reading
        layout, count, series = self._layout, len(self._layout.sensors), self._key >> TIME_BITS
        matches = np.concatenate([kit.matches for kit in self._kits])
        is_own = np.arange(len(matches)) - self._firsts[self._log_of] >= count
        target = np.where(matches < 0, -1, self._log_of * count + matches)
        is_shared = np.isin(target, target[is_own & (matches >= 0)]) & layout.of_kind["binary"][matches]
        moved, timed = pack(target[series], self._key & TIME_MASK), self._key & TIME_MASK > 0

        # Numbers and firings are interleaved. Switches are on for as long as any of them is.
        is_firing = layout.of_kind["firing"][matches[series]]
        joins = (matches[series] >= 0) & np.where(is_firing, self._reported, timed)
        passes = ~is_shared[series] & np.where(is_own[series], joins, True)
        shared_key, is_on = self._any_on(moved, is_shared[series], np.unique(target[is_shared]))
        rest = layout.scales[(shared_key >> TIME_BITS) % count, 2]
        key = np.concatenate([moved[passes], shared_key])
        reading = np.concatenate([self._reading[passes], np.where(is_on, 1 - rest, rest)])
        order = np.argsort(key, kind="stable")
        return key[order], reading[order]

    def _any_on(self, moved: Ints, shares: Flags, targets: Ints) -> tuple[Ints, Flags]:
        series, time_ms = self._key >> TIME_BITS, self._key & TIME_MASK
        next_ms = np.append(time_ms[1:], 0)
        length_ms = np.where(next_ms > 0, next_ms, TIME_MASK) - time_ms
        active = self._reading != self._traits[series, 0]
        if self._layout.by_rooms:
            # Hubs disagree on whether true is open or shut, so a door counts whenever it moves.
            is_door = self._traits[series, 4] > 0
            active = np.where(is_door, self._changed, active)
            length_ms = np.where(is_door, PULSE_MS, np.maximum(length_ms, PULSE_MS))
        starts = moved[shares & active]
        edges = np.concatenate([pack(targets, 0), starts, starts + length_ms[shares & active]])
        order = np.argsort(edges, kind="stable")
        is_on = np.cumsum(np.repeat([0, 1, -1], [len(targets), len(starts), len(starts)])[order]) > 0
        edges = edges[order]
        ends = edges & TIME_MASK < TIME_MASK
        return edges[ends], is_on[ends]

    def used(self, log: Ints, end_ms: Ints) -> Iterator[Used]:
        """Each window with each sensor that changed in its last hop, the latest last. The windows are in order."""
        key, started, counts, is_on = self._uses
        series, time_ms = key >> TIME_BITS, key & TIME_MASK
        when, ends = pack(self._log_of[series], time_ms), pack(log, end_ms)
        row = np.searchsorted(ends, when, "right")
        within = np.flatnonzero(np.append(ends, _NEVER)[row] - when <= self._layout.window.hop_ms)
        if not len(within):
            return iter(())
        row, series, time_ms = row[within], series[within], time_ms[within]
        firsts = np.flatnonzero(np.append(True, (row[1:] != row[:-1]) | (series[1:] != series[:-1])))
        last_ms = np.maximum.reduceat(time_ms * counts[within], firsts)
        columns = (
            row[firsts],
            series[firsts] - self._firsts[self._log_of[series[firsts]]],
            np.add.reduceat(started[within].astype(np.int64), firsts),
            time_ms[firsts],
            last_ms,
            is_on[within[np.append(firsts[1:], len(within)) - 1]],
        )
        order = np.lexsort((last_ms, columns[0]))
        return zip(*(column[order].tolist() for column in columns), strict=True)
