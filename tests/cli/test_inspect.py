import re
import subprocess
import sys

import pytest

from tests.support.processes import clan

DIRTY = """time,home,sensor,value
2025-01-13 07:00,[b]a,door,ON
2025-01-13 07:00,[b]a,door,ON
2025-01-13 07:01,[b]a,door,unavailable
2025-01-13 07:02,[b]a,door,OFF
2025-01-13 07:03,[b]a,heat,21.5
soon,[b]a,door,ON
2025-01-15 07:00,c,door,ON
"""


def test_a_table_is_described_with_its_problems_and_no_torch(tmp_path):
    (tmp_path / "data.csv").write_text(DIRTY)
    command = [sys.executable, "-X", "importtime", "-m", "clan_cli", "inspect", tmp_path / "data.csv"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    for expected in (
        "[b]a 5 2025-01-13 07:00:00 2025-01-13 07:03:00 3 min none",
        "door binary 4 1 3 on, 1 off",
        "such as 'soon' (line 7)",
        "1 values are missing (unavailable)",
        "heat: never reports in 1 of 2 homes: c",
        "1 events repeat",
        "no event in any home: 2025-01-14",
        "Not enough to train on",
    ):
        assert expected in re.sub(" +", " ", done.stdout)
    assert "torch" not in done.stderr


def test_a_bundle_is_described_and_is_not_taken_for_data(bundle):
    assert "kitchen.motion" in clan("inspect", bundle).stdout
    assert "is a bundle" in clan("replay", bundle, "--to", "http://127.0.0.1:1", check=False).stderr


@pytest.mark.parametrize(
    ("name", "dirt"),
    [
        ("casas_month", ["No problems found"]),
        ("casas_adlmr", ["'openv'", "'of'", "'211' (line 452)"]),
        ("casas_adlnormal", ["at most by 49 days", "AD1-A numeric"]),
        ("aras_a", ["104,545 ambient events"]),
        ("tihm", ["ignored the columns day, half", "2 days have no event in any home"]),
        ("hapt", ["acc.x numeric 1,122,772"]),
        ("dsads", ["left out 4 pre-cut windows", "9,120 windows"]),
        ("weda_fall", ["time runs backwards", "samples come in bursts"]),
        ("extrasensory", ["watch_acc_std: never reports in 3 of 25 homes", "Labels cover 53%"]),
        ("air_quality", ["has no header or times"]),
    ],
)
def test_the_dirt_of_public_recordings_is_reported(data, name, dirt):
    shown = re.sub(" +", " ", clan("inspect", data / name).stdout)
    assert [text for text in [*dirt, "Enough to train on"] if text not in shown] == []
