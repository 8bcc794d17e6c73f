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
from dail.core.seeding import Rng
from dail.encoders.graph import Autoencoder
from dail.experience.robot import Experience
from dail.nn.block import Block
from dail.nn.fitting import batches, descend
from dail.nn.mlp import FIXED_OUTPUT_STD
from dail.robots.robot import Robot, Step
from dail.sampling.sampler import Sampler
from dail.scenarios.domains import Domain
from dail.scenarios.keys import LearnerFile
from dail.scenarios.parsing import parse_layout

_EPISODE_STEPS = 8  # neighbouring frames are alike, so many starts are worth more


class EncodedRobot(Robot):
    """`inner`, with features as its observation and the estimated effector as its achieved goal."""

    def __init__(self, inner: Robot, encoder: Encoder) -> None:
        spec = replace(inner.spec, observation_shape=encoder.readout.input_mean.shape)
        super().__init__(inner.name, inner.env, spec, inner.lanes)
        self._inner = inner
        self._encoder = encoder

    def close(self) -> None:
        """The inner robot belongs to its own sampler."""

    def _reset(self, seeds: Sequence[int]) -> np.ndarray:
        return self._encoder(self._inner.reset(seeds))

    def _step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        step = self._inner.step(actions, active)
        return step._replace(states=self._encoder(step.states))


def see_features(learner: Experience) -> tuple[Experience, Encoder, dict[str, Any]]:
    """The encoded learner, the encoder, and its error on unseen images."""
    settings = learner.settings.pixels
    nets = Autoencoder(learner.spec, settings, learner.stream("encoder"))

    def fit(rng: Rng) -> dict[str, float]:
        play = Play(learner.spec.action_dim)
        episodes = learner.sampler.steps(play, settings.steps, rng, horizon=_EPISODE_STEPS)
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

    diagnosis = learner.fitted("encoder", nets, fit)
    encoder = nets.export()
    sampler = Sampler(lambda: EncodedRobot(learner.sampler.robot, encoder))
    layout = parse_layout(LearnerFile(frame=learner.layout.frame), sampler.spec, sampler.name)
    encoded = Domain(learner.domain.name, layout, None, sampler, None, [])
    return replace(learner, domain=encoded), encoder, diagnosis
