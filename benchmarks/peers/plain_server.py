"""What a user would write first: a FastAPI handler that calls the same model once for each request."""

import sys

import torch
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

from clan_model import Detector


class Body(BaseModel):
    window: list[list[float]]


class Answer(BaseModel):
    novelty: float
    activity: str | None
    confidence: float


def serve(bundle: str, port: int) -> None:
    torch.set_num_threads(1)
    detector, app = Detector.load(bundle), FastAPI()
    detector.warm_up()

    @app.post("/score")
    async def score(body: Body) -> Answer:
        scores = detector.score([body.window], exact=False)
        return Answer(novelty=scores.novelty[0], activity=scores.activity[0], confidence=scores.confidence[0])

    uvicorn.run(app, host="127.0.0.1", port=port, access_log=False)


if __name__ == "__main__":
    serve(sys.argv[1], int(sys.argv[2]))
