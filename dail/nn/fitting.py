"""Supervised training: models and clones, from fixed data."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from dail.config.networks import ModelSettings
from dail.controllers.network import Network
from dail.core.episodes import Transitions
from dail.core.progress import shown
from dail.nn.block import Block, Feed
from dail.nn.optimiser import Adam
from dail.nn.placeholders import CompGraph, feed
from dail.nn.regressor import Regressor

BLOCK = 100  # updates


def descend(
    block: Callable[[Feed], dict[str, float]],
    optimisers: Sequence[Adam],
    updates: int,
    draw: Callable[[], Feed],
    rate: float = 1,
) -> dict[str, float]:
    """Run `block` on feeds from `draw`, and return the last losses.

    The learning rate begins at `rate` times each optimiser's own, and falls along a cosine.
    """
    count = math.ceil(updates / BLOCK)
    for index in shown(range(count), "fitting"):
        for optimiser in optimisers:
            optimiser.set_rate(rate * (0.5 + 0.5 * math.cos(math.pi * (index + 0.5) / count)))
        losses = block(draw())
    return losses


def batches(columns: Mapping[str, np.ndarray], size: int, rng: np.random.Generator) -> dict:
    """A block's worth of random batches, with the same rows of every column."""
    rows = batch_rows(columns, size, rng)
    return {name: column.take(rows, axis=0) for name, column in columns.items()}


def batch_rows(
    columns: Mapping[str, np.ndarray], size: int, rng: np.random.Generator
) -> np.ndarray:
    """[BLOCK, size] random indices into the `columns`."""
    return rng.integers(len(next(iter(columns.values()))), size=(BLOCK, size))


def fit_regressor(
    model: Regressor,
    inputs: np.ndarray,
    outputs: np.ndarray,
    settings: ModelSettings,
    rng: np.random.Generator,
) -> None:
    """Train a new `model` on [N, inputs] and [N, outputs] rows."""
    model.prepare(inputs, outputs)
    refit_regressor(model, Block(model.step()), inputs, outputs, settings, rng)


def refit_regressor(
    model: Regressor,
    block: Block,
    inputs: np.ndarray,
    outputs: np.ndarray,
    settings: ModelSettings,
    rng: np.random.Generator,
) -> None:
    """Train `model` further through its compiled `block`, keeping its standardisation."""
    columns = {"inputs": inputs, "outputs": outputs}
    descend(
        block,
        [model.optimiser],
        settings.updates,
        lambda: batches(columns, settings.batch_size, rng),
    )


def relative_error(
    network: Network, inputs: np.ndarray, outputs: np.ndarray, columns: np.ndarray
) -> float:
    """Mean error of the outputs @ `columns`, over their mean size. Predicting zero scores 1."""
    error = np.linalg.norm((network(inputs) - outputs) @ columns, axis=1).mean()
    return float(error / max(np.linalg.norm(outputs @ columns, axis=1).mean(), 1e-12))


def fit_dynamics(
    compgraph: CompGraph,
    domain: str,
    data: Transitions,
    settings: ModelSettings,
    rng: np.random.Generator,
) -> None:
    """Train the domain's `dynamics` on `data`."""
    model = compgraph.graph[domain]["dynamics"]
    model.prepare(*map(np.asarray, model.pairs(data.state, data.action, data.next_state)))
    columns = feed(
        compgraph.ph[domain], state=data.state, action=data.action, next_state=data.next_state
    )
    block = Block(compgraph.targets[domain]["dynamics"])
    descend(
        block,
        [model.optimiser],
        settings.updates,
        lambda: batches(columns, settings.batch_size, rng),
    )
