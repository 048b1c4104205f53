"""Fits the default preset to ambient sensors: towers, then the activity head, the bank and the hourly ceilings."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from clan_model.core import Flags, Floats, Ints, group_rows
from clan_model.events import Layout
from clan_model.networks import (
    DOMAINS,
    AmbientDesign,
    AmbientNetwork,
    Bank,
    MinuteSplitter,
    Parts,
    Shape,
    day_harmonics,
    slot_of,
)
from clan_training.data.dataset import Dataset
from clan_training.data.folds import folds_of, runs_of_days
from clan_training.fit.augment import CLOCK_JITTER
from clan_training.fit.bank import CHUNK, bank_size, fill_bank, spread
from clan_training.fit.confidence import Rehearsal
from clan_training.fit.config import DefaultConfig, Fitted
from clan_training.fit.head import HeadTrainer, balancing_weights
from clan_training.fit.hourly_ceiling import ceiling_of, daily_peaks, hourly_weights, level_peaks
from clan_training.fit.minute_towers import SELECTION, train_minute_towers
from clan_training.fit.recurrence import Stream, fit_recurrence
from clan_training.fit.shifts import busy_rows, elsewhere, reordered
from clan_training.progress import Progress

_LEFT_ON = ("appliance", "door", "exit")
_FEATURE_WEIGHTS = (0, 1, 1, 1, 1, 1, 1, 0)
"""The last minute's mean and recency are noise to a distance."""
_PROFILE_WEIGHT = 1.4
_DIRECTION_ROWS = 2_048
_USUAL_AND_RARE = (0.5, 0.99)
"""The quantiles between which each measure's unit is taken."""
_LEAST_UNIT = 0.1
_LEAST_WINDOWS_A_DAY = 120
"""With fewer, an hour in which nothing varies is only one that was not recorded."""


def fit_ambient(
    dataset: Dataset,
    validation: Flags,
    config: DefaultConfig,
    alerts_per_day: float,
    device: torch.device,
    progress: Progress,
) -> Fitted:
    rows = torch.randperm(len(dataset))[: config.sample].sort().values.numpy()
    sample = dataset.take(rows)
    design = AmbientDesign(bank_size(config.bank_rows, len(sample)))
    network = _network_for(dataset, design).to(device)
    parts = _parts(network, sample)
    activity = torch.from_numpy(sample.activity).to(device)
    if config.tower_steps:
        train_minute_towers(network.towers, parts.steps, parts.hour_angle(), config, progress)
    rehearse = None
    if head := network.head:
        trainer = _head_trainer(network, parts, activity, config.head_steps)
        trainer.fit(head, progress)

        def rehearse() -> Rehearsal:
            withheld = torch.from_numpy(validation[rows]).to(device)
            return trainer.rehearse(
                head, withheld, trainer.inputs(withheld.nonzero()[:, 0]), activity[withheld], progress
            )

    with torch.no_grad():
        _choose_directions(network, parts, config)
        banked = fill_bank(network.bank, _embeddings(network, parts), in_order=True)
        network.known_plain = parts.for_bank()[banked]
        held_out, stream = _score_as_unseen(network, dataset, rows[banked.cpu().numpy()], config, progress)
    recurrence, scores = (
        fit_recurrence(held_out, stream, alerts_per_day) if config.recurrence else (None, stream.scores)
    )
    return Fitted(
        network.eval(),
        design,
        dict.fromkeys(DOMAINS, SELECTION),
        activity[banked].cpu().numpy(),
        sample.take(banked.cpu().numpy()).windows(),
        held_out,
        scores,
        rehearse,
        recurrence,
    )


def places_of(layout: Layout) -> NDArray[np.str_]:
    """Each channel's room. Where any is known, a front door or a sensor without one is a place of its own."""
    if not layout.knows_rooms:
        return np.full(len(layout.sensor_channels), "home")
    sensors = [layout.sensors[at] for at in layout.sensor_of_channel]
    return np.array([sensor.room if sensor.room and sensor.type != "exit" else sensor.name for sensor in sensors])


def splitter_for(layout: Layout) -> MinuteSplitter:
    split = MinuteSplitter(len(layout.sensor_channels), layout.window.fine_steps)
    can_be_left_on = [sensor.type in _LEFT_ON and sensor.kind == "binary" for sensor in layout.sensors]
    split.can_be_left_on = torch.tensor(can_be_left_on)[layout.sensor_of_channel].float()
    return split


def _network_for(dataset: Dataset, design: AmbientDesign) -> AmbientNetwork:
    network, places = (
        AmbientNetwork(Shape.of(dataset.layout, len(dataset.activities)), design),
        places_of(dataset.layout),
    )
    network.split, network.same_room = splitter_for(dataset.layout), torch.from_numpy(places[:, None] == places).float()
    return network


def _parts(network: AmbientNetwork, dataset: Dataset) -> Parts:
    chunks = [network.split(torch.from_numpy(chunk).to(network.mix.device)) for chunk in dataset.chunks()]
    return Parts(*(torch.cat(column) for column in zip(*chunks, strict=True)))


def _embeddings(network: AmbientNetwork, parts: Parts) -> Tensor:
    chunks = zip(*(column.split(CHUNK) for column in parts), strict=True)
    return torch.cat([network.embed(network.facets(Parts(*chunk))[0]) for chunk in chunks])


def _head_trainer(network: AmbientNetwork, parts: Parts, activity: Tensor, steps: int) -> HeadTrainer:
    timeless, angle = network.for_head(parts), parts.hour_angle()

    def inputs(rows: Tensor) -> Tensor:
        jitter = CLOCK_JITTER * torch.randn(len(rows), device=angle.device)
        return torch.cat([timeless[rows], day_harmonics(angle[rows] + jitter)], 1)

    return HeadTrainer(inputs, activity, balancing_weights(activity), steps)


def _choose_directions(network: AmbientNetwork, parts: Parts, config: DefaultConfig) -> None:
    """Weighs the facets against the spread of the plain features in busy windows, and finds their main directions.

    Some copies have their activity moved elsewhere, so that a sensor that is seldom used has a direction too.
    """
    rows = busy_rows(parts.steps, _DIRECTION_ROWS)
    real = Parts(*(column[rows] for column in parts))
    order = elsewhere(real.steps)
    facets = network.facets(real)[0]
    moved = network.facets(Parts(reordered(real.steps, order), reordered(real.plain, order), real.clock))[0]

    plain, _, _, _, *learnt, _ = facets
    by_feature = plain.new_tensor(_FEATURE_WEIGHTS).repeat(real.plain.shape[1])
    unit = spread(plain * by_feature)
    weights = [
        config.plain_weight * by_feature,
        config.plain_weight * by_feature,
        config.plain_weight * _PROFILE_WEIGHT * unit,
        config.clock_weight,
        *(config.tower_weight * unit / spread(each) if config.tower_steps else 0 for each in learnt),
        config.head_weight * unit,
    ]
    network.scales = torch.cat([facet.new_ones(facet.shape[1]) * w for facet, w in zip(facets, weights, strict=True)])
    weighed = torch.cat([torch.cat(facets, 1), torch.cat(moved, 1)[: _DIRECTION_ROWS // 4]]) * network.scales
    network.centre = weighed.mean(0)
    network.directions = torch.pca_lowrank(weighed, network.directions.shape[1], niter=3)[2].contiguous()


def _thinned(bank: Bank, share: float) -> Bank:
    """For a search of only this share of its rows. With as many neighbours as before, all would seem further away."""
    thinned = Bank(len(bank.rows), bank.rows.shape[1], max(1, int(share * bank.neighbours)))
    thinned.fill(bank.rows)
    return thinned


def _score_as_unseen(
    network: AmbientNetwork, dataset: Dataset, banked: Ints, config: DefaultConfig, progress: Progress
) -> tuple[Dataset, Stream]:
    """Sets the ceilings and the mix, and scores each run of days without its own bank rows and ceilings."""
    day, device = folds_of(dataset), network.mix.device
    run = runs_of_days(dataset, day)
    shuffled = torch.randperm(int(run.max()) + 1).numpy()
    days_in_run = np.bincount(run[np.unique(day, return_index=True)[1]])[shuffled]
    held = np.isin(run, shuffled[: max(2, np.searchsorted(days_in_run.cumsum(), config.days, "right"))])
    held_out, day, bank_run, run = dataset.take(held), day[held], torch.from_numpy(run[banked]).to(device), run[held]

    days = [own for _, own in group_rows(day)]
    peaks = torch.stack([level_peaks(_parts(network, held_out.take(own))) for own in days])
    run_of_day = torch.tensor([run[own[0]] for own in days], device=device)
    network.hourly_ceiling.ceiling = ceiling_of(peaks)
    measures, angle = torch.empty(len(held_out), 2, device=device), torch.empty(len(held_out), device=device)
    embeddings: Floats = np.empty((len(held_out), network.bank.rows.shape[1]), np.float32)
    for number, own in progress(list(group_rows(run)), "Scoring days as if unseen"):
        ceiling, hidden = ceiling_of(peaks[run_of_day != number]), bank_run == number
        rest = _thinned(network.bank, 1 - float(hidden.float().mean()))
        for rows in np.array_split(own, -(-len(own) // CHUNK)):
            parts = _parts(network, held_out.take(rows))
            embedding = network.embed(network.facets(parts)[0])
            embeddings[rows] = embedding.cpu().numpy()
            excess = network.hourly_ceiling(parts.for_ceiling(), parts.hour_angle(), ceiling)
            angle[rows] = parts.hour_angle()
            measures[rows] = torch.stack([rest(embedding, hidden)[0], excess.sum(1).sqrt()], 1)
    distances = measures[:, 0].cpu().numpy().copy()
    if len(held_out) >= _LEAST_WINDOWS_A_DAY * len(days):
        network.by_hour = hourly_weights(torch.stack([daily_peaks(measures[own, 0], angle[own]) for own in days]))
    measures[:, 0] *= network.by_hour[slot_of(angle)]
    usual, rare = measures.quantile(torch.tensor(_USUAL_AND_RARE, device=device), 0)
    network.mix = torch.tensor([1, config.ceiling_weight], device=device) / (rare - usual).clamp_min(_LEAST_UNIT)
    scores = (measures @ network.mix).cpu().numpy()
    return held_out, Stream(run, held_out.end_ms, scores, embeddings, distances)
