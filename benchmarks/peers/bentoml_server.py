"""BentoML's adaptive batching around `Detector.score`, which runs on ONNX Runtime.

Arguments: bundle, port, largest batch (1 turns batching off), and `loop` or `thread` for where the model runs.
The app is served as BentoML's own worker serves it, less the supervisor, the metrics and the access log.
"""

import sys

import bentoml
import numpy as np
import torch
import uvicorn

from clan_model import Detector

_MAX_LATENCY_MS = 60_000
"""BentoML drops a request that would take longer. How long it waits for a batch, it chooses itself."""


def serve(bundle: str, port: int, size: int, place: str) -> None:
    torch.set_num_threads(1)
    detector = Detector.load(bundle, "cpu")
    detector.warm_up()
    api = bentoml.api(route="/score", batchable=size > 1, max_batch_size=max(size, 2), max_latency_ms=_MAX_LATENCY_MS)

    def answers(windows: np.ndarray) -> list[dict]:
        scores = detector.score(windows, exact=False)
        rows = zip(scores.novelty.tolist(), scores.activity, scores.confidence.tolist(), strict=True)
        return [dict(zip(("novelty", "activity", "confidence"), row, strict=True)) for row in rows]

    @bentoml.service(metrics={"enabled": False}, logging={"access": {"enabled": False}})
    class Scorer:
        if place == "loop":

            @api
            async def score(self, windows: np.ndarray) -> list[dict]:
                return answers(windows)
        else:

            @api
            def score(self, windows: np.ndarray) -> list[dict]:
                return answers(windows)

    uvicorn.run(Scorer.to_asgi(), host="127.0.0.1", port=port, access_log=False, server_header=False)


if __name__ == "__main__":
    serve(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
