"""Progress and remarks go to standard error, so that standard output can be piped."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")


def console(stderr: bool = False) -> Console:
    """Markup is off: names from the user's files are text."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def note(remarks: Iterable[str]) -> None:
    for remark in remarks:
        console(stderr=True).print(f"note: {remark}", style="yellow")


def show_progress(items: Sequence[T], description: str) -> Iterable[T]:
    return track(items, description.ljust(32), console=console(stderr=True))
