"""On disk, a bundle is a folder with `manifest.json` and the safetensors file that it names. It holds no pickle.

The format is more than those files. Weights fit only the windows and features that they were trained on, so the
constants in `clan_model.windows` and `clan_model.networks` are part of it too. `tests/upgrade/test_bundles.py` scores
bundles of every format and fails if an answer moves. Never write its fixtures again. Instead:

- To change a constant, make it a field of the layout or the design. Training gives it the new value, and a migration
  gives older bundles the old one.
- To add, rename or remove a stored field or weight, write a migration that does the same to older bundles.

In both cases, raise `FORMAT_VERSION`, add the step to `MIGRATIONS`, and add fixtures in the new format beside the old.
Earlier releases then refuse the new bundles by their format, and do not misread them. A module of a network can be
renamed with no new format, by a line in `_STORED_NAMES`.
"""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
import safetensors.torch
from msgspec import Meta, Struct
from msgspec.structs import replace
from safetensors import SafetensorError
from torch import Tensor

from clan_model.bundle.manifest import FORMAT_VERSION, Manifest, Sha256, weights_file
from clan_model.bundle.migrations import StoredBundle, migrate
from clan_model.core.errors import BundleError

MANIFEST = "manifest.json"

_STORED_NAMES = {"input_layer": "front", "hourly_ceiling": "habits"}
"""A weight is stored under its path in the network, with these names in place of those of the modules."""


class _Format(Struct):
    format_version: Annotated[int, Meta(ge=1)]


class _Checksum(Struct):
    weights_sha256: Sha256


def stored_name(path: str) -> str:
    return ".".join(_STORED_NAMES.get(part, part) for part in path.split("."))


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read_bundle(folder: Path) -> tuple[Manifest, dict[str, Tensor]]:
    """The manifest and the weights, in this release's format whichever they were written in."""
    try:
        stored = _read_stored(folder)
        migrate(stored)
        manifest = msgspec.convert(stored.manifest, Manifest)
    except OSError as error:
        raise BundleError(f"{folder} is not a whole bundle: {error.filename}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, SafetensorError) as error:
        raise BundleError(f"{folder / MANIFEST} is corrupt: {error}") from None
    if unknown := list(_unknown_fields(stored.manifest, manifest, "$")):
        raise BundleError(f"{folder / MANIFEST} has fields that this release does not know: {', '.join(unknown)}")
    return manifest, stored.weights


def _read_stored(folder: Path) -> StoredBundle:
    fields = msgspec.json.decode((folder / MANIFEST).read_bytes())
    written = msgspec.convert(fields, _Format).format_version
    if written > FORMAT_VERSION:
        raise BundleError(
            f"{folder} has bundle format {written}, newer than this release's {FORMAT_VERSION}; upgrade clan-novelty"
        )
    checksum = msgspec.convert(fields, _Checksum).weights_sha256
    path = folder / weights_file(checksum)
    data = path.read_bytes()
    if digest(data) != checksum:
        raise BundleError(f"{path} is truncated or corrupt: wrong checksum")
    return StoredBundle(fields, safetensors.torch.load(data))


def _unknown_fields(stored: Any, loaded: Any, path: str) -> Iterator[str]:
    """Those that no struct took, at any depth. A field that was renamed would otherwise load as its default."""
    if isinstance(stored, list):
        for at, (item, loaded_item) in enumerate(zip(stored, loaded, strict=True)):
            yield from _unknown_fields(item, loaded_item, f"{path}[{at}]")
    elif isinstance(stored, dict):
        taken = _fields_of(loaded) if isinstance(loaded, Struct) else loaded
        for name, value in stored.items():
            if name in taken:
                yield from _unknown_fields(value, taken[name], f"{path}.{name}")
            else:
                yield f"{path}.{name}"


def _fields_of(struct: Struct) -> dict[str | None, Any]:
    """By their stored names, with its tag."""
    config = struct.__struct_config__
    values = {field.encode_name: getattr(struct, field.name) for field in msgspec.structs.fields(struct)}
    return {config.tag_field: config.tag} | values


def write_bundle(folder: Path, manifest: Manifest, weights: dict[str, Tensor]) -> None:
    """Replacing the manifest is the one step that changes the bundle, so a reader sees old or new."""
    data = safetensors.torch.save(weights)
    manifest = replace(manifest, weights_sha256=digest(data))  # A migration may have changed the weights.
    folder.mkdir(parents=True, exist_ok=True)
    _write_durably(folder / manifest.weights_file, data)
    _write_durably(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    for old in folder.glob(f"weights-{'[0-9a-f]' * 16}.safetensors"):
        if old.name != manifest.weights_file:
            old.unlink()


def _write_durably(path: Path, data: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        draft = Path(scratch, path.name)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
