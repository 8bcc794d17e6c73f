"""`replay` as a `Method`: from the demonstrations to their pieces."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dail.control.gripper.linear import widest_opening
from dail.controllers.behaviours import Acting
from dail.core.episodes import Episode
from dail.experience.expert import ExpertExperience
from dail.method_base import Fitted, RetargetingMethod, Setup, TransferData
from dail.references.replay.analysis import Analysis, analyse, anchors_of
from dail.references.replay.anchors import FIRST_OBJECT
from dail.references.replay.cutting import cut
from dail.references.replay.ensemble_fit import fit_ensemble
from dail.references.replay.pushing_fit import fit_pushing
from dail.references.replay.source import Grasp, Replay, scene_of
from dail.scenarios.layout import Layout
from dail.scenarios.recorded import Label

_OF_A_POLICY = 10  # demonstrations
_LINGER = 15  # steps after a policy's success, in which it lets go
_FUMBLE = 0.25  # a needless stroke of the fingers counts as a scene this share of the size away


class ReplayMethod(RetargetingMethod):
    """For a few demonstrations. A policy gives some of its own."""

    needs_policy = False
    several_effectors = True

    def is_default(self, setup: Setup) -> bool:
        return setup.is_between_effectors and bool(setup.expert.recordings)

    def why_not_this_expert(self, data: TransferData) -> str | None:
        layout = data.expert.layout
        if layout.position_dim not in (2, 3) or layout.objects.size % layout.position_dim:
            return "it needs an effector and objects that are positions in a plane or in space"
        return None

    def source(self, data: TransferData) -> Fitted:
        learner = data.learner.layout
        openings = [
            widest_opening(e, data.body.play()) if e.has_gripper else 0.0 for e in learner.limbs
        ]
        if len(openings) > 1:
            return Fitted(
                *fit_ensemble(data.expert.layout, *_episodes(data.expert), learner, openings)
            )
        [widest] = openings
        found = analyse(data.expert.layout, *_episodes(data.expert))
        figures = {"demonstrations": len(found.shown), "left_out": found.left_out}
        is_pushed = learner.position_dim == 2 and learner.object_count == 1 and not widest
        is_pushed = is_pushed and found.turning[FIRST_OBJECT] and not learner.turns_hand
        if is_pushed and (pushing := fit_pushing(found.shown, anchors_of(learner)[0])):
            anchors = [found.anchor_names[each] for each in (FIRST_OBJECT, pushing.anchor)]
            return Fitted(pushing, figures | {"anchors": anchors, "pushes": len(pushing.contacts)})
        replay = fit_replay(found, learner, widest)
        return Fitted(replay, figures | {"anchors": found.usual_anchors})


def fit_replay(found: Analysis, learner: Layout, widest: float) -> Replay:
    """Cut the demonstrations, for a `learner` whose `widest` opening is so many metres."""
    shown = found.shown
    pieces, starts = cut(shown, found.turning)
    scenes = scene_of(np.array([each.smooth[0] for each in shown]), found.first, shown[0].size)
    return Replay(
        pieces=pieces,
        scenes=scenes.astype(np.float32),
        costs=np.array([_FUMBLE * each.fumbles for each in shown], np.float32),
        starts=np.array(starts, np.float32),
        first=found.first,
        anchors=replace(anchors_of(learner)[0], aimed=found.aimed),
        position_dim=learner.position_dim,
        size=shown[0].size,
        grasp=Grasp(widest) if widest else None,
        turns=learner.turns_hand,
    )


def _episodes(expert: ExpertExperience) -> tuple[Sequence[Episode], Sequence[Label]]:
    if expert.recordings:
        return expert.recordings, expert.domain.labels
    behaviour = Acting(expert.policy)
    episodes = expert.episodes(
        "shown",
        lambda rng: expert.sampler.episodes(behaviour, _OF_A_POLICY, rng, until_success=_LINGER),
    )
    return episodes, [Label(f"episode {index}", False) for index in range(len(episodes))]
