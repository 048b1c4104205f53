"""What happens to a stored bundle when the code's idea of one moves on."""

import json
import shutil
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
import torch

from clan_model import BundleError
from clan_model.bundle import Bundle
from clan_model.bundle.manifest import FORMAT_VERSION
from clan_model.bundle.migrations import MIGRATIONS

STORED = Path(__file__).parents[1] / "fixtures/bundles/format-1/crowdsensing-multiview/bundle"


def copy_with(tmp_path, change):
    path = shutil.copytree(STORED, tmp_path / "copy") / "manifest.json"
    fields = json.loads(path.read_text())
    change(fields)
    path.write_text(json.dumps(fields))
    return path.parent


@pytest.mark.parametrize(
    "path",
    [
        ("modality",),
        ("alert_rule", "calm"),
        ("design", "width"),
        ("layout", "window", "hop_ms"),
        ("layout", "sensors", 2, "rest"),
        ("recogniser", "neighbours"),
        ("training", "validations"),
    ],
    ids=str,
)
def test_a_field_under_another_name_is_refused_and_never_loads_as_its_default(tmp_path, path):
    def rename(fields):
        *parents, name = path
        owner = reduce(getitem, parents, fields)
        owner[f"{name}_old"] = owner.pop(name)

    with pytest.raises(BundleError, match=rf"does not know: \$\S*\.{path[-1]}_old$"):
        Bundle.load(copy_with(tmp_path, rename))


def test_a_newer_bundle_is_refused_by_its_format_whatever_else_has_changed(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format_version": FORMAT_VERSION + 1}))
    with pytest.raises(BundleError, match=f"format {FORMAT_VERSION + 1}, newer"):
        Bundle.load(tmp_path)


@pytest.mark.parametrize("text", ["[]", "{}", '{"format_version": 0}', '{"format_version": 1, "weights_sha256": ".."}'])
def test_a_manifest_with_no_usable_format_or_checksum_is_called_corrupt(tmp_path, text):
    (tmp_path / "manifest.json").write_text(text)
    with pytest.raises(BundleError, match="is corrupt"):
        Bundle.load(tmp_path)


def test_two_formats_later_a_bundle_is_migrated_in_order_and_keeps_its_version_and_its_files(tmp_path, monkeypatch):
    def first(stored):
        stored.manifest["name"] += "-first"
        stored.weights["added"] = torch.ones(1)

    def second(stored):
        stored.manifest["name"] += "-second"

    old, folder = Bundle.load(STORED).manifest, shutil.copytree(STORED, tmp_path / "old")
    for module in ("format", "migrations"):
        monkeypatch.setattr(f"clan_model.bundle.{module}.FORMAT_VERSION", FORMAT_VERSION + 2)
    monkeypatch.setitem(MIGRATIONS, FORMAT_VERSION, first)
    monkeypatch.setitem(MIGRATIONS, FORMAT_VERSION + 1, second)
    Bundle.load(folder).save(tmp_path / "new")

    for bundle in (Bundle.load(folder), Bundle.load(tmp_path / "new")):
        assert (bundle.manifest.name, bundle.manifest.version) == (f"{old.name}-first-second", old.version)
        assert bundle.manifest.format_version == FORMAT_VERSION + 2 and "added" in bundle.weights
    assert all(path.read_bytes() == (STORED / path.name).read_bytes() for path in folder.iterdir())
