"""How long jobs tell a front end where they are."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Progress(Protocol):
    def __call__(self, items: Sequence[T], description: str) -> Iterable[T]: ...


def quietly(items: Sequence[T], description: str) -> Iterable[T]:
    return items
