"""The bundles that earlier releases wrote: one for each modality, preset and recogniser."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from clan_model.bundle import Bundle

_FOLDER = Path(__file__).parents[1] / "fixtures/bundles"
STORED = sorted(str(path.parent.relative_to(_FOLDER)) for path in _FOLDER.glob("format-*/*/scores.npz"))


def stored_bundle(name):
    """With some windows for it."""
    folder = _FOLDER / name
    windows = np.load(folder / "scores.npz")["windows"]
    with tempfile.TemporaryDirectory() as scratch:
        if (archive := folder / "bundle.tar.xz").exists():
            shutil.unpack_archive(archive, folder := Path(scratch), filter="data")
        return Bundle.load(folder / "bundle"), windows
