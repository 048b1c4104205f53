"""What the engine hands over."""

from dataclasses import dataclass, field

from clan_model.adaptation.exemplars import Evidence
from clan_model.core.messages import Alert, Rejection, Result


@dataclass
class Output:
    results: list[Result] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    peaked: set[str] = field(default_factory=set)
    """Homes whose open alert has a new most novel window. That is no change of state, so it is not published."""
    evidence: list[Evidence] = field(default_factory=list)
    changed: set[str] = field(default_factory=set)
    """The homes whose state must be saved."""
    profiles: set[str] = field(default_factory=set)
    """Those whose profile must be."""
