"""`clan test-alert`."""

from typing import Annotated

from typer import Exit, Option


def drill(
    to: Annotated[str, Option(metavar="URL", help="The running service.")] = "http://127.0.0.1:8000",
    token: Annotated[str | None, Option(envvar="CLAN_TOKEN", help="A secret with the operate role.")] = None,
    wait: Annotated[float, Option(min=0, metavar="SECONDS", help="For the slowest receiver.")] = 30,
) -> None:
    """Send a test alert through everything that a running service has been given, and say what failed."""
    from clan_cli.terminal import console
    from clan_service.drill import send_test

    episode, outcomes = send_test(to, token, wait)
    for name, problem in outcomes:
        console().print(f"{name}: {f'FAILED, {problem}' if problem else 'ok'}")
    if not outcomes:
        console().print("The service has no contacts and no MQTT broker; set CLAN_NOTIFY to be told of alerts.")
    console().print(f"It is in the console until someone acknowledges it: {to.rstrip('/')}/#/alert/{episode}")
    if any(problem for _, problem in outcomes):
        raise Exit(1)
