"""What a home is in the middle of learning. It changes with every window, so it is saved apart from the home's bank."""

from msgspec import field

from clan_model.adaptation.exemplars import Exemplar
from clan_model.adaptation.home_bank import FLOOR, HomeBank
from clan_model.adaptation.lessons import thin
from clan_model.adaptation.marks import Rows, as_rows
from clan_model.adaptation.threshold import Tally
from clan_model.core.arrays import Floats
from clan_model.core.stored import Stored
from clan_model.core.times import HOUR_MS
from clan_model.scoring.detector import Detector, Scores

_SETTLING_MS = 2 * HOUR_MS
"""A window joins the home's rows only if nothing is flagged within this time of it."""


class Candidate(Stored):
    end_ms: int
    score: float
    row: Rows


class Learner(Stored):
    tally: Tally = field(default_factory=Tally)
    candidate: Candidate | None = None
    """The window that is next to join the home's own rows."""
    flagged_ms: int = 0
    growing: str | None = None
    """The action that gave a lesson during the present episode. The lesson grows with the episode."""

    def start_over(self) -> None:
        """For another version of the bundle, whose scores and embeddings are its own."""
        self.tally, self.candidate = Tally(), None

    def learn(
        self, bank: HomeBank, detector: Detector, end_ms: int, score: float, is_taught: bool, scores: Scores, row: int
    ) -> bool:
        """Takes a window with its score in this home. Says whether the bank has changed."""
        self.tally.add(score, end_ms, detector.manifest.calibration.alerts_per_day)
        candidate, threshold = self.candidate, bank.threshold.level
        if score >= threshold or is_taught:  # A lesson must leave nothing behind when it is undone.
            self.candidate, self.flagged_ms = None, end_ms
        elif candidate and end_ms - candidate.end_ms >= _SETTLING_MS:
            bank.keep(candidate.row)
            self.candidate = None
            return True
        elif (
            score > (candidate.score if candidate else FLOOR * threshold)
            and end_ms - self.flagged_ms >= _SETTLING_MS
            and bank.adapts(detector)
        ):
            self.candidate = Candidate(end_ms, score, as_rows(scores.embedding[row]))
        return False

    def grow_lesson(self, bank: HomeBank, detector: Detector, window: Floats, scores: Scores, row: int) -> bool:
        """An episode goes on changing after it is taught, so its lesson grows until it ends or jumps."""
        lesson = next((each for each in bank.lessons if each.action == self.growing), None)
        goes_on = scores.novelty[row] > FLOOR * bank.threshold.level
        if lesson and goes_on and lesson.extend(Exemplar.of(window, detector.layout), scores, row):
            thin(bank.lessons)
            return True
        self.growing = None
        return False
