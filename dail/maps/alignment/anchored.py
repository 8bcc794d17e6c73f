"""GAMA with the losses that leave the state map only one way to be right.

`gama` with the learner's effector passed around `f` too, a single start (with over three actions,
it gets the updates of all eight), a small constant adversarial weight, an L1 cloning loss, an
action map that also sees the learner's observation, and two more losses:

- Anchor: the effector read from `f(s)` is the learner's.
- Effect, with up to three actions: for any expert action `a`, `g(a, s)` moves the learner as `a`
  moves the expert.
"""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from dail.config.maps import AlignmentSettings
from dail.maps.alignment.graph import Alignment, Graph, Imagined, model_mismatch
from dail.nn.discriminator import Transition
from dail.nn.placeholders import Shapes
from dail.nn.regressor import smooth_l1
from dail.scenarios.layout import Layout


class AnchoredAlignment(Alignment):
    """Needs each domain's `layout`, and the expert's `readout` of its effector."""

    knows_effector = True

    def __init__(
        self, env: Mapping[str, Shapes], settings: AlignmentSettings, rng: np.random.Generator
    ) -> None:
        super().__init__(env, settings, rng)
        expert: Layout = env["expert"]["layout"]
        learner: Layout = env["learner"]["layout"]
        self.position_dim = expert.position.size
        # Points that both observations hold can be compared column by column.
        pairs = [
            (theirs, ours)
            for theirs, ours in zip(
                [each.position for each in (*expert.hands, *expert.things)],
                [each.position for each in (*learner.hands, *learner.things)],
                strict=True,
            )
            if theirs[0] < expert.spec.observation_dim and ours[0] < self.size
        ]
        self.anchored_columns = tuple(column for theirs, _ in pairs for column in theirs)
        self.points = learner.points([ours for _, ours in pairs])

    def map_losses(
        self, graph: Graph, step: Imagined, proxy_action: tf.Tensor, real: Transition
    ) -> dict[str, tuple[float, tf.Tensor]]:
        """The weight and the value of the cloning, anchor, dynamics and effect losses."""
        readout = graph["expert"]["readout"]
        state = step.state
        mapped = step.fake.state
        observation = mapped[:, : -2 * self.position_dim]

        anchor = readout.loss(observation, state[:, self.size :][:, : self.position_dim])
        if self.anchored_columns:
            points = tf.matmul(state[:, : self.size], self.points.matrix[: self.size])
            gap = (
                tf.gather(observation, self.anchored_columns, axis=1) - points - self.points.offset
            )
            anchor += smooth_l1(
                gap / tf.gather(self.state_map.outputs.std.value(), self.anchored_columns)
            )

        losses = super().map_losses(graph, step, proxy_action, real)
        losses["anchor_loss"] = self.settings.anchor, anchor
        if self.is_large:  # spare joints would meet the effect loss by tilting the hand
            return losses
        # The expert's recorded actions are unpaired with these states, so they serve as any action.
        tried = graph["learner"]["dynamics"].predict(state, self.map_action(real.action, state))
        after = self.time_ratio.rescaled(mapped, self.map_state(tried))
        effect = model_mismatch(graph, Transition(mapped, real.action, after))
        return losses | {"effect_loss": (self.settings.effect, effect)}
