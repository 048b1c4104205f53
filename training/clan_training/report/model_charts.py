"""Charts of one trained model."""

import matplotlib
import numpy as np
import torch
from sklearn.manifold import TSNE

from clan_model.networks import DOMAINS, PaperBranch, PaperNetwork, SampledNetwork, Shape, Tower, standardised
from clan_model.windows import modality_of
from clan_training.fit.threshold import candidate_thresholds, days_in, spans_at, timeline_of
from clan_training.fit.train import Trained
from clan_training.report.charts import Charts

_MAPPED_ROWS = 1_200
_COLOURED_ACTIVITIES = 19


def draw_calibration(charts: Charts, trained: Trained) -> None:
    held_out, manifest = trained.fitted.held_out, trained.bundle.manifest
    novelty, rule = trained.fitted.scores / manifest.calibration.threshold, manifest.alert_rule
    caption = "The training days or people, each scored as if it had not been seen."
    charts.timeline(f"{caption} The first home is shown.", **timeline_of(held_out, novelty, rule))
    with charts.draw("Scores and the alert budget", caption, columns=2) as (scores, budget):
        scores.hist(novelty, 80, log=True)
        scores.yaxis.set_major_formatter("{x:g}")
        scores.set(xlabel="novelty", ylabel="windows")
        levels = candidate_thresholds(novelty)[:300:5]
        budget.plot(levels, [len(spans_at(held_out, novelty, level, rule)) / days_in(held_out) for level in levels])
        budget.set(xlabel="threshold, as novelty", ylabel="alerts a day")
        for axes in (scores, budget):
            axes.axvline(1, color="grey", linestyle="--")


def draw_bank(charts: Charts, trained: Trained) -> None:
    network, names = trained.fitted.network, trained.bundle.manifest.activities
    if not isinstance(network, PaperNetwork):
        rows = network.bank.rows[:_MAPPED_ROWS]
    else:
        rows = torch.cat([branch.bank[0] for branch in network.branches.values() if isinstance(branch, PaperBranch)], 1)
    points = TSNE(perplexity=min(30, len(rows) / 4), init="random", random_state=0).fit_transform(rows.cpu().numpy())
    activity = trained.fitted.bank_activity[: len(points)]
    commonest = np.argsort(-np.bincount(activity[activity >= 0], minlength=len(names)))[:_COLOURED_ACTIVITIES]
    (x, y), rest = points.T, ~np.isin(activity, commonest)
    with charts.draw("The bank", "A t-SNE of known windows. Near points are alike.", height=5.5) as (axes,):
        axes.scatter(x[rest], y[rest], s=7, color="lightgrey", label="other or unlabelled")
        for colour, code in enumerate(commonest):
            axes.scatter(
                x[activity == code],
                y[activity == code],
                s=9,
                color=matplotlib.colormaps["tab20"](colour),
                label=names[code],
            )
        axes.set_axis_off()
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


@torch.no_grad()
def draw_attention(charts: Charts, trained: Trained) -> None:
    fitted, network = trained.fitted, trained.fitted.network
    if not isinstance(network, PaperNetwork | SampledNetwork):
        return  # The ambient towers have no attention.
    order = np.argsort(fitted.scores)
    chosen = {"A busy, ordinary window": order[len(order) * 19 // 20], "The most novel window": order[-1]}
    windows = torch.from_numpy(fitted.held_out.take(np.array(list(chosen.values()))).windows())
    windows = windows.to(next(network.parameters()).device)
    layout = trained.bundle.manifest.layout
    if not isinstance(network, PaperNetwork):
        x = network.input_layer(windows).steps
        towers = dict(zip(DOMAINS, network.towers, strict=True))
    else:
        x = standardised(network.shape.fine(windows), network.mean, network.deviation)
        towers = {
            domain: network.branches[domain].get_submodule("model.tower")
            for domain in DOMAINS
            if domain in network.branches
        }
    channels, (low, high, _) = layout.sensor_channels, layout.scales.T[..., None]
    shown = Shape.of(layout, 0).fine(windows).cpu().numpy()
    shown = shown if modality_of(layout).is_installed else (shown - low) / (high - low)
    caption = "Two windows, and what each part of them (rows) attends to (columns) in each tower's last layer."
    with charts.draw("Attention", caption, columns=1 + len(towers), rows=2, height=6.5) as grid:
        for row, title in enumerate(chosen):
            signal, *maps = grid[row * (1 + len(towers)) :][: 1 + len(towers)]
            signal.imshow(shown[row], aspect="auto", cmap="Blues", vmin=0, vmax=1)
            signal.set(title=title, xlabel="step")
            signal.set_yticks(range(len(channels)), channels, fontsize=min(8, 180 / len(channels)))
            for axes, (domain, tower) in zip(maps, towers.items(), strict=True):
                assert isinstance(tower, Tower)
                axes.imshow(tower.attend(x)[1][row].cpu(), cmap="magma")
                axes.set(title=f"{domain} tower", xticks=[], yticks=[])
