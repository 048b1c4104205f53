"""`clan evaluate`."""

from pathlib import Path

import msgspec
from rich.table import Table

from clan_cli.options import Data
from clan_cli.reading import read
from clan_cli.terminal import console, show_progress
from clan_training.evaluation.protocols import evaluate
from clan_training.evaluation.study import Study
from clan_training.evaluation.table import as_table


def run_evaluate(data: Data, study: Study, as_json: bool, report: Path | None) -> None:
    recording = read(data, study.options.timezone)
    evaluation = evaluate(recording, study, show_progress)
    if as_json:
        print(msgspec.json.encode(evaluation).decode())
    else:
        headings, *rows = as_table(evaluation.rows)
        table, screen = Table(*headings, title=study.protocol), console()
        for row in rows:
            table.add_row(*row)
        screen.width = max(screen.width, 15 * len(headings))
        screen.print(table, soft_wrap=False)
    if report:
        from clan_training.fitting import train
        from clan_training.report.pages import write_evaluation_report

        write_evaluation_report(report, evaluation, train(recording, study.model_options, show_progress))
