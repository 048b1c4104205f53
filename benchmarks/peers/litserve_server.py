"""LitServe around `Detector.score`. Arguments: bundle, port, largest batch, its wait in seconds, `fast` or `plain`."""

import sys

import litserve
import numpy as np
import torch

from clan_model import Detector


class Api(litserve.LitAPI):
    def __init__(self, bundle: str, **batching: float) -> None:
        super().__init__(**batching)
        self._bundle = bundle

    def setup(self, device: str) -> None:
        torch.set_num_threads(1)
        self._detector = Detector.load(self._bundle, "cpu")
        self._detector.warm_up()

    def decode_request(self, request: dict) -> np.ndarray:
        return np.array(request["window"], np.float32)

    def batch(self, inputs: list[np.ndarray]) -> np.ndarray:
        return np.stack(inputs)

    def predict(self, windows: np.ndarray) -> object:
        scores = self._detector.score(windows.reshape(-1, *self._detector.shape), exact=False)
        answers = list(zip(scores.novelty.tolist(), scores.activity, scores.confidence.tolist(), strict=True))
        return answers if windows.ndim == 3 else answers[0]

    def unbatch(self, output: list) -> list:
        return output

    def encode_response(self, output: tuple) -> dict:
        return dict(zip(("novelty", "activity", "confidence"), output, strict=True))


if __name__ == "__main__":
    bundle, port, size, wait_s, queue = sys.argv[1:]
    api = Api(bundle, max_batch_size=int(size), batch_timeout=float(wait_s))
    server = litserve.LitServer(api, accelerator="cpu", fast_queue=queue == "fast")
    server.run(host="127.0.0.1", port=int(port), log_level="warning", generate_client_file=False)
