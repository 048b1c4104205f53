"""The entry point."""

import io
import sys
from importlib.metadata import version
from typing import Annotated

import typer
from typer import Option

from clan_cli.commands import demo, drill, evaluate, inspect, replay, score, serve, train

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


for command in (demo.demo, serve.serve, train.train, evaluate.evaluate, inspect.inspect, score.score, replay.replay):
    app.command()(command)
app.command("test-alert")(drill.drill)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="clan")
    except Exception as error:
        from clan_model import ClanError  # It brings numpy, which `--help` must not wait for.

        if not isinstance(error, ClanError | OSError):
            raise
        print(f"clan: {error}", file=sys.stderr)
        sys.exit(2)
