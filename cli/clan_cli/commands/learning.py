"""Commands that fit models."""

import math
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from clan_cli import options as o

Modality = Annotated[
    Literal["ambient", "wearable", "crowdsensing"] | None, Option(help="[default: what the data suggests]")
]
Window = Annotated[
    float | None,
    Option(metavar="SECONDS", min=0.001, max=86_400, help="[default: 2.56 for a wearable, 600 for crowdsensing]"),
]
Outdoor = Annotated[
    list[str] | None, Option(metavar="ACTIVITY", help="With `multiview`: first tell these from indoors. Repeatable.")
]


def _to_ms(seconds: float | None) -> int | None:
    if seconds is not None and math.isnan(seconds):
        raise typer.BadParameter("takes a number of seconds", param_hint="--window")
    return None if seconds is None else round(1_000 * seconds)


@o.reads_data
def train(
    data: o.Data,
    out: Annotated[Path, Option(help="The bundle's folder.", file_okay=False)],
    name: Annotated[str | None, Option(help="The model's name. [default: the folder's]")] = None,
    modality: Modality = None,
    window: Window = None,
    exclude_activity: Annotated[
        list[str] | None, Option(help="Learn nothing that touches this; `*` matches any text. Repeatable.")
    ] = None,
    front_door: Annotated[
        list[str] | None,
        Option(metavar="SENSOR", help="Leaving excuses stillness. Repeatable. [default: by name]"),
    ] = None,
    alerts_per_day: o.AlertsPerDay = 1.0,
    preset: Annotated[Literal["default", "paper"], Option(help="`paper` is for reproduction only.")] = "default",
    ablation: Annotated[
        Literal["T", "F", "CON", "CLS"] | None, Option(help="With `paper`: keep one tower or loss.")
    ] = None,
    labeller: Annotated[
        Literal["head", "transformer", "lstm", "triplet", "multiview", "mlstm-fcn", "auto"],
        Option(help="What names activities. `auto` tries each on held-out people or days."),
    ] = "head",
    encoder: Annotated[
        Path | None, Option(metavar="BUNDLE", help="With `triplet`: reuse this encoder, and only take exemplars.")
    ] = None,
    outdoor: Outdoor = None,
    resample: Annotated[bool, Option(help="With `multiview`: even out the activities.")] = True,
    report: o.Report = None,
    device: o.Device = "auto",
    seed: o.Seed = 0,
) -> None:
    """Learn what is usual from recordings, and write a bundle."""
    from clan_cli.training import run_train
    from clan_model.bundle import Bundle
    from clan_training.fit import DefaultRecipe, LabellerRecipe, PaperRecipe, TrainOptions

    if ablation and preset != "paper":
        raise typer.BadParameter("goes with --preset paper", param_hint="--ablation")
    recipe = PaperRecipe(ablation=ablation) if preset == "paper" else DefaultRecipe()
    options = TrainOptions(
        name=name or out.resolve().name,
        timezone=data.zone(),
        exclude=tuple(exclude_activity or ()),
        front_doors=tuple(front_door or ()),
        alerts_per_day=alerts_per_day,
        recipe=recipe,
        device=device,
        seed=seed,
        modality=modality,
        window_ms=_to_ms(window),
        labeller=LabellerRecipe(
            labeller, outdoor=tuple(outdoor or ()), resample=resample, encoder=Bundle.load(encoder) if encoder else None
        ),
    )
    run_train(data, out, options, report)


@o.reads_data
def evaluate(
    data: o.Data,
    protocol: Annotated[Literal["one-class", "multi-class", "stream", "open-set", "falls", "labels"], Option()],
    method: Annotated[list[str] | None, Option(help="A preset, recogniser, ablation or baseline. Repeatable.")] = None,
    preset: Annotated[Literal["default", "paper"] | None, Option(help="The same as --method.")] = None,
    baselines: Annotated[bool, Option("--baselines", help="Add every baseline.")] = False,
    activity: Annotated[
        list[str] | None, Option(help="Use only these; in `open-set` and `falls`, hold these out. Repeatable.")
    ] = None,
    modality: Modality = None,
    window: Window = None,
    split: Annotated[
        Literal["days", "people", "random"] | None, Option(help="For `labels`. [default: people if they carry devices]")
    ] = None,
    label_share: Annotated[float, Option(help="For `labels`: train on this share of the labels.")] = 1.0,
    outdoor: Outdoor = None,
    apart: Annotated[str, Option(metavar="PATTERN", help="For `falls`: also show these people by themselves.")] = "",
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
    from clan_training.evaluation import Study, baselines_for
    from clan_training.fit import LabellerRecipe, TrainOptions

    methods = [*filter(None, [preset]), *(method or ())] or ["default"]
    methods = list(dict.fromkeys(methods + baselines_for(protocol) * baselines))
    options = TrainOptions(
        timezone=data.zone(),
        alerts_per_day=alerts_per_day,
        device=device,
        seed=seed,
        modality=modality,
        window_ms=_to_ms(window),
        labeller=LabellerRecipe(outdoor=tuple(outdoor or ())),
    )
    study = Study(protocol, methods, activity or (), draws, options, resume, split, label_share, apart)
    run_evaluate(data, study, as_json, report)


COMMANDS = (train, evaluate)
