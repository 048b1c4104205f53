"""Writes the manual's tables from the recorded results: `python -m benchmarks.page`.

In a page, whatever lies between `<!-- table: MODULE.FUNCTION -->` and `<!-- end -->` is replaced by what that
function of this package returns.
"""

from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
