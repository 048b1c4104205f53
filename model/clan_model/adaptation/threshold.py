"""A home's own threshold, which follows the alert budget within bounds."""

import heapq

from clan_model.care.daily_stats import Day
from clan_model.core.times import DAY_MS
from clan_model.events.events import ModalityName

LEARNING_DAYS = 14
STRETCH_WINDOWS = 30
"""An alert costs again for each stretch that it lasts, so each stretch's peak stands for one alert."""

BOUNDS: dict[ModalityName, tuple[float, float]] = {"ambient": (0.6, 3), "crowdsensing": (0.6, 3), "wearable": (1, 1.25)}
"""As multiples of the bundle's threshold. A watch's stays close, or a lively wearer's falls would pass."""

_DAILY_STEP = 1.15


def note_peak(day: Day, peak: float, alerts_per_day: float) -> None:
    """A day counts for three times its budget at most, or one day in bed would dull the home for a fortnight."""
    keep = heapq.heappush if len(day.peaks) < 3 * max(alerts_per_day, 1) else heapq.heappushpop
    keep(day.peaks, round(peak, 3))


def follow_budget(
    threshold: float, days: list[Day], alerts_per_day: float, hop_ms: int, modality: ModalityName
) -> float:
    """Takes a step towards the level at which the last days would have raised their budget."""
    recent = days[-LEARNING_DAYS:] if alerts_per_day >= 1 else days
    affordable = round(alerts_per_day * sum(day.windows for day in recent) * hop_ms / DAY_MS)
    peaks = sorted((peak for day in recent for peak in day.peaks), reverse=True)
    if not 0 < affordable < len(peaks):
        return threshold
    level: float = (peaks[affordable - 1] + peaks[affordable]) / 2
    low, high = BOUNDS[modality]
    return round(min(max(level, low, threshold / _DAILY_STEP), high, threshold * _DAILY_STEP), 3)
