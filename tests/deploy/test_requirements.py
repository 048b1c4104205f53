import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
RANGES = {each.name: each.specifier for each in map(Requirement, PROJECT["dependencies"])}


@pytest.mark.parametrize(
    ("name", "version"),
    [
        pytest.param("typer", "0.18.0", id="typer that takes no Literal option"),
        pytest.param("onnxruntime", "1.21.0", id="onnxruntime that names two fused nodes alike"),
    ],
)
def test_a_release_that_is_known_to_crash_is_not_allowed(name, version):
    assert version not in RANGES[name]


def test_every_tested_version_is_allowed():
    pins = dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines() if "==" in line)
    assert [name for name in pins.keys() & RANGES.keys() if pins[name] not in RANGES[name]] == []
