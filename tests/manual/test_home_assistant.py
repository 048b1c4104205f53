"""The templates of the manual's Home Assistant automation."""

import re
from pathlib import Path

import jinja2
import pytest
import yaml

from clan_model.core import to_datetime
from tests.support.homes import START_MS

PAGE = (Path(__file__).parents[2] / "docs/guides/home-assistant.md").read_text()
CHANGED = {"state": "on", "last_changed": to_datetime(START_MS - 1_000)}


@pytest.mark.parametrize(
    ("trigger", "sensor", "ago_s", "value"),
    [
        pytest.param({"entity_id": "a.b", "to_state": CHANGED}, "a.b", 1, "on", id="a change"),
        pytest.param({"entity_id": "a.b", "to_state": None}, "a.b", 0, "unavailable", id="a renaming"),
        pytest.param({"platform": "time_pattern"}, "heartbeat", 0, "unavailable", id="each minute"),
    ],
)
def test_each_trigger_gives_an_event(trigger, sensor, ago_s, value):
    (text,) = re.findall(r"```yaml\n(rest_command:.*?)```", PAGE, re.DOTALL)
    (automation,) = yaml.safe_load(text.replace("!secret ", ""))["automation clan_events"]
    known = {"trigger": trigger, "now": lambda: to_datetime(START_MS)}
    templates = automation["actions"][0]["data"].values()
    sent = [jinja2.Template(each, undefined=jinja2.StrictUndefined).render(known) for each in templates]
    assert sent == [sensor, str(START_MS / 1_000 - ago_s), value]
