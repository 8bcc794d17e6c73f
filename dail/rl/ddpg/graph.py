"""Goal-conditioned DDPG (Lillicrap et al. 2016)."""

from functools import partial

import numpy as np
import tensorflow as tf

from dail.config import Settings
from dail.controllers.actor import Actor
from dail.nn.block import Losses, Step, compile_step
from dail.nn.heads import goal_features
from dail.nn.mlp import MLP, fan_in_uniform, variable
from dail.nn.networks import layer_matrices
from dail.nn.optimiser import Adam
from dail.nn.placeholders import Placeholders, Shapes
from dail.rl.ddpg.lookahead import Lookahead


class ActorCritic(tf.Module):
    """Actor, critic, their targets and their optimisers."""

    def __init__(self, shapes: Shapes, settings: Settings, rng: np.random.Generator) -> None:
        super().__init__()
        self.achieved_dim = shapes.get("achieved_dim", 0)
        self.settings = ddpg = settings.ddpg.for_robot(shapes["action_dim"], self.achieved_dim)
        decisions = shapes.get("horizon", 50) / ddpg.action_repeat
        by_horizon = float(np.clip(1 - 1.5 / decisions, 0.9, 0.99))
        self.discount = by_horizon if ddpg.discount is None else ddpg.discount
        features, actions = shapes["state_dim"] + self.achieved_dim, shapes["action_dim"]

        def layers(inputs: int, outputs: int, scale: float) -> tuple[list[np.ndarray], str]:
            if settings.network:
                return layer_matrices(
                    settings.network, inputs, outputs, scale, actions, settings.net, rng
                )
            return fan_in_uniform([inputs, *ddpg.hidden, outputs], rng, last_scale=0.1), "relu"

        actor, critic = layers(features, actions, 0.01), layers(features + actions, 1, 1.0)
        self.actor = MLP(*actor)
        self.critic = MLP(*critic, layer_norm=not settings.network)
        self.target_actor = MLP(*actor, trainable=False)
        self.target_critic = MLP(*critic, layer_norm=not settings.network, trainable=False)
        self.actor_optimiser = Adam(self.actor.learned(), ddpg.learning_rate)
        self.critic_optimiser = Adam(self.critic.learned(), ddpg.learning_rate)
        self.clone_optimiser = Adam(self.actor.learned(), settings.clone.learning_rate)
        self.value_range = variable([-1e30, 1e30], trainable=False)
        self.lookahead = (
            Lookahead(shapes["state_dim"], actions, self.achieved_dim, rng)
            if ddpg.lookahead and self.achieved_dim
            else None
        )

    def set_statistics(self, mean: np.ndarray, std: np.ndarray) -> None:
        """Standardise the features by these, in all four networks."""
        actions = (0, self.actor.weights[-1].shape[1])
        for actor, critic in ((self.actor, self.critic), (self.target_actor, self.target_critic)):
            actor.inputs.set(mean, std)
            critic.inputs.set(np.pad(mean, actions), np.pad(std, actions, constant_values=1))
        if self.lookahead:
            self.lookahead.set_statistics(mean, std)

    def features(self, state: tf.Tensor) -> tf.Tensor:
        """The networks' input: the state, and the way to its goal."""
        return goal_features(state, self.achieved_dim)

    def act(self, state: tf.Tensor) -> tf.Tensor:
        """[N, action_dim] actions in [-1, 1]."""
        return tf.tanh(self.actor(self.features(state)))

    def follow(self, share: float) -> None:
        """Move the target networks this share of the way to their sources."""
        for source, target in ((self.actor, self.target_actor), (self.critic, self.target_critic)):
            for new, old in zip(source.learned(), target.learned(), strict=True):
                old.assign_add(share * (new - old))

    def export(self) -> Actor:
        """The actor in NumPy."""
        return Actor(self.actor.export(), self.achieved_dim)


def value(critic: MLP, features: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
    """Q(s, a), [N]."""
    return critic(tf.concat([features, action], axis=1))[:, 0]


def critic_step(
    nets: ActorCritic,
    state: tf.Tensor,
    action: tf.Tensor,
    reward: tf.Tensor,
    next_state: tf.Tensor,
    is_not_terminal: tf.Tensor,
) -> Losses:
    """One step towards Q(s, a) = r + discount * Q'(s', actor'(s')), clipped to what is possible."""
    after = nets.features(next_state)
    next_value = value(nets.target_critic, after, tf.tanh(nets.target_actor(after)))
    target = reward + nets.discount * is_not_terminal * next_value
    target = tf.clip_by_value(target, nets.value_range[0], nets.value_range[1])
    with tf.GradientTape() as tape:
        estimate = value(nets.critic, nets.features(state), action)
        loss = tf.reduce_mean(tf.square(estimate - target))
    nets.critic_optimiser.minimise(tape, loss)
    # The clip would hide a NaN reward.
    losses = {"critic_loss": loss, "value": tf.reduce_mean(estimate + 0 * reward)}
    if nets.lookahead:
        losses["lookahead_loss"] = nets.lookahead.learn(state, action, next_state)
    return losses


def actor_step(nets: ActorCritic, state: tf.Tensor) -> Losses:
    """One step up Q(s, actor(s)), less the action penalty; then the targets follow."""
    features = nets.features(state)
    with tf.GradientTape() as tape:
        output = nets.actor(features)
        action = tf.tanh(output)
        loss = (
            -tf.reduce_mean(value(nets.critic, features, action))
            + nets.settings.action_penalty * tf.reduce_mean(tf.square(action))
            + 1e-3 * tf.reduce_mean(tf.square(output))  # a saturated tanh has no gradient
        )
        if nets.lookahead:
            goal = state[:, -nets.achieved_dim :]
            loss += nets.settings.lookahead * nets.lookahead.distance(state, action, goal)
    nets.actor_optimiser.minimise(tape, loss)
    nets.follow(nets.settings.polyak)
    return {"actor_loss": loss}


def ddpg_steps(nets: ActorCritic, ph: Placeholders) -> dict[str, Step]:
    """`disc_critic` is the critic's step with the discriminator's score as the reward."""

    def critic_on(reward: str) -> Step:
        keys = ("state", "action", reward, "next_state", "is_not_terminal")
        return compile_step(partial(critic_step, nets), *(ph[key] for key in keys))

    return {
        "critic": critic_on("reward"),
        "disc_critic": critic_on("disc_reward"),
        "actor": compile_step(partial(actor_step, nets), ph["state"]),
    }
