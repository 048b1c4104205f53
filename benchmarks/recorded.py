"""The raw results behind the results page: one small CSV file for each benchmark, in `benchmarks/results/`."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).with_name("results")


def record(name: str, rows: Iterable[Mapping[str, object]]) -> None:
    """Replaces the file of that name."""
    pd.DataFrame(rows).round(4).to_csv(FOLDER / f"{name}.csv", index=False)


def recorded(name: str) -> pd.DataFrame:
    return pd.read_csv(FOLDER / f"{name}.csv")
