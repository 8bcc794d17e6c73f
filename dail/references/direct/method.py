"""`direct` as a `Method`. Only the body controller is trained."""

from dataclasses import replace
from typing import cast

import numpy as np

from dail.control.body_fit import BodyFit
from dail.control.cartesian.expert import CartesianExpert, cartesian_expert, expert_fill
from dail.control.cartesian.filling import fill_inputs, scene
from dail.control.gripper.linear import widest_opening
from dail.core.arrays import Affine
from dail.core.episodes import transitions
from dail.experience.expert import ExpertExperience
from dail.method_base import Fitted, RetargetingMethod, Setup, TransferData
from dail.references.direct.grip import Grip, opening_scale
from dail.references.direct.hand import DirectHand
from dail.references.direct.source import Direct
from dail.references.direct.steering_fit import fit_steering, why_not_steering
from dail.scenarios.layout import Layout

_ASKED_EPISODES = 4
_PER_LATE_STEP = 0.2  # by which the clock slows down, since foresight misses every change of course
_WHEN_LIMITED = 0.7  # of that clock; limits hold back each change of speed, and a script swings
_SLOW_CLOCK = 0.5
_DEEPER = 0.3  # steps below its floor, where the expert swings to; scripts wait for such a grip
_EXACT = 0.01  # an expert whose actions change less than this reads only what the robots share


class DirectMethod(RetargetingMethod):
    """For an expert whose actions are steps of its effector, or pushes on its body."""

    several_effectors = True

    def is_default(self, setup: Setup) -> bool:
        return setup.is_between_effectors

    def why_not_this_expert(self, data: TransferData) -> str | None:
        if data.learner.layout.body.base:
            return why_not_steering(data.expert)
        found = map(cartesian_expert, data.expert.limbs)
        return next((each for each in found if isinstance(each, str)), None)

    def source(self, data: TransferData) -> Fitted:
        layout = data.learner.layout
        if layout.body.base:
            return fit_steering(data.expert, layout)
        late = data.body.errors().get("late_steps", 0)
        clock = data.body.clock(1 / (1 + _PER_LATE_STEP * late))
        if late and data.learner.domain.is_limited:
            clock *= _WHEN_LIMITED
        # `why_not_this_expert` was asked first, so none is a reason.
        models = [cast(CartesianExpert, cartesian_expert(each)) for each in data.expert.limbs]
        hands = (
            _hand(model, limb, data.body.part_of(index), clock)
            for index, (model, limb) in enumerate(zip(models, layout.limbs, strict=True))
        )
        fill = expert_fill(data.expert)
        direct = Direct(data.expert.policy, fill, tuple(hands), scene(layout), clock, late)
        asked = _asking_error(data.expert, fill)
        figures = {
            "step_error": max(e.arm_error for e in models),
            "asking_error": asked,
            "clock": clock,
        }
        return Fitted(direct, figures, exact=asked < _EXACT)


def _hand(expert: CartesianExpert, learner: Layout, body: BodyFit, clock: float) -> DirectHand:
    grip = None
    if fingers := expert.fingers:
        scale = opening_scale(widest_opening(learner, body.play()), fingers.widest)
        firmness = body.errors().get("finger_speed", 0) / (clock * scale * fingers.speed + 1e-12)
        # At a slow clock, a whole command would otherwise be within the slack.
        slack = Grip.slack * (clock if clock < _SLOW_CLOCK else 1.0)
        grip = Grip(fingers, scale, max(firmness, 1.0), slack)
    lower = _DEEPER * expert.arm.speed * (np.arange(learner.position_dim) == 2)
    arm = replace(expert.arm, low=(expert.arm.low - lower).astype(np.float32))
    return DirectHand(arm, expert.wrist, grip)


def _asking_error(expert: ExpertExperience, fill: Affine) -> float:
    """The change in the expert's action when its state is filled in, as a share of the action."""
    episodes = expert.examples[:_ASKED_EPISODES]
    errors = []
    for episode in episodes:
        memory = expert.policy.memory(1)
        filled = fill(fill_inputs(expert.layout, [episode]))
        for state, real in zip(filled, episode.raw_actions, strict=True):
            action, memory = expert.policy.act(state[None], memory)
            errors.append(np.abs(action[0] - real).mean())
    return float(np.mean(errors) / max(np.abs(transitions(episodes).raw_action).mean(), 1e-12))
