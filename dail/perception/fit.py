"""A learner that sees only images becomes one that sees features; any method then applies.

In training it is told where its effector is, during its first random play and never again.
In acting it is told the image and the desired goal.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dail.controllers.behaviours import Play
from dail.controllers.vision import Encoder
from dail.core.seeding import stream
from dail.experience.workspace import Rng, Workspace
from dail.nn.block import Block
from dail.nn.fitting import batches, descend
from dail.nn.mlp import FIXED_OUTPUT_STD
from dail.perception.graph import Autoencoder
from dail.robots.robot import Batch, Step
from dail.sampling.sampler import Sampler
from dail.scenarios.domains import Domain
from dail.scenarios.file import LearnerFile
from dail.scenarios.layout import Layout

_EPISODE_STEPS = 8  # neighbouring frames are alike, so many starts are worth more


class EncodedBatch:
    """`inner`, with features as its observation and the estimated effector as its achieved goal."""

    def __init__(self, inner: Batch, encoder: Encoder) -> None:
        self.inner, self.encoder = inner, encoder
        self.name, self.lanes, self.env = inner.name, inner.lanes, inner.env
        self.spec = replace(inner.spec, observation_shape=encoder.readout.input_mean.shape)

    def reset(self, seeds: Sequence[int]) -> np.ndarray:
        """The inner batch's first states, encoded."""
        return self.encoder(self.inner.reset(seeds))

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        """The inner batch's step, encoded."""
        step = self.inner.step(actions, active)
        return step._replace(states=self.encoder(step.states))

    def close(self) -> None:
        """The inner batch belongs to its own sampler."""


def see_features(work: Workspace) -> tuple[Workspace, Encoder, dict[str, Any]]:
    """The workspace with the encoded learner, the encoder, and its error on unseen images."""
    learner, settings = work.learner, work.settings.pixels
    nets = Autoencoder(learner.spec, settings, stream(work.settings.seed, "learner", "encoder"))

    def fit(rng: Rng) -> dict[str, float]:
        play = Play(learner.spec.action_dim)
        episodes = learner.live.steps(play, settings.steps, rng, horizon=_EPISODE_STEPS)
        states = np.concatenate([episode.states for episode in episodes])
        fitting, unseen = np.split(states, [len(states) - min(200, len(states) // 10)])
        pixels = fitting[:, : nets.pixels].astype(np.uint8)
        columns = {"pixels": pixels, "effector": fitting[:, learner.spec.achieved]}
        nets.readout.outputs.fit(columns["effector"], FIXED_OUTPUT_STD)
        small = nets.thumbnails(pixels[:1000]).numpy()
        spread = max(float(np.sqrt(small.var(axis=0).mean())), FIXED_OUTPUT_STD)
        nets.decoder.outputs.set(small.mean(axis=0), np.full(small.shape[1], spread))
        descend(
            Block(nets.step()),
            [nets.optimiser],
            settings.updates,
            lambda: batches(columns, settings.batch_size, rng),
        )
        found = nets.export()(unseen)[:, -2 * nets.goal_dim : -nets.goal_dim]
        error = np.linalg.norm(found - unseen[:, learner.spec.achieved], axis=1).mean()
        return {"locating_error": float(error)}

    diagnosis = work.fitted(learner, "encoder", nets, fit)
    encoder = nets.export()
    sampler = Sampler(lambda: EncodedBatch(learner.live.batch, encoder))
    layout = Layout.parse(LearnerFile(frame=learner.layout.frame), sampler.spec, sampler.name)
    encoded = Domain(learner.name, layout, None, sampler, None, [])
    return replace(work, learner=encoded), encoder, diagnosis
