import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_file_of_the_packages_and_the_command(tmp_path):
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, ROOT]
    subprocess.run(build, check=True)
    (wheel,) = tmp_path.glob("clan_novelty-*.whl")
    files = {
        path.relative_to(package.parent).as_posix()
        for package in ROOT.glob("*/clan_*")
        for path in package.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        (entry_points,) = [name for name in archive.namelist() if name.endswith("entry_points.txt")]
        assert b"clan = clan_cli.main:main" in archive.read(entry_points)
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == files
    assert any(name.endswith(".html") for name in files)
