"""Fitting a body's model and its gait, once for each round of practice."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from dail.control.gait.graph import Walking
from dail.control.gait.practice import VelocityCommands
from dail.core.episodes import Episode
from dail.nn.block import Block, Feed
from dail.nn.fitting import BLOCK, descend, refit_regressor
from dail.nn.mlp import IGNORED_INPUT_STD

_RECENT = 5000  # steps, on which the model's misses are measured


class GaitTrainer:
    """Fits `nets` for `commands`, through imagined episodes."""

    def __init__(self, nets: Walking, commands: VelocityCommands) -> None:
        self.nets = nets
        self.commands = commands
        self.unroll = nets.settings.unroll
        self.model_block = Block(nets.model.step())
        self.gait_block = Block(nets.step(self.unroll))
        self.is_prepared = False

    def fit(self, episodes: Sequence[Episode], rng: np.random.Generator) -> dict[str, float]:
        """Train further on all `episodes` so far, the latest last."""
        nets = self.nets
        settings = self.nets.settings
        inputs, changes = nets.body.steps(episodes)
        starts = inputs[:, : nets.state_dim]
        asked = self.commands.draw(len(starts), 1, float(nets.speed), rng)[:, 0]
        if not self.is_prepared:
            nets.model.prepare(inputs, changes)
            nets.net.inputs.fit(np.hstack([starts, asked]), IGNORED_INPUT_STD)
            self.is_prepared = True
        # A running body is far outside the range of its first play.
        nets.model.net.restandardise(inputs)
        nets.net.restandardise(np.hstack([starts, asked]))
        refit_regressor(nets.model, self.model_block, inputs, changes, settings.model, rng)
        misses = changes[-_RECENT:] - nets.model.net.export()(inputs[-_RECENT:])
        feed = partial(self._feed, starts, misses - misses.mean(axis=0), rng)
        return descend(self.gait_block, [nets.optimiser], settings.updates, feed)

    def _feed(self, starts: np.ndarray, misses: np.ndarray, rng: np.random.Generator) -> Feed:
        """Later starts are drawn more often, since they are of the present gait.

        Each imagined step gets one of the model's real `misses`. Without them, the gait bounds
        along in a way that is safe only where the model is exact.
        """
        nets = self.nets
        shape = (BLOCK, self.nets.settings.batch_size)
        rows = (len(starts) * rng.power(2, shape)).astype(int)
        velocities = self.commands.draw(rows.size, self.unroll, float(nets.speed), rng)
        return {
            "start": starts.take(rows, axis=0, mode="clip"),
            "velocities": velocities.reshape(*shape, self.unroll, -1),
            "noise": misses.take(rng.integers(len(misses), size=(*shape, self.unroll)), axis=0),
        }
