"""Fine-tuning's networks: a residual actor and twin critics (TD3, Fujimoto et al. 2018)."""

from functools import partial

import numpy as np
import tensorflow as tf

from dail.config import Settings
from dail.nn.block import Losses, Step, compile_step, rows_spec
from dail.nn.discriminator import Discriminator, Transition
from dail.nn.mlp import MLP, fan_in_uniform
from dail.nn.optimiser import Adam
from dail.nn.placeholders import Placeholders
from dail.rl.residual.controller import Residual

_POLYAK = 0.02


class ResidualNets(tf.Module):
    """All read a *view*: see `Residual.view`, which ends with the transferred action.

    The discriminator reads the geometry alone, which means the same in both domains.
    """

    def __init__(
        self,
        view: int,
        geometry: int,
        actions: int,
        settings: Settings,
        rng: np.random.Generator,
        gradient_penalty: float = 0.0,
    ) -> None:
        super().__init__()
        self.settings = settings.finetune
        self.actions = actions
        hidden = self.settings.hidden
        self.actor = MLP(fan_in_uniform([view, *hidden, actions], rng, last_scale=0.0), "relu")
        first = [fan_in_uniform([view + actions, *hidden, 1], rng, 0.1) for _ in range(2)]
        self.critics = [MLP(each, "relu", layer_norm=True) for each in first]
        self.targets = [MLP(each, "relu", layer_norm=True, trainable=False) for each in first]
        shapes = {"state_dim": geometry, "goal_dim": geometry, "action_dim": 0}
        self.discriminator = Discriminator(shapes, settings.maps, rng, gradient_penalty)
        self.is_penalised = gradient_penalty > 0
        self.actor_optimiser = Adam(self.actor.learned(), self.settings.actor_rate, clip=1.0)
        learned = [each for critic in self.critics for each in critic.learned()]
        self.critic_optimiser = Adam(learned, self.settings.critic_rate)

    def set_statistics(self, views: np.ndarray) -> None:
        """Standardise every network's input by these [N, view] rows."""
        mean = views.mean(axis=0)
        std = np.maximum(views.std(axis=0), 0.01)
        self.actor.inputs.set(mean, std)
        extra = (0, self.actions)
        for each in (*self.critics, *self.targets):
            each.inputs.set(np.pad(mean, extra), np.pad(std, extra, constant_values=0.5))

    def act(self, view: tf.Tensor) -> tf.Tensor:
        """[N, action_dim] actions, as `Residual` computes them."""
        return tf.tanh(
            tf.atanh(Residual.short_of_bound * view[:, -self.actions :]) + self.actor(view)
        )

    def belief(self, geometry: np.ndarray) -> np.ndarray:
        """[N]: the discriminator's belief that each row of `geometry` is the expert's."""
        return self.discriminator.score(as_transition(tf.constant(geometry, tf.float32))).numpy()


def as_transition(geometry: tf.Tensor) -> Transition:
    """What the discriminator takes, for one that looks at where things are and not at actions."""
    return Transition(geometry, geometry[:, :0], geometry)


def _critic_step(
    nets: ResidualNets,
    view: tf.Tensor,
    action: tf.Tensor,
    disc_reward: tf.Tensor,
    is_not_terminal: tf.Tensor,
    next_view: tf.Tensor,
    noise: tf.Tensor,
) -> Losses:
    after = tf.concat([next_view, tf.clip_by_value(nets.act(next_view) + noise, -1, 1)], axis=1)
    next_value = tf.minimum(*(each(after)[:, 0] for each in nets.targets))
    target = disc_reward + nets.settings.discount * is_not_terminal * next_value
    with tf.GradientTape() as tape:
        values = [each(tf.concat([view, action], axis=1))[:, 0] for each in nets.critics]
        loss = tf.add_n([tf.reduce_mean(tf.square(each - target)) for each in values])
    nets.critic_optimiser.minimise(tape, loss)
    for critic, follower in zip(nets.critics, nets.targets, strict=True):
        for new, old in zip(critic.learned(), follower.learned(), strict=True):
            old.assign_add(_POLYAK * (new - old))
    return {"critic_loss": loss}


def _actor_step(nets: ResidualNets, view: tf.Tensor, train_actor: tf.Tensor) -> Losses:
    with tf.GradientTape() as tape:
        action = nets.act(view)
        change = tf.reduce_mean(tf.reduce_sum(tf.square(action - view[:, -nets.actions :]), 1))
        value = tf.reduce_mean(nets.critics[0](tf.concat([view, action], axis=1)))
        loss = nets.settings.change_penalty * change - value
    nets.actor_optimiser.minimise(tape, loss, train_actor, rest=True)
    return {"value": value, "action_change": change}


def residual_steps(nets: ResidualNets, ph: Placeholders) -> dict[str, Step]:
    """The compiled `disc_critic`, `actor` and `discriminator` updates. `ph` is the learner's."""
    view, after = (
        rows_spec(name, nets.actor.weights[0].shape[0]) for name in ("view", "next_view")
    )
    size = nets.discriminator.net.weights[0].shape[0]

    def discriminate(real: tf.Tensor, fake: tf.Tensor, train_disc: tf.Tensor) -> Losses:
        return nets.discriminator.update(as_transition(real), as_transition(fake), True, train_disc)

    outcome = ph["disc_reward"], ph["is_not_terminal"], after
    critic = view, ph["action"], *outcome, rows_spec("noise", nets.actions)
    sides = rows_spec("real", size), rows_spec("fake", size)
    return {
        "disc_critic": compile_step(partial(_critic_step, nets), *critic),
        "actor": compile_step(
            partial(_actor_step, nets), view, tf.TensorSpec([], name="train_actor")
        ),
        "discriminator": compile_step(discriminate, *sides, ph["train_disc"]),
    }
