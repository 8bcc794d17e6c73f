"""Adversarial alignment by GAMA (Kim et al. 2020, arXiv 1910.00105)."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from dail.config.maps import AlignmentSettings
from dail.core.arrays import Affine
from dail.maps.alignment.timing import TimeRatio
from dail.nn.block import Losses, Step, compile_step
from dail.nn.discriminator import Discriminator, Transition
from dail.nn.mlp import MLP, fan_in_uniform
from dail.nn.optimiser import Adam
from dail.nn.placeholders import Placeholders, Shapes
from dail.nn.regressor import smooth_l1

_FEW_ACTIONS = 3
_WHEN_LARGE = 0.25  # of the dynamics weight; at more, f bends space and g tilts the hand
Graph = Mapping[str, Mapping[str, Any]]


def observation_dim(shapes: Shapes) -> int:
    """The number of state columns that the state map changes: all but the goals."""
    return shapes["state_dim"] - shapes.get("goal_dim", 0)


class Imagined(NamedTuple):
    """One learner state taken through the maps."""

    state: tf.Tensor
    action: tf.Tensor  # g(expert(f(state)))
    fake: Transition  # what the expert's domain sees of that step


class Alignment(tf.Module):
    """The state map, the action map and their discriminator. Goals pass through unchanged.

    `rewrite` is a `Passing`'s. The compiled steps take it as a constant when they first run.
    What an action does to a larger arm depends on its pose, so its action map sees that too.
    """

    knows_effector = False
    rewrite: Affine | None = None

    def __init__(
        self, env: Mapping[str, Shapes], settings: AlignmentSettings, rng: np.random.Generator
    ) -> None:
        super().__init__()
        expert, learner = env["expert"], env["learner"]
        self.settings = settings
        self.size = observation_dim(learner)
        self.is_large = learner["action_dim"] > _FEW_ACTIONS and "layout" in learner
        self.seeks_effector = self.is_large and not learner["layout"].has_effector
        self.goal_size = (learner["state_dim"] - self.size) // 2
        self.has_goals = learner["state_dim"] > self.size
        self.time_ratio = TimeRatio()
        self.action_map_sees_observation = (
            self.knows_effector or self.is_large or settings.action_map_sees_state
        )

        def network(inputs: int, outputs: int) -> MLP:
            matrices = fan_in_uniform([inputs, *settings.hidden, outputs], rng, last_scale=0.3)
            return MLP(matrices, "silu", skip=True)

        context = self.size * self.action_map_sees_observation
        self.state_map = network(self.size, observation_dim(expert))
        self.action_map = network(expert["action_dim"] + context, learner["action_dim"])
        self.discriminator = Discriminator(expert, settings, rng)
        maps = [*self.state_map.learned(), *self.action_map.learned()]
        self.optimiser = Adam(maps, settings.learning_rate, clip=1.0)

    def first_weights(self, rng: np.random.Generator) -> list[tuple[MLP, list[np.ndarray]]]:
        """Each network, with newly drawn matrices for it."""
        drawn = []
        for net, last in (self.state_map, 0.3), (self.action_map, 0.3), (self.discriminator.net, 1):
            sizes = [net.weights[0].shape[0], *(each.shape[1] for each in net.weights)]
            drawn.append((net, fan_in_uniform(sizes, rng, last)))
        return drawn

    def restart(self, rng: np.random.Generator) -> None:
        """Take new first weights, and forget what the optimisers have seen."""
        for net, matrices in self.first_weights(rng):
            for each in net.learned():
                each.assign(tf.zeros_like(each))
            for each, matrix in zip(net.weights, matrices, strict=True):
                each.assign(matrix.astype(np.float32))
        self.optimiser.reset()
        self.discriminator.optimiser.reset()

    def map_state(self, state: tf.Tensor, graph: Graph | None = None) -> tf.Tensor:
        """f: from the learner's [N, state_dim] states to the expert's.

        In the proxy task, the achieved goal is the effector. Passed around f, it would let cloning
        succeed with any f at all, so it is read from f's output by the `graph`'s readout.
        """
        own, goals = state[:, : self.size], state[:, self.size :]
        observation = self.state_map(own)
        if self.rewrite is not None:
            observation = (
                tf.concat([observation, own], 1) @ self.rewrite.matrix + self.rewrite.offset
            )
            if graph and not self.knows_effector:
                effector = graph["expert"]["readout"].net(observation)
                goals = tf.concat([effector, goals[:, effector.shape[1] :]], axis=1)
        return tf.concat([observation, goals], axis=1)

    def map_action(self, action: tf.Tensor, state: tf.Tensor) -> tf.Tensor:
        """g: from the expert's [N, action_dim] actions to the learner's, in [-1, 1]."""
        if self.action_map_sees_observation:
            action = tf.concat([action, state[:, : self.size]], axis=1)
        return tf.tanh(self.action_map(action))

    def imagine(self, graph: Graph, state: tf.Tensor) -> Imagined:
        """Act on the learner's `state` through the maps, and step the learner's model."""
        mapped = self.map_state(state, graph)
        expert_action = graph["expert"]["policy"].act(mapped)
        action = self.map_action(expert_action, state)
        after = self.map_state(graph["learner"]["dynamics"].predict(state, action), graph)
        after = self.time_ratio.rescaled(mapped, after)
        return Imagined(state, action, Transition(mapped, expert_action, after))

    def map_losses(
        self, graph: Graph, step: Imagined, proxy_action: tf.Tensor, real: Transition
    ) -> dict[str, tuple[float, tf.Tensor]]:
        """Weights and losses of the maps, besides the adversarial one."""
        # A graph whose expert's model was never fitted has the paper's two losses alone.
        is_fitted = tf.cast(graph["expert"]["dynamics"].optimiser.count > 0, tf.float32)
        dynamics = self.settings.dynamics * (_WHEN_LARGE if self.is_large else 1)
        error = step.action - proxy_action
        is_exact = self.action_map_sees_observation  # without the pose, g has to strike an average
        # With no goals, f would send all states to one at rest, which obeys any model.
        more = {} if self.has_goals else {"spread_loss": (is_fitted, _spread(step.fake, real))}
        if self.seeks_effector:
            more["arrival_loss"] = is_fitted, _from_goals(step.fake, real, self.goal_size)
        return more | {
            "cloning_loss": (
                self.settings.cloning,
                smooth_l1(error) if is_exact else tf.reduce_mean(tf.square(error)),
            ),
            "dynamics_loss": (dynamics * is_fitted, model_mismatch(graph, step.fake)),
        }


def _from_goals(fake: Transition, real: Transition, size: int) -> tf.Tensor:
    """The nearer half of the mapped effectors' distances from their goals, in the goals' spread.

    A proxy episode spends most of its steps at its goal. Nothing else says where the hand is.
    """
    ways = fake.state[:, -2 * size : -size] - fake.state[:, -size:]
    distances = tf.sort(tf.sqrt(tf.reduce_sum(tf.square(ways), axis=1) + 1e-12))
    nearer = distances[: tf.shape(distances)[0] // 2]
    return tf.reduce_mean(nearer) / tf.reduce_mean(tf.math.reduce_std(real.state[:, -size:], 0))


def _spread(fake: Transition, real: Transition) -> tf.Tensor:
    """The mean squared logarithm of the ratio of each state column's deviations."""
    ours, theirs = (tf.math.reduce_variance(each.state, 0) + 1e-4 for each in (fake, real))
    return tf.reduce_mean(tf.square(tf.math.log(ours / theirs) / 2))


def model_mismatch(graph: Graph, step: Transition) -> tf.Tensor:
    """How far `step` is from the expert's model, in standard deviations of each column's change."""
    model = graph["expert"]["dynamics"]
    gap = (step.next_state - model.predict(step.state, step.action))[:, : model.size]
    return smooth_l1(gap / tf.maximum(model.net.outputs.std, 1e-4))


def alignment_steps(
    nets: Alignment, graph: Graph, ph: Mapping[str, Placeholders]
) -> tuple[Step, Step]:
    """One step that updates maps and discriminator once each, and one that only measures."""

    def losses_of(
        real: Transition, state: tf.Tensor, proxy_action: tf.Tensor, gen_weight: tf.Tensor
    ) -> tuple[tf.Tensor, Losses, Transition]:
        step = nets.imagine(graph, state)
        fooling = tf.reduce_mean(tf.nn.softplus(-nets.discriminator.logits(step.fake)))
        terms = nets.map_losses(graph, step, proxy_action, real)
        terms["adversarial_loss"] = (gen_weight, fooling)
        total = tf.add_n([weight * loss for weight, loss in terms.values()])
        return total, {name: loss for name, (_, loss) in terms.items()}, step.fake

    def update(*inputs: tf.Tensor) -> Losses:
        real = Transition(*inputs[:3])
        state, proxy_action, is_training, train_disc, gen_weight = inputs[3:]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(list(nets.optimiser.parameters))
            total, losses, fake = losses_of(real, state, proxy_action, gen_weight)
        nets.optimiser.minimise(tape, total)
        return losses | nets.discriminator.update(real, fake, is_training, train_disc)

    def measure(*inputs: tf.Tensor) -> Losses:
        real = Transition(*inputs[:3])
        _, losses, fake = losses_of(real, inputs[3], inputs[4], 0.0)
        return losses | nets.discriminator.losses(real, fake)

    data = [ph["expert"][key] for key in ("state", "raw_action", "next_state")]
    data += [ph["learner"][key] for key in ("state", "raw_action")]
    switches = [ph["learner"][key] for key in ("is_training", "train_disc", "gen_weight")]
    return compile_step(update, *data, *switches), compile_step(measure, *data)
