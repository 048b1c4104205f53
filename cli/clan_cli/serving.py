"""`clan serve`."""

from pathlib import Path

import torch
import uvloop

from clan_service.logs import configure_logs
from clan_service.server import serve
from clan_service.settings import Settings


def run_serve(bundles: list[Path], settings: Settings) -> None:
    configure_logs(settings.log_level)
    # The event loop needs a core of its own, and torch's idle threads would spin on it.
    torch.set_num_threads(max(1, min(4, torch.get_num_threads() - 1)))
    uvloop.run(serve(bundles, settings))
