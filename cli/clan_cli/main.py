"""The commands and their options. Each imports its work late, so that `--help` is instant."""

import io
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from clan_cli import options as o
from clan_model.errors import ClanError

app = typer.Typer(
    help="Tells carers what a resident is doing, and alerts them when it is something never seen before.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(version("clan-novelty"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def demo(
    port: Annotated[int, Option(help="Another free port is taken if this one is in use.")] = 8000,
    speed: Annotated[float, Option(min=1, help="Simulated seconds for each real second.")] = 2_000,
    stay: Annotated[
        bool | None,
        Option("--stay/--exit", help="Keep serving after the day has played. [default: stay in a terminal]"),
    ] = None,
) -> None:
    """Train on a simulated facility, serve it, stream a day of it and show the alerts."""
    from clan_cli.demo import run_demo

    run_demo(port, speed, sys.stdin.isatty() if stay is None else stay)


@app.command()
@o.reads_data
def train(
    data: o.Data,
    out: Annotated[Path, Option(help="The bundle's folder.", file_okay=False)],
    name: Annotated[str | None, Option(help="The model's name. [default: the folder's]")] = None,
    modality: Literal["ambient"] = "ambient",
    exclude_activity: Annotated[list[str] | None, Option(help="Learn nothing that touches this. Repeatable.")] = None,
    alerts_per_day: o.AlertsPerDay = 1.0,
    preset: Annotated[Literal["default", "paper"], Option(help="`paper` is for reproduction only.")] = "default",
    ablation: Annotated[
        Literal["T", "F", "CON", "CLS"] | None, Option(help="With `paper`: keep one tower or loss.")
    ] = None,
    labeller: Literal["head"] = "head",
    report: o.Report = None,
    device: o.Device = "auto",
    seed: o.Seed = 0,
) -> None:
    """Learn what is usual from recordings, and write a bundle."""
    from clan_cli.training import run_train
    from clan_training.fitting import TrainOptions
    from clan_training.recipes import DefaultRecipe, PaperRecipe

    if ablation and preset != "paper":
        raise typer.BadParameter("goes with --preset paper", param_hint="--ablation")
    recipe = PaperRecipe(ablation=ablation) if preset == "paper" else DefaultRecipe()
    excluded = tuple(exclude_activity or ())
    run_train(
        data,
        out,
        TrainOptions(name or out.resolve().name, data.zone(), excluded, alerts_per_day, recipe, device, seed),
        report,
    )


@app.command()
@o.reads_data
def score(
    bundle: Annotated[Path, Argument(help="A folder that `clan train` wrote.")],
    data: o.Data,
    alerts: Annotated[bool, Option("--alerts", help="Print alerts instead of results.")] = False,
    device: o.Device = "auto",
) -> None:
    """Print a result for each window of a recording, as JSON Lines. Events before --from only set the scene."""
    from clan_cli.scoring import run_score

    run_score(bundle, data, alerts, device)


@app.command()
@o.reads_data
def evaluate(
    data: o.Data,
    protocol: Annotated[Literal["one-class", "multi-class", "stream", "labels"], Option()],
    method: Annotated[list[str] | None, Option(help="A preset, an ablation or a baseline. Repeatable.")] = None,
    preset: Annotated[Literal["default", "paper"] | None, Option(help="The same as --method.")] = None,
    baselines: Annotated[bool, Option("--baselines", help="Add every baseline.")] = False,
    activity: Annotated[list[str] | None, Option(help="Use only these activities. Repeatable.")] = None,
    draws: Annotated[int | None, Option(min=1, help="Repeats with other seeds. [default: by protocol]")] = None,
    resume: Annotated[
        Path | None, Option(file_okay=False, help="Keep finished trials in this folder, and reuse them.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print every figure as JSON.")] = False,
    alerts_per_day: o.AlertsPerDay = 1.0,
    report: o.Report = None,
    device: o.Device = "auto",
    seed: o.Seed = 0,
) -> None:
    """Measure detection or labelling on labelled recordings."""
    from clan_cli.evaluating import run_evaluate
    from clan_training.evaluation.protocols import Study, baselines_for
    from clan_training.fitting import TrainOptions

    methods = [*filter(None, [preset]), *(method or ())] or ["default"]
    methods = list(dict.fromkeys(methods + baselines_for(protocol) * baselines))
    options = TrainOptions(timezone=data.zone(), alerts_per_day=alerts_per_day, device=device, seed=seed)
    run_evaluate(data, Study(protocol, methods, activity or (), draws, options, resume), as_json, report)


@app.command()
def serve(
    bundles: Annotated[list[Path], Argument(envvar="CLAN_BUNDLES", help="Folders that `clan train` wrote.")],
    host: Annotated[str | None, Option(help="Anything but loopback needs CLAN_TOKENS. [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option(help="[default: 8000]")] = None,
    state: Annotated[Path | None, Option(help="The embedded store's folder. [default: clan-state]")] = None,
    kafka: Annotated[str | None, Option(metavar="HOST:PORT", help="Run as a Kafka worker. Needs --redis.")] = None,
    redis: Annotated[str | None, Option(metavar="URL")] = None,
    clock: Annotated[Literal["wall", "event"] | None, Option(help="`event` is for replays. [default: wall]")] = None,
    device: Annotated[str | None, Option(help="auto, cpu, cuda or cuda:N. [default: auto]")] = None,
) -> None:
    """Serve bundles over HTTP, and on Kafka if it is given. Each option is also a CLAN_* variable."""
    from clan_cli.serving import run_serve
    from clan_service.settings import Settings

    run_serve(
        bundles,
        Settings.read(host=host, port=port, state=state, kafka=kafka, redis=redis, clock=clock, device=device),
    )


@app.command()
@o.reads_data
def replay(
    data: o.Data,
    to: Annotated[str, Option(metavar="URL", help="http://HOST:PORT or kafka://HOST:PORT.")],
    speed: Annotated[float | None, Option(min=1e-3, help="Times real time. [default: as fast as it is taken]")] = None,
    token: Annotated[str | None, Option(envvar="CLAN_TOKEN", help="A secret with the ingest role.")] = None,
) -> None:
    """Send a recording to a running service."""
    from clan_cli.replaying import run_replay

    run_replay(data, to, speed, token)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="clan")
    except (ClanError, OSError) as error:
        print(f"clan: {error}", file=sys.stderr)
        sys.exit(2)
