"""What a transfer has to beat. `random` and `ik` store no controller, so they are not here."""

from dail.control.arm_fit import tracker
from dail.control.learned.controller import Reaching
from dail.controllers.interface import Controller
from dail.controllers.wrappers import Viewed
from dail.core.arrays import side_by_side
from dail.core.startup import start_tensorflow
from dail.experience.workspace import Workspace


def unaligned(work: Workspace) -> Controller:
    """The expert's policy as it is."""
    return work.expert_policy


def straight(work: Workspace) -> Controller:
    """The learner's effector sent to the goal, with no expert."""
    return Reaching(tracker(work, work.learner)[0], work.learner.layout.goal)


def proxy_bc(work: Workspace) -> Controller:
    """The learner's own proxy policy, given the target task's goal."""
    start_tensorflow()
    from dail.maps.gama.proxy import proxy_actor

    layout = work.learner.layout
    if work.settings.proxy_policy == "ddpg":  # it was trained in the learner's own frame
        layout = layout.in_own_frame()
    view = side_by_side(layout.observation, layout.position, layout.goal)
    return Viewed(proxy_actor(work, work.learner)[0], view)
