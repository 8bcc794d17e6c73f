"""Supervised training: models and clones, from fixed data."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from dail.compgraph import CompGraph
from dail.config import CloneSettings, ModelSettings
from dail.episodes import Transitions
from dail.graphs.dynamics import Regressor
from dail.graphs.placeholders import feed
from dail.nn.block import Block, Feed
from dail.nn.optimiser import Adam
from dail.policies.actor import with_goal_error
from dail.policies.network import Network

BLOCK = 100  # updates


def descend(
    block: Block, optimisers: Sequence[Adam], updates: int, draw: Callable[[], Feed]
) -> dict[str, float]:
    """Run `block` on feeds from `draw`, lowering the rate along a cosine; the last losses."""
    count = math.ceil(updates / BLOCK)
    for index in range(count):
        for optimiser in optimisers:
            optimiser.set_rate(0.5 + 0.5 * math.cos(math.pi * (index + 0.5) / count))
        losses = block(draw())
    return losses


def batches(columns: Mapping[str, np.ndarray], size: int, rng: np.random.Generator) -> dict:
    """A block's worth of random batches, with the same rows of every column."""
    rows = rng.integers(len(next(iter(columns.values()))), size=(BLOCK, size))
    return {name: column.take(rows, axis=0) for name, column in columns.items()}


def fit_regressor(
    model: Regressor,
    inputs: np.ndarray,
    outputs: np.ndarray,
    settings: ModelSettings,
    rng: np.random.Generator,
) -> None:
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


def fit_clone(
    compgraph: CompGraph,
    domain: str,
    data: Transitions,
    settings: CloneSettings,
    rng: np.random.Generator,
    updates: int | None = None,
) -> dict[str, float]:
    """Clone the noiseless actions into the domain's actor."""
    nets, ph = compgraph.graph[domain]["policy"], compgraph.ph[domain]
    features = with_goal_error(data.state, nets.achieved_dim)
    nets.set_statistics(features.mean(0), np.maximum(features.std(0), 0.01))
    columns = feed(ph, state=data.state, action_tv=data.raw_action)
    switches = feed(ph, is_training=np.ones(BLOCK, bool))
    losses = descend(
        Block(compgraph.targets[domain]["clone"]),
        [nets.clone_optimiser],
        updates or settings.updates,
        lambda: batches(columns, settings.batch_size, rng) | switches,
    )
    nets.follow(1.0)
    return losses
