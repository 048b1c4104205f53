"""Labelled episodes as the CLAN paper's authors cut them: a step for each change of sensor state."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from clan_model.core import Floats, Ints, group_rows, pack
from clan_model.events import Layout, read_events
from clan_model.windows import AmbientCutter, EventLog
from clan_training.data.dataset import Dataset, event_logs
from clan_training.data.recording import Label, Recording

MORE_STEPS_THAN = 10


@dataclass(frozen=True)
class Episode:
    label: Label
    rows: Ints
    """Its events in the recording."""


def cut_episodes(recording: Recording) -> list[Episode]:
    """Where the data says who caused each event, an episode is one resident's run of one task.

    Otherwise the time is cut wherever anyone's activity changes, and named for the activity that ended.
    """
    events, episodes = recording.events, []
    for code, rows in group_rows(events.home.codes):
        labels = [label for label in recording.labels if label.home == events.home.names[code]]
        times = events.time_ms[rows]
        edges = sorted({edge for label in labels for edge in (label.start_ms, label.end_ms)})
        previous_edge = {after: before for before, after in pairwise(edges)}
        for label in sorted(labels, key=lambda label: (label.end_ms, label.resident)):
            start = label.start_ms if recording.residents is not None else previous_edge.pop(label.end_ms, None)
            if start is None:
                continue
            own = rows[slice(*np.searchsorted(times, [start, label.end_ms]))]
            if recording.residents is not None:
                own = own[recording.residents[own] >> label.resident & 1 == 1]
            if len(np.unique(events.time_ms[own])) > MORE_STEPS_THAN:
                episodes.append(Episode(label._replace(start_ms=start), own))
    return episodes


def episode_windows(recording: Recording, episodes: list[Episode], layout: Layout) -> Dataset:
    """Spreads each episode's steps evenly over one window, which ends at the episode's own time of day."""
    events, read, logs = recording.events, read_events(recording.events, layout), event_logs(recording, layout)
    spec, sensors = layout.window, np.arange(len(layout.sensors))

    def window(episode: Episode) -> Floats:
        rows = episode.rows[~np.isnan(read.reading[episode.rows])]
        times, step = np.unique(events.time_ms[rows], return_inverse=True)
        log, end_ms = EventLog.empty(len(sensors)), int(events.time_ms[episode.rows[-1]])
        if recording.residents is None and (whole := logs.get(episode.label.home)):
            log.reading = whole.reading[np.searchsorted(whole.key, pack(sensors, episode.label.start_ms)) - 1]
        spread = end_ms - spec.length_ms + step * spec.length_ms // max(len(times), 1)
        log.add(pack(read.sensor[rows], spread), read.reading[rows])
        return AmbientCutter([log], layout).cut(np.zeros(1, np.int64), np.array([end_ms]))

    windows = np.concatenate([window(episode) for episode in episodes])
    labels = [episode.label for episode in episodes]
    homes, home = np.unique([label.home for label in labels], return_inverse=True)
    activities, activity = np.unique([label.activity for label in labels], return_inverse=True)
    end_ms, rows = np.array([label.end_ms for label in labels]), np.arange(len(labels))
    return Dataset(layout, homes.tolist(), activities.tolist(), home, end_ms, activity, rows, windows.__getitem__)
