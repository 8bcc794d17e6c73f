"""`shadow`: a virtual expert runs beside the learner, whose effector follows it."""

from dataclasses import dataclass

import numpy as np

from dail.policies.network import Affine, Array, Controller, Memory, Network, clip, join
from dail.policies.tracker import Tracker, length


def pace(lag: Array, step: Array, tracker_stride: float, expert_stride: float) -> Array:
    """The share of the expert's `step` to take now, so that a slow learner keeps up.

    The floor keeps a reference that cannot be reached from stalling the expert for good.
    """
    xp = lag.__array_namespace__()
    patience = clip(1.5 - lag / (tracker_stride * expert_stride) ** 0.5, 0.2, 1.0)
    return patience * (1.5 * tracker_stride / xp.maximum(length(step), 1.5 * tracker_stride))


@dataclass(frozen=True)
class VirtualExpert:
    """Learned models of the expert's *body*: its observation and achieved goal.

    `model` maps (body, action) to the body's change, and `informed_model` does so knowing the
    objects' change. `rewrite` maps (body, objects) to the body with those objects written in.
    `hand_model` maps (opening, its last change, action) to an empty gripper's next change.
    """

    policy: Controller
    starts: np.ndarray
    low: np.ndarray
    high: np.ndarray
    effector: Affine
    stride: float
    model: Network
    informed_model: Network | None
    rewrite: Affine
    hand_model: Network | None

    def nearest_start(self, position: Array) -> Array:
        xp = position.__array_namespace__()
        places = self.effector(self.starts)[:, : position.shape[1]]
        gaps = position[:, None, :] - places[None, :, :]
        return xp.take(self.starts, xp.argmin(xp.sum(gaps * gaps, axis=2), axis=1), axis=0)

    def advance(self, body: Array, action: Array, share: Array, moved: Array) -> Array:
        """The body after `share` of a step in which the real objects `moved`."""
        xp = body.__array_namespace__()
        known = clip(body, self.low, self.high)
        if self.informed_model is None:
            change = self.model(join(known, action))
        else:
            change = self.informed_model(join(known, action, moved / xp.maximum(share, 0.25)))
        return clip(body + share * change, self.low, self.high)


@dataclass(frozen=True)
class Shadow:
    """`objects` and `goal` read the learner's state, in the expert's frame."""

    expert: VirtualExpert
    tracker: Tracker
    objects: Affine
    goal: Affine
    position_dim: int

    def memory(self, count: int) -> Memory:
        sizes = {
            "body": self.expert.starts.shape[1],
            "expert_action": self.expert.model.input_mean.shape[0] - self.expert.starts.shape[1],
            "pace": 1,
            "lag": 1,
        } | ({"objects": self.objects.size} if self.objects.size else {})
        own = {name: np.zeros((count, size), np.float32) for name, size in sizes.items()}
        return own | self.tracker.memory(count)

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        xp, expert, size = state.__array_namespace__(), self.expert, self.position_dim
        position = self.tracker.effector(state)[:, :size]
        seen = {"objects": self.objects(state)} if self.objects.size else {}

        moved = seen["objects"] - memory["objects"] if seen else None
        body = expert.advance(memory["body"], memory["expert_action"], memory["pace"], moved)
        body = xp.where(memory["started"] > 0, body, expert.nearest_start(position))
        body = expert.rewrite(join(body, *seen.values()))

        wish, _ = expert.policy.act(join(body, self.goal(state)), {})
        here = expert.effector(body)
        step = (
            expert.model(join(clip(body, expert.low, expert.high), wish)) @ expert.effector.matrix
        )
        if expert.hand_model is not None:
            # A gripper that holds something does not move, but it must go on squeezing.
            opening = here[:, size:]
            before = (opening - expert.effector(memory["body"])[:, size:]) * memory["started"]
            step = join(step[:, :size], expert.hand_model(join(opening, before, wish)))
        lag = length(here[:, :size] - position)
        share = pace(lag, step[:, :size], self.tracker.stride, expert.stride)

        action, tracked = self.tracker.follow(state, here + share * step, share * step, memory)
        own = {"body": body, "expert_action": wish, "pace": share, "lag": lag}
        return action, own | seen | tracked
