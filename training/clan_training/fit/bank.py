"""Weighs the parts of an embedding, and chooses the windows that the bank keeps."""

import torch
from torch import Tensor

from clan_model.networks import GROUP, Bank

CHUNK = 512
_SCOUT_ROWS = 512


def bank_size(wanted: int, windows: int) -> int:
    return min(wanted, windows - windows % GROUP or windows)


def spread(features: Tensor) -> float:
    return max(float(features.flatten(1).var(0, correction=0).sum().sqrt()), 1e-2)


def fill_bank(bank: Bank, embeddings: Tensor, in_order: bool = False) -> Tensor:
    """Draws windows by their distance from a small random bank, so that rare routines are not lost.

    `in_order`, each group of the bank is windows that follow each other, so that one episode is one neighbour.
    """
    count, size = min(_SCOUT_ROWS, len(embeddings)), embeddings.shape[1]
    scout = Bank(count, size, bank.neighbours)
    scout.fill(embeddings[torch.randperm(len(embeddings), device=embeddings.device)[:count]])
    distance = torch.cat([scout(chunk)[0] for chunk in embeddings.split(CHUNK)])
    rows = torch.multinomial(distance, len(bank.rows))
    if in_order:
        rows = rows.sort().values.view(-1, bank.group).T.flatten()
    else:
        rows = rows[torch.randperm(len(rows), device=rows.device)]
    bank.fill(embeddings[rows])
    return rows
