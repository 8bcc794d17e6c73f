"""The learning stages of a transfer: every planned method and baseline, and the diagnosis."""

from typing import Any

from dail.core.episodes import count_steps
from dail.evaluation.diagnosis import diagnose
from dail.methods import METHODS, REFINEMENTS, baselines
from dail.methods.gama.proxy import proxy_actor, proxy_episodes
from dail.methods.pixels.fit import see_features
from dail.methods.tracking.fit import learner_motion, tracker
from dail.methods.workspace import Workspace
from dail.pipeline.plan import Plan
from dail.policies.policy import policy_file
from dail.policies.store import save_controller
from dail.policies.vision import Seeing


def fit_policies(work: Workspace, plan: Plan) -> tuple[dict[str, Any], dict[str, int]]:
    """Store a policy per method and baseline. Returns the diagnosis, and each method's steps."""
    spec, encoder = work.learner.spec, None
    seeing: dict[str, Any] = {}
    if spec.sees_pixels:
        work, encoder, seeing = see_features(work)
    expert, learner = work.expert.layout, work.learner.layout
    measured = tracker(work, work.learner)[1] | seeing
    diagnosis = diagnose(expert, work.demonstrations, learner, learner_motion(work), measured)
    fitted = {name: (METHODS | REFINEMENTS)[name].fit(work) for name in plan.methods}
    controllers = {name: each.controller for name, each in fitted.items()}
    for name in plan.baselines:
        if name != "random":
            controllers[name] = getattr(baselines, name)(work)
    for name, controller in controllers.items():
        whole = Seeing(controller, encoder) if encoder else controller
        save_controller(policy_file(work.folder, name), spec, whole)
    diagnosis["methods"] = {name: each.diagnosis for name, each in fitted.items()}
    return diagnosis, _steps_by_method(work, plan)


def _steps_by_method(work: Workspace, plan: Plan) -> dict[str, int]:
    """Every learner step that each method's data took, whenever they were taken."""
    shared = plan.probe + plan.looking + count_steps(learner_motion(work))
    steps = dict.fromkeys(plan.methods, shared)
    for name in plan.methods:
        method = (METHODS | REFINEMENTS)[name]
        if method.needs_proxy_episodes:
            steps[name] += count_steps(proxy_episodes(work, work.learner))
            if work.settings.proxy_policy == "ddpg":
                steps[name] += proxy_actor(work, work.learner)[1]
        if method.steps_setting:
            steps[name] += getattr(work.settings, method.steps_setting)
    return steps
