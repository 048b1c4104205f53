"""What a watch's last seconds show: an impact of concern, and whether the wearer is still."""

from typing import NamedTuple

from clan_model.core.arrays import Floats, Ints
from clan_model.networks.impacts import ImpactDesign, concern_votes, find_impacts, is_still
from clan_model.networks.recognisers.forest import Forest


class Impact(NamedTuple):
    concern: str
    time_ms: int
    size_g: float


class Motion(NamedTuple):
    """The seconds before a window's end. Unlike the window, they may have gaps."""

    end_ms: int
    revision: int
    is_still: bool
    """In the last second."""
    impact: Impact | None


class ImpactSpotter(NamedTuple):
    design: ImpactDesign
    forest: Forest

    def motions(self, spans: Floats, end_ms: Ints, revisions: list[int]) -> list[Motion]:
        """Takes spans x 3 x steps, in g."""
        impacts: list[Impact | None] = [None] * len(spans)
        found = find_impacts(spans)
        if len(found.span):
            votes, concern = concern_votes(self.forest, found.features)
            for at, row in enumerate(found.span.tolist()):
                if votes[at] >= self.design.threshold:
                    time_ms = int(end_ms[row] - found.before_ms[at])
                    impacts[row] = Impact(self.design.concerns[concern[at]], time_ms, found.size_g.item(at))
        return list(map(Motion, end_ms.tolist(), revisions, is_still(spans).tolist(), impacts))
