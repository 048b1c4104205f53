"""Writes a report as one HTML file that loads nothing else."""

from pathlib import Path

from jinja2 import Environment, PackageLoader

from clan_training.evaluation.runner import Evaluation
from clan_training.evaluation.table import as_table
from clan_training.fit.train import Trained
from clan_training.report.charts import Charts
from clan_training.report.evaluation_charts import draw_evaluation
from clan_training.report.model_charts import draw_attention, draw_bank, draw_calibration


def write_training_report(path: Path, trained: Trained) -> None:
    _write(path, f"CLAN model {trained.bundle.manifest.name}", [], Charts(), trained)


def write_evaluation_report(path: Path, evaluation: Evaluation, trained: Trained) -> None:
    """`trained` is a model of all the data. It is shown apart, and has no part in the figures."""
    charts = Charts()
    draw_evaluation(charts, evaluation)
    _write(path, f"CLAN evaluation: {evaluation.protocol}", as_table(evaluation.rows), charts, trained)


def _write(path: Path, title: str, table: list[list[str]], measured: Charts, trained: Trained) -> None:
    model = Charts()
    for draw in (draw_calibration, draw_bank, draw_attention):
        draw(model, trained)
    template = Environment(loader=PackageLoader("clan_training.report", "."), autoescape=True).get_template(
        "report.html"
    )
    page = template.render(
        title=title, table=table, measured=measured.drawn, model=model.drawn, manifest=trained.bundle.manifest
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, "utf-8")
