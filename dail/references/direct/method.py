"""`direct`: the expert's policy, what its actions mean, and the learner's tracker, joined."""

from dail.control.arm_fit import learner_clock, learner_play, tracker
from dail.control.cartesian.fit import scene
from dail.control.cartesian.study import Study, asking_error
from dail.control.gripper.linear import widest_opening
from dail.experience.workspace import Workspace
from dail.method_table import Fitted
from dail.references.direct import steering_fit as steered
from dail.references.direct.source import Direct

_ASKED_EPISODES = 4
_EXACT = 0.01  # an expert whose actions change less than this reads only what the robots share


def obstacle(work: Workspace) -> str | None:
    """Why this expert cannot be asked about another robot's scene; None if it can."""
    if work.learner.layout.base:
        return steered.obstacle(work)
    return work.study if isinstance(work.study, str) else None


def fit(work: Workspace) -> Fitted:
    """Only the tracker needs training, and a reused alignment has that already."""
    if work.learner.layout.base:
        return steered.fit(work)
    study, layout = work.study, work.learner.layout
    assert isinstance(study, Study)  # `obstacle` was asked first
    widest = widest_opening(layout, learner_play(work))
    clock = learner_clock(work)
    direct = Direct(
        work.expert_policy,
        study.fill,
        study.arm,
        study.fingers,
        tracker(work, work.learner)[0],
        scene(layout),
        clock,
        max(widest, 1e-6),
        study.wrist,
    )
    asked = asking_error(work, study.fill, work.examples[:_ASKED_EPISODES])
    return Fitted(
        direct,
        {"step_error": study.arm_error, "asking_error": asked, "clock": clock},
        asked < _EXACT,
    )
