"""Runs the README's and the manual's fenced examples. `<!-- not run: REASON -->` on the line above one leaves it out.

Each page's shell blocks run in order, in a folder with the manual's `examples`. `clan serve` runs in the background,
and takes the place of `127.0.0.1:8000`. A command that needs more than that (a placeholder in capitals, a broker, or
the minutes of `evaluate` and `demo`) is not run: it has its options, or its target, checked. Python blocks run beside
`events.csv` and the bundle `home`.

A `text` block is the output of the example before it. It may leave text out with `…`, and be wrapped anywhere.
"""

import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import jinja2
import msgspec
import numpy as np
import polars as pl
import pytest
import typer.main
import yaml

from clan_cli.main import app
from clan_model.alerts.rules import RULES
from clan_model.care.carer_rules import read_rules
from clan_model.core.messages import Result
from clan_model.core.times import to_datetime
from clan_model.events import SensorTable
from clan_service.core.settings import Settings
from clan_service.inputs.decoding import decode_events
from clan_service.outputs.notifications.contacts import read_contacts
from clan_training.data.readers import ReadOptions, read_recording
from clan_training.simulation.flats import simulate
from tests.support import asyncapi
from tests.support.homes import START_MS
from tests.support.processes import Service, environment

ROOT = Path(__file__).parents[2]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text()
    for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
FENCE = re.compile(
    r"^(?P<skip><!-- not run: [^\n]+ -->\n+)?```(?P<language>\w*)\n(?P<text>.*?)^```$", re.MULTILINE | re.DOTALL
)
PLACEHOLDER = re.compile(r"(?<![\w=])(?:[A-Z]{3,}\b(?![=_])|\$CLAN_)|=[A-Z]{3,}\b")
FOLLOWED_WHOLE = ("docs/start.md", "docs/guides/train.md")


class Example(NamedTuple):
    page: str
    text: str
    output: str


def examples(language):
    return [
        Example(page, found["text"], following["text"] if following and following["language"] == "text" else "")
        for page, text in PAGES.items()
        for found, following in pairwise([*FENCE.finditer(text), None])
        if found["language"] == language and not found["skip"]
    ]


def assert_shows(example, printed):
    def squeezed(text):
        return "".join(text.split())

    rest = squeezed(printed)
    for piece in filter(None, squeezed(example.output).split("…")):
        _, found, rest = rest.partition(piece)
        assert found, f"{example.page} shows {piece}, but its example printed:\n{printed}"


def each(language):
    return pytest.mark.parametrize("example", examples(language), ids=lambda example: example.page)


def commands(example):
    """A command goes on until its quotes close and its line ends with no backslash."""
    command = ""
    for line in example.text.splitlines():
        command += line.removesuffix("\\")
        try:
            words = shlex.split(command, comments=True)
        except ValueError:
            continue
        if not line.endswith("\\"):
            yield from [(command, words)] * bool(words)
            command = ""


def runs_here(words, program):
    if program[0] == "clan":
        text = shlex.join(words)
        return program[1] not in ("demo", "evaluate") and "kafka" not in text and not PLACEHOLDER.search(text)
    return program[0] == "curl" or shlex.join(program).startswith("python docs/examples/")


def check_options(words):
    name, *rest = words[1:]
    known = typer.main.get_command(app)
    known = known if name.startswith("-") else known.commands[name]
    options = {option for parameter in known.params for option in (*parameter.opts, *parameter.secondary_opts)}
    assert {word.partition("=")[0] for word in [name, *rest] if word.startswith("--")} <= options | {"--help"}, words


@pytest.fixture(scope="module")
def samples(tmp_path_factory, bundle):
    folder, recording = tmp_path_factory.mktemp("samples"), simulate(START_MS, days=1, flats=1).recording
    events = [
        (to_datetime(time), home, sensor, str(value or "")) for home, sensor, time, value in recording.events.tolist()
    ]
    pl.DataFrame(events, ["time", "home", "sensor", "value"], orient="row").write_csv(folder / "events.csv")
    shutil.copytree(bundle, folder / "home")
    return folder


class Terminal(ExitStack):
    """Runs a page's commands in one folder, with the service that the page started."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.url = folder, None

    def run(self, text, words):
        """Gives what the command printed, or None if it is only checked."""
        plain = [word for word in words if not re.match(r"[A-Z_]+=", word)] or ["export"]
        if plain[0] == "clan":
            check_options(plain)
        if plain[0] == "make":
            subprocess.run(["make", "--dry-run", *plain[1:]], cwd=ROOT, check=True, capture_output=True)
        elif plain[:2] == ["python", "-m"]:
            assert importlib.util.find_spec(plain[2]), text
        elif runs_here(words, plain):
            return self._serve(plain[2:]) if plain[:2] == ["clan", "serve"] else self._shell(text.partition(" #")[0])
        return None

    def _serve(self, words):
        self.url = self.enter_context(Service(words, self.folder)).ready().url
        return ""

    def _shell(self, text):
        command = text.replace("http://127.0.0.1:8000", self.url or "http://no-service-was-started")
        assert set(re.findall(r"https?://[\w.:-]+", command)) <= {self.url}, text
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = environment() | {"PATH": path, "no_proxy": "*"}
        done = subprocess.run(["bash", "-ec", command], cwd=self.folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, (text, done.stdout, done.stderr)
        return done.stdout


@pytest.mark.parametrize("page", sorted({example.page for example in examples("sh")}))
def test_a_pages_commands_run_and_print_what_it_shows(page, tmp_path):
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    with Terminal(tmp_path) as terminal:
        for example in [example for example in examples("sh") if example.page == page]:
            printed = [terminal.run(text, words) for text, words in commands(example)]
            assert None not in printed or page not in FOLLOWED_WHOLE, example.text
            if None not in printed:
                assert_shows(example, "".join(printed))


def settings_in(text):
    return {name.lower() for name in re.findall(r"`CLAN_(\w+)", text)}


def test_every_setting_is_in_the_reference():
    assert settings_in(PAGES["docs/reference/settings.md"]) == {*Settings.model_fields, "bundles"}


def test_every_kind_of_alert_is_in_the_reference():
    assert set(RULES) <= set(re.findall(r"^\| `(\w+)` \|", PAGES["docs/reference/rules.md"], re.MULTILINE))


@pytest.mark.parametrize("page", PAGES)
def test_commands_settings_and_files_in_the_text_exist(page):
    prose = FENCE.sub("", PAGES[page])
    for command in re.findall(r"`(clan [a-z][^`]*)`", prose):
        check_options(command.split())
    assert settings_in(prose) <= {*Settings.model_fields, "bundles", "token", "data", "test_kafka"}
    for path in re.findall(r"`(clan_\w+/[\w/.]*)`", prose):
        assert any(ROOT.glob(f"*/{path}")), path


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.+)", path.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_the_readme_links_to_every_page():
    assert [page for page in PAGES if f"({page})" not in PAGES["README.md"]] == ["README.md"]


@each("csv")
def test_a_table_is_read_with_no_row_left_out(example, samples, tmp_path):
    if example.page == "docs/guides/sensors.md":
        assert len(SensorTable.parse(example.text).rows) == example.text.count("\n") - 1
        return
    (table := tmp_path / "table.csv").write_text(example.text)
    is_labels = example.text.startswith("start,")
    recording = read_recording(
        [samples / "events.csv" if is_labels else table], ReadOptions(labels=table if is_labels else None)
    )
    assert len(recording.labels if is_labels else recording.events)
    assert not [note for note in recording.notes if "left out" in note]


@each("json")
def test_json_is_read_as_what_its_page_says(example, tmp_path):
    message = json.loads(example.text)
    if example.page == "docs/guides/carers-rules.md":
        assert len(read_rules(message)) == len(message)
    elif example.page == "docs/guides/notifications.md":
        (contacts := tmp_path / "contacts.json").write_text(example.text)
        assert len(read_contacts(Settings(contacts=contacts))) == len(message)
    elif "sensor" in message:
        events, rejections = decode_events(example.text.encode(), lambda *_: ZoneInfo("UTC"), START_MS, example.page)
        assert (len(events), rejections) == (1, [])
    else:
        assert message.keys() <= set(msgspec.convert(message, Result).__struct_fields__)


@each("python")
def test_python_runs_and_prints_what_is_shown(example, samples, detector, monkeypatch, capsys):
    monkeypatch.chdir(samples)
    exec(example.text, {"windows": np.zeros((2, *detector.shape), np.float32)})
    assert_shows(example, capsys.readouterr().out)


@each("yaml")
def test_yaml_and_its_templates_parse(example):
    assert isinstance(yaml.safe_load(example.text.replace("!secret ", "")), dict)
    jinja2.Environment().parse(example.text if example.page == "docs/guides/home-assistant.md" else "")


def test_home_assistants_rest_command_sends_an_event():
    (text,) = [example.text for example in examples("yaml") if "rest_command:" in example.text]
    template = yaml.safe_load(text.replace("!secret ", ""))["rest_command"]["clan_event"]["payload"]
    body = jinja2.Template(template).render(sensor="binary_sensor.hall", time=START_MS / 1_000, value='"on"')
    expected = [("flat-12", "binary_sensor.hall", START_MS, '"on"')]
    assert decode_events(body.encode(), lambda *_: ZoneInfo("UTC"), START_MS, "body") == (expected, [])


def test_the_asyncapi_document_agrees_with_the_message_structs():
    written = yaml.safe_load((ROOT / "docs/asyncapi.yaml").read_text())
    assert written == yaml.safe_load(asyncapi.text()), "run: python -m tests.support.asyncapi > docs/asyncapi.yaml"
