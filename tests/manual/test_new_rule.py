"""Adds the architecture page's rule to a copy of the model's package, as the page says to."""

import os
import re
import shutil
from pathlib import Path

import clan_model
from clan_model.core.times import HOUR_MS, MINUTE_MS
from tests.support.homes import START_MS, motion, post
from tests.support.processes import Service

PAGE = (Path(__file__).parents[2] / "docs/architecture.md").read_text().partition("## Add a rule")[2]


def test_a_new_rule_is_one_file_and_one_line_and_its_state_survives_a_crash(bundle, tmp_path, monkeypatch):
    alerts = shutil.copytree(Path(clan_model.__file__).parent, tmp_path / "clan_model") / "alerts"
    name, line = re.search(r"As `(\S+)`, its line is `(\S+)`", PAGE).groups()
    (alerts / name).write_text(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1])
    rules = alerts / "rules.py"
    rules.write_text(rules.read_text().replace("REGISTERED = (", f"REGISTERED = ({line}"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    doors = [("a", "hall.front_door", START_MS + HOUR_MS + 10 * turn * MINUTE_MS, None) for turn in range(3)]
    with Service([bundle], tmp_path, clock="event") as service:
        post(service.ready(), doors)
        service.stop()
        service.start()
        post(service.ready(), motion("a", START_MS + 7 * HOUR_MS, 2))
        messages = service.http.get("/alerts").json()["alerts"]
    assert [each["state"] for each in messages if each["kind"] == "restless_door"] == ["resolved", "open"]
