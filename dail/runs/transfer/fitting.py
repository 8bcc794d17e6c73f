"""The learning stages of a transfer: every planned method and baseline, and the choice of one."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dail.controllers.behaviours import Acting
from dail.controllers.storage import flatten, save_controller
from dail.controllers.wrappers import Viewed
from dail.core.errors import InputError
from dail.core.folders import policy_file
from dail.core.seeding import stream
from dail.core.startup import start_tensorflow
from dail.envs.derived import Derived
from dail.evaluation.mismatches import check_gripper_moves
from dail.evaluation.scores import evaluate
from dail.method_base import RetargetingMethod, Stage, TransferData
from dail.methods import method_named, method_names
from dail.policies.store import kinds_for
from dail.runs.transfer.baselines import STORED_BASELINES
from dail.runs.transfer.guarding import guarded
from dail.runs.transfer.plan import Plan
from dail.runs.transfer.sharing import make_stages

_TRIAL_EPISODES = 40
_LUCK = 0.08  # of the best score: three episodes in forty, which decide nothing


@dataclass(frozen=True)
class Learned:
    """What the learning stages found.

    Attributes:
        data: With the learner as the methods saw it.
        measured: The errors of any image encoder, and each method's figures under "methods".
        steps: Every learner step that each method's data took, whenever they were taken.
        skipped: The reason for each method that did not suit the expert.
        beside: The results of the jobs that were to be done on a spare core, if they were.
    """

    data: TransferData
    measured: dict[str, Any]
    steps: dict[str, int]
    skipped: dict[str, str]
    beside: list[Any]


def fit_policies(
    data: TransferData, plan: Plan, scored: Collection[str], beside: Sequence[Callable[[], Any]]
) -> Learned:
    """Store a policy for each method and baseline.

    Args:
        scored: The rows that the table has already. Their policies stay as they were scored.
        beside: Jobs for a core that would idle.
    """
    skipped = {
        name: reason
        for name, each in plan.methods.items()
        if (reason := each.why_not_this_expert(data))
    }
    methods = {name: each for name, each in plan.methods.items() if name not in skipped}
    if not methods:
        name, reason = next(iter(skipped.items()))
        raise InputError(f"{name} cannot be used: {reason}; use --method shadow")
    learner = data.learner.domain
    encoder = None
    measured: dict[str, Any] = {}
    if learner.spec.sees_pixels:
        start_tensorflow()
        from dail.encoders.fit import see_features

        encoded, encoder, measured = see_features(data.learner)
        data = replace(data, learner=encoded)

    # The later a method stands, the longer it takes, and the sooner it should be begun.
    stages: dict[str, Stage] = {
        name: each.fit for name, each in reversed(methods.items()) if each.trains_networks
    }
    baselines = {
        name: STORED_BASELINES[name] for name in plan.baselines if name in STORED_BASELINES
    }
    has_body = learner.layout.has_effector and any(each.needs_body for each in methods.values())
    first = [_fit_body] if has_body else []
    made, others = make_stages(data, list(methods.values()), first, stages | baselines, beside)
    fitted = {name: made.get(name) or each.fit(data) for name, each in methods.items()}

    controllers = {name: each.controller for name, each in fitted.items()}
    controllers |= {name: made[name] for name in baselines}
    for name in controllers.keys() - set(scored):
        whole = controllers[name]
        if encoder:
            whole = Viewed(whole, encoder)
        elif has_body and not learner.layout.walks:
            whole = guarded(whole, learner, data.body.motion())
        whole = Viewed(whole, learner.poses) if learner.poses else whole
        spec = learner.own_spec or learner.spec
        if learner.sampler and isinstance(env := learner.sampler.robot.env, Derived):
            spec, completion = env.bare(spec)
            whole = Viewed(whole, completion)
        kinds_for(flatten(whole, name, {}))  # refuses what could not be loaded again
        save_controller(policy_file(data.learner.stages.folder, name), spec, whole)
    measured["methods"] = {name: each.diagnosis for name, each in fitted.items()}
    steps = {name: plan.first_steps + each.learner_steps for name, each in fitted.items()}
    for name in steps:
        steps[name] += data.body.steps() if methods[name].needs_body else 0
    return Learned(data, measured, steps, skipped, others)


def _fit_body(data: TransferData) -> None:
    for theirs, ours in zip(data.expert.layout.limbs, data.learner.layout.limbs, strict=False):
        if ours.has_gripper:
            check_gripper_moves(theirs, data.expert.examples, ours, data.body.play())
    data.body.controller()


def choose(data: TransferData, names: Collection[str]) -> tuple[str, dict[str, float]]:
    """The best of these methods, and the scores on the expert's own robot that decided it."""
    ranked = {name: method_named(name) for name in method_names() if name in names}
    replaying = [name for name, each in ranked.items() if not each.needs_policy]
    if replaying and (data.expert.has_few_demonstrations or len(replaying) == len(ranked)):
        return replaying[0], {}
    ranked = {name: each for name, each in ranked.items() if each.needs_policy}
    if data.learner.layout.body.base and "direct" in ranked:
        return "direct", {}  # a trial on the expert's robot says nothing of a gait
    rivals = [name for name, each in ranked.items() if isinstance(each, RetargetingMethod)]
    if len(rivals) < 2 or data.learner.layout.walks:
        return next(iter(ranked)), {}
    home = data.at_home()
    fitted = {name: ranked[name].fit(home) for name in rivals}
    scores = {}
    for name in rivals:
        rng = stream(data.settings.seed, "choice")
        row = evaluate(data.expert.sampler, Acting(fitted[name].controller), _TRIAL_EPISODES, rng)
        scores[name] = (row["mean_return"] if row["rate"] is None else row["rate"]) or 0.0
    best = max(scores.values())
    rivals.sort(key=lambda name: not fitted[name].exact)  # among equals, guesses travel worse
    return next(name for name in rivals if scores[name] >= best - _LUCK * abs(best)), scores
