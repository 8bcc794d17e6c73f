"""What a transfer has to beat. `random` and `ik` store no controller, so they are not here."""

from dail.control.reference import Reaching, Retargeting
from dail.controllers.interface import Controller
from dail.controllers.wrappers import Viewed
from dail.core.arrays import side_by_side
from dail.maps.gama.method import aligner
from dail.method_base import Stage, TransferData


def _unaligned(data: TransferData) -> Controller:
    """The expert's policy as it is."""
    return data.expert.policy


def _straight(data: TransferData) -> Controller:
    """The learner's effector sent to the goal, with no expert."""
    return Retargeting(Reaching(data.learner.layout.goal), data.body.controller())


def _proxy_bc(data: TransferData) -> Controller:
    """The learner's own proxy policy, given the target task's goal."""
    layout = data.learner.layout
    if data.settings.proxy_policy == "ddpg":  # it was trained in the learner's own frame
        layout = layout.in_own_frame()
    view = side_by_side(layout.observation, layout.position, layout.goal)
    return Viewed(aligner(data).learner.policy()[0], view)


STORED_BASELINES: dict[str, Stage] = {
    "unaligned": _unaligned,
    "proxy_bc": _proxy_bc,
    "straight": _straight,
}
