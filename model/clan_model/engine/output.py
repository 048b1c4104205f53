"""What the engine hands over."""

from dataclasses import dataclass, field

from clan_model.adaptation.exemplars import Evidence
from clan_model.core.messages import Alert, DayRow, Rejection, Result


@dataclass
class Output:
    results: list[Result] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    days: list[DayRow] = field(default_factory=list)
    """Those that have become final."""
    peaked: set[str] = field(default_factory=set)
    """Homes whose open alert has a new most novel window. That is no change of state, so it is not published."""
    evidence: list[Evidence] = field(default_factory=list)
    changed: set[str] = field(default_factory=set)
    """The homes whose state must be saved."""
    profiles: set[str] = field(default_factory=set)
    """Those whose profile must be."""
    facility_changed: bool = False
    failed: dict[str, Exception] = field(default_factory=dict)
    """Homes whose events or state raised an error. The engine has dropped them, and all else of theirs in here."""

    def drop_failed(self) -> None:
        failed = self.failed.keys()
        self.results = [result for result in self.results if result.home not in failed]
        self.alerts = [alert for alert in self.alerts if alert.home not in failed]
        self.rejections = [rejection for rejection in self.rejections if rejection.home not in failed]
        self.evidence = [evidence for evidence in self.evidence if evidence.home not in failed]
        self.days = [row for row in self.days if row.home not in failed]
        for names in (self.peaked, self.changed, self.profiles):
            names.difference_update(failed)
