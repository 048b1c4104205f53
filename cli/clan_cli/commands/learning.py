"""Commands that fit models."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from clan_cli import options as o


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


COMMANDS = (train, evaluate)
