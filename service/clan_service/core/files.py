"""Files that several processes share, and that must outlast a crash."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def replace_durably(path: Path) -> Iterator[BinaryIO]:
    """A reader sees the old file or the new. The caller holds a lock, since a folder has one draft."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    draft = path.with_name(".draft")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
