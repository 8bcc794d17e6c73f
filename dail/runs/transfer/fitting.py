"""The learning stages of a transfer: every planned method and baseline, and the choice of one."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from dail.control.arm_fit import learner_motion, tracker
from dail.controllers.behaviours import Acting
from dail.controllers.storage import save_controller
from dail.controllers.vision import Seeing
from dail.core.episodes import count_steps
from dail.core.errors import InputError
from dail.core.folders import policy_file
from dail.core.seeding import stream
from dail.core.startup import start_tensorflow
from dail.evaluation.scores import evaluate
from dail.experience.workspace import Workspace
from dail.geometry.poses import Posed
from dail.method_table import METHODS, REFINEMENTS, Fitted
from dail.runs.transfer import baselines
from dail.runs.transfer.explain import explain
from dail.runs.transfer.plan import Plan
from dail.runs.transfer.sharing import crew_for

_TRIAL_EPISODES = 40
_LUCK = 0.08  # of the best score: three episodes in forty, which decide nothing


class Aligned(NamedTuple):
    """`measured` has the tracker's errors, and each method's under "methods". `steps` has each
    method's learner steps, and `skipped` the reason for each one that did not suit the expert.
    `work` has the learner as the methods saw it. `beside` has those jobs' results, if they ran.
    """

    measured: dict[str, Any]
    steps: dict[str, int]
    skipped: dict[str, str]
    work: Workspace
    beside: list[Any]


def align(work: Workspace, plan: Plan, beside: Sequence[Callable[[], Any]] = ()) -> Aligned:
    """Store a policy for each method and baseline. A core that would idle does jobs `beside`."""
    methods = {name: (METHODS | REFINEMENTS)[name] for name in plan.methods}
    skipped = {name: reason for name, each in methods.items() if (reason := each.obstacle(work))}
    if len(skipped) == len(methods):
        name, other = next(iter(skipped)), next(iter(METHODS))
        raise InputError(f"{name} cannot be used: {skipped[name]}; use --method {other}")
    spec, poses, encoder = work.learner.spec, work.learner.poses, None
    spec = work.learner.own_spec or spec
    seeing: dict[str, Any] = {}
    if spec.sees_pixels:
        start_tensorflow()
        from dail.perception.fit import see_features

        work, encoder, seeing = see_features(work)
    methods = {name: each for name, each in methods.items() if name not in skipped}
    stored = [name for name in plan.baselines if hasattr(baselines, name)]
    # The later a method stands, the longer it takes, and the sooner it should be begun.
    stages = {name: each.fit for name, each in reversed(methods.items()) if each.networks}
    stages |= {name: getattr(baselines, name) for name in stored}
    with crew_for(work) as crew:
        first = [_learner_tracker] * plan.tracks
        made, others = crew.make(first, stages, list(methods.values()), beside)
    measured = (tracker(work, work.learner)[1] if plan.tracks else {}) | seeing
    fitted = {name: made.get(name) or each.fit(work) for name, each in methods.items()}
    controllers = {name: each.controller for name, each in fitted.items()}
    for name, controller in (controllers | {name: made[name] for name in stored}).items():
        whole = Seeing(controller, encoder) if encoder else controller
        whole = Posed(whole, poses) if poses else whole
        save_controller(policy_file(work.folder, name), spec, whole)
    measured["methods"] = {name: each.diagnosis for name, each in fitted.items()}
    return Aligned(measured, _steps_by_method(work, plan, fitted), skipped, work, others)


def _learner_tracker(work: Workspace) -> None:
    tracker(work, work.learner)


def fit_policies(work: Workspace, plan: Plan) -> tuple[dict[str, Any], dict[str, int]]:
    """`align`, and then the diagnosis and each method's steps."""
    aligned = align(work, plan)
    return explain(aligned.work, aligned.measured), aligned.steps


def choose(work: Workspace, names: Sequence[str]) -> tuple[str, dict[str, float]]:
    """The best of these methods, and the scores on the expert's own robot that decided it."""
    ranked = [name for name in METHODS if name in names]
    replaying = [name for name in ranked if METHODS[name].from_demonstrations]
    if replaying and (work.has_few_demonstrations or ranked == replaying):
        return replaying[0], {}
    ranked = [name for name in ranked if name not in replaying]
    rivals = [name for name in ranked if METHODS[name].follows]
    if work.learner.layout.base:  # a trial on the expert's robot says nothing of a gait
        return next((name for name in rivals if METHODS[name].asks_expert), ranked[0]), {}
    if len(rivals) < 2:
        return ranked[0], {}
    home, scores = work.at_home(), {}
    fitted = {name: METHODS[name].fit(home) for name in rivals}
    for name in rivals:
        behaviour = Acting(fitted[name].controller)
        rng = stream(work.settings.seed, "choice")
        row = evaluate(work.expert.live, behaviour, _TRIAL_EPISODES, rng)
        scores[name] = (row["mean_return"] if row["rate"] is None else row["rate"]) or 0.0
    best = max(scores.values())
    rivals.sort(key=lambda name: not fitted[name].exact)  # among equals, guesses travel worse
    return next(name for name in rivals if scores[name] >= best - _LUCK * abs(best)), scores


def _steps_by_method(work: Workspace, plan: Plan, fitted: dict[str, Fitted]) -> dict[str, int]:
    """Every learner step that each method's data took, whenever they were taken."""
    steps = dict.fromkeys(fitted, plan.probe + plan.looking)
    for name, (_, figures, _) in fitted.items():
        method = (METHODS | REFINEMENTS)[name]
        steps[name] += (
            figures["learner_steps"] if method.same_body else count_steps(learner_motion(work))
        )
        if method.needs_proxy_episodes:
            from dail.maps.gama.proxy import proxy_actor, proxy_episodes

            steps[name] += count_steps(proxy_episodes(work, work.learner))
            if work.settings.proxy_policy == "ddpg":
                steps[name] += proxy_actor(work, work.learner)[1]
        if method.steps_setting:
            steps[name] += getattr(work.settings, method.steps_setting)
    return steps
