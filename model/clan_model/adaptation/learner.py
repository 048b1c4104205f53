"""What a home is in the middle of learning. It changes with every window, so it is saved apart from the home's bank."""

from msgspec import field

from clan_model.adaptation.exemplars import Exemplar
from clan_model.adaptation.home_bank import FLOOR, Candidate, HomeBank
from clan_model.adaptation.lessons import thin
from clan_model.adaptation.marks import as_rows
from clan_model.adaptation.recent import Noted, Sketch
from clan_model.adaptation.threshold import Tally
from clan_model.core.arrays import Floats
from clan_model.core.stored import Stored
from clan_model.core.times import HOUR_MS
from clan_model.scoring.detector import Detector, Scores

_SETTLING_MS = 2 * HOUR_MS
"""A window joins the home's rows only if nothing is flagged within this time of it."""
_MOST_FOR_RECURRING = 1.25
"""What comes back counts for this many times its own score at most, or it would dull the home to emergencies."""


class Learner(Stored):
    tally: Tally = field(default_factory=Tally)
    candidate: Candidate | None = None
    """The window that is next to join the home's own rows."""
    flagged_ms: int = 0
    growing: str | None = None
    """The action that gave a lesson during the present episode. The lesson grows with the episode."""
    noted: Noted = field(default_factory=Noted)

    def start_over(self) -> None:
        """For another version of the bundle, whose scores and embeddings are its own."""
        self.tally, self.candidate, self.noted = Tally(), None, Noted()

    def learn(
        self, bank: HomeBank, detector: Detector, end_ms: int, score: float, is_taught: bool, scores: Scores, row: int
    ) -> bool:
        """Takes a window with its score in this home. Says whether the bank has changed."""
        first_time = min(score, scores.novelty.item(row))
        self.tally.add(
            min(score, _MOST_FOR_RECURRING * first_time), end_ms, detector.manifest.calibration.alerts_per_day
        )
        # What alerts only because it comes back becomes one of the home's habits in the end.
        candidate, threshold, score = self.candidate, bank.threshold.level, first_time
        if score >= threshold or is_taught:  # A lesson must leave nothing behind when it is undone.
            self.candidate, self.flagged_ms = None, end_ms
        elif candidate and end_ms - candidate.end_ms >= _SETTLING_MS:
            bank.admit(candidate, detector)
            self.candidate = None
            return True
        elif (
            score > (candidate.score if candidate else FLOOR * threshold)
            and end_ms - self.flagged_ms >= _SETTLING_MS
            and bank.adapts(detector)
        ):
            self.candidate = Candidate(end_ms, score, as_rows(scores.embedding[row]))
        return False

    def recall(self, bank: HomeBank, end_ms: int) -> bool:
        """Makes the noted rows searchable once they are old enough. Says whether the bank has changed."""
        if is_first := not bank.recent.since_ms:
            bank.recent.since_ms = end_ms
        if is_due := self.noted.is_due(end_ms):
            bank.recent.take_in(self.noted)
        return is_first or is_due

    def note(self, detector: Detector, window: Floats, embedding: Floats, end_ms: int) -> None:
        if self.noted.wants(end_ms):
            layout = detector.layout
            self.noted.add(embedding, Sketch.of(window[: len(layout.sensor_channels), len(layout.context) :], end_ms))

    def grow_lesson(self, bank: HomeBank, detector: Detector, window: Floats, scores: Scores, row: int) -> bool:
        """An episode goes on changing after it is taught, so its lesson grows until it ends or jumps."""
        lesson = next((each for each in bank.lessons if each.action == self.growing), None)
        goes_on = scores.novelty[row] > min(FLOOR * bank.threshold.level, bank.remembers_from(detector))
        if lesson and goes_on and lesson.extend(Exemplar.of(window, detector.layout), scores, row):
            thin(bank.lessons)
            return True
        self.growing = None
        return False
