"""`clan evaluate`."""

from pathlib import Path

import msgspec
from rich.table import Table

from clan_cli.options import Data
from clan_cli.reading import read
from clan_cli.terminal import console, show_progress
from clan_training.evaluation import Study, as_table, evaluate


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
        from clan_training.fit import train_bundle
        from clan_training.report import write_evaluation_report

        write_evaluation_report(report, evaluation, train_bundle(recording, study.model_options, show_progress))
