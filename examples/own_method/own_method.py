"""A method as a plug-in: do what the expert's effector did in the most similar scene.

pip install examples/own_method
dail transfer reach-embodiment --method nearest
"""

from dataclasses import dataclass

import numpy as np

from dail.methods import EFFECTOR, Fitted, RetargetingMethod, Target


@dataclass(frozen=True)
class Nearest:
    """A reference source. It is stored field by field, and exports if it uses the array API.

    Attributes:
        goal: Reads the learner's goal from its state, in the expert's frame.
        ways: [examples, position_dim], from the expert's effector to its goal.
        steps: [examples, position_dim], the step that the effector made next.
    """

    goal: object
    ways: np.ndarray
    steps: np.ndarray

    def memory(self, count):
        return {}

    def next_reference(self, state, body, memory):
        xp = state.__array_namespace__()
        position = body.effector(state)[:, : self.steps.shape[1]]
        gaps = (self.goal(state) - position)[:, None, :] - self.ways
        step = xp.take(self.steps, xp.argmin(xp.sum(gaps * gaps, axis=2), axis=1), axis=0)
        return {EFFECTOR: Target(position + step, step)}, {}


class NearestMethod(RetargetingMethod):
    """dail gives it the learner's body controller, and its row of the table."""

    controllers = (Nearest,)

    def why_not(self, setup):
        layout = setup.expert.layout
        if layout.object_count or layout.goal.size != layout.position_dim:
            return "it needs a goal for the effector, and no objects"
        return super().why_not(setup)

    def source(self, data):
        expert = data.expert.layout
        states = np.concatenate([each.states[:-1] for each in data.expert.demonstrations])
        after = np.concatenate([each.states[1:] for each in data.expert.demonstrations])
        ways = expert.goal(states) - expert.position(states)
        steps = expert.position(after) - expert.position(states)
        return Fitted(Nearest(data.learner.layout.goal, ways, steps), {"examples": len(ways)})
