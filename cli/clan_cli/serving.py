"""`clan serve`."""

import gc
from pathlib import Path

import torch
import uvloop

from clan_service.core import Settings, configure_logs
from clan_service.server import serve


def run_serve(bundles: list[Path], settings: Settings) -> None:
    configure_logs(settings.log_level)
    # The event loop needs a core of its own, and torch's idle threads would spin on it.
    torch.set_num_threads(max(1, min(4, torch.get_num_threads() - 1)))
    # Freeing one large block makes glibc keep blocks up to that size, not map fresh pages for each tensor.
    bytes(30 * 2**20)
    gc.set_threshold(20_000)
    gc.freeze()  # A full collection would walk all of torch, and stall every request for 100 ms.
    uvloop.run(serve(bundles, settings))
