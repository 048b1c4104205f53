"""A home's own threshold, which follows the alert budget within bounds."""

import heapq

from clan_model.diary import Day
from clan_model.events import Modality
from clan_model.times import DAY_MS

LEARNING_DAYS = 14
STRETCH_WINDOWS = 30
"""An alert costs again for each stretch that it lasts, so each stretch's peak stands for one alert."""

BOUNDS: dict[Modality, tuple[float, float]] = {"ambient": (0.6, 3), "crowdsensing": (0.6, 3), "wearable": (1, 1.25)}
"""As multiples of the bundle's threshold. A watch's stays close, or a lively wearer's falls would pass."""


def note_peak(day: Day, peak: float, alerts_per_day: float) -> None:
    keep = heapq.heappush if len(day.peaks) < 8 + 4 * alerts_per_day else heapq.heappushpop
    keep(day.peaks, round(peak, 3))


def follow_budget(days: list[Day], alerts_per_day: float, hop_ms: int, modality: Modality) -> float:
    """The level at which the last days would have raised their budget, trusted more as alerts add up."""
    recent = days[-LEARNING_DAYS:] if alerts_per_day >= 1 else days
    affordable = round(alerts_per_day * sum(day.windows for day in recent) * hop_ms / DAY_MS)
    peaks = sorted((peak for day in recent for peak in day.peaks), reverse=True)
    if not 0 < affordable < len(peaks):
        return 1.0
    level: float = ((peaks[affordable - 1] + peaks[affordable]) / 2) ** (affordable / (affordable + 0.5))
    low, high = BOUNDS[modality]
    return round(min(max(level, low), high), 3)
