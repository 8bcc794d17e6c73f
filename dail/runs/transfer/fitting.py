"""The learning stages of a transfer: every planned method and baseline, the chosen one first."""

import logging
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from dail.controllers.interface import Controller
from dail.controllers.storage import flatten, save_controller
from dail.controllers.wrappers import Viewed
from dail.core.episodes import Episode
from dail.core.errors import InputError
from dail.core.folders import CHOSEN, policy_file
from dail.core.startup import start_tensorflow
from dail.core.storage import write_json
from dail.envs.derived import Derived
from dail.evaluation.mismatches import check_gripper_moves
from dail.method_base import Fitted, Stage, TransferData
from dail.policies.store import kinds_for
from dail.runs.transfer.baselines import STORED_BASELINES
from dail.runs.transfer.choice import choose, contenders
from dail.runs.transfer.guarding import guarded
from dail.runs.transfer.plan import Plan
from dail.runs.transfer.sharing import make_stages
from dail.scenarios.domains import Domain

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Learned:
    """What the learning stages found.

    Attributes:
        data: With the learner as the methods saw it.
        measured: The errors of any image encoder, and each method's figures under "methods".
        steps: Every learner step that each method's data took, whenever they were taken.
        skipped: The reason for each method that did not suit the expert.
        beside: The results of the jobs that were to be done on a spare core, if they were.
        trials: The scores on the expert's own robot that decided which method is `chosen`.
    """

    data: TransferData
    measured: dict[str, Any]
    steps: dict[str, int]
    skipped: dict[str, str]
    beside: list[Any]
    chosen: str
    trials: dict[str, float]


def fit_policies(
    data: TransferData,
    plan: Plan,
    scored: Collection[str],
    earlier: Collection[str],
    beside: Sequence[Callable[[], Any]],
) -> Learned:
    """Store a policy for each method and baseline, and announce the chosen one as soon as it is.

    Args:
        scored: The rows that the table has already. Their policies stay as they were scored.
        earlier: The methods that an earlier start of the run fitted.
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

    has_body = learner.layout.has_effector and any(each.needs_body for each in methods.values())
    rivals = contenders(data, {*earlier, *methods})
    folder = data.learner.stages.folder
    fitted: dict[str, Fitted] = {}

    def store(name: str, controller: Controller) -> None:
        if name not in scored:
            motion = data.body.motion() if has_body and not learner.layout.walks else None
            _store(policy_file(folder, name), controller, learner, encoder, motion)

    def fit(names: Iterable[str], made: Mapping[str, Fitted]) -> None:
        for name in names:
            if name in methods and name not in fitted:
                fitted[name] = made.get(name) or methods[name].fit(data)
                store(name, fitted[name].controller)

    @cache
    def decide() -> tuple[str, dict[str, float]]:
        fit(rivals, {})
        chosen, trials = choose(data, rivals)
        write_json(folder / CHOSEN, {"chosen": chosen})
        log.info("%s's policy is stored: dail.load_policy(%r) gives it now", chosen, str(folder))
        return chosen, trials

    # The user's policy comes first, unless its own stages are to be spread over the cores.
    leads = not any(methods[name].first_stages(data) for name in rivals if name in methods)

    def lead() -> None:
        if has_body:
            _fit_body(data)
        if leads:
            decide()

    # The later a method stands, the longer it takes, and the sooner it should be begun.
    stages: dict[str, Stage] = {
        name: each.fit
        for name, each in reversed(methods.items())
        if each.trains_networks and not (leads and name in rivals)
    }
    baselines = {
        name: STORED_BASELINES[name] for name in plan.baselines if name in STORED_BASELINES
    }
    made, others = make_stages(data, list(methods.values()), lead, stages | baselines, beside)
    fit(methods, made)
    fitted = {name: fitted[name] for name in methods}
    for name in baselines:
        store(name, made[name])
    measured["methods"] = {name: each.diagnosis for name, each in fitted.items()}
    steps = {name: plan.first_steps + each.learner_steps for name, each in fitted.items()}
    for name in steps:
        steps[name] += data.body.steps() if methods[name].needs_body else 0
    return Learned(data, measured, steps, skipped, others, *decide())


def _store(
    path: Path,
    controller: Controller,
    learner: Domain,
    encoder: Any,
    motion: list[Episode] | None,
) -> None:
    """Store it for the `learner`'s own observations, guarded by what its `motion` showed."""
    if encoder:
        controller = Viewed(controller, encoder)
    elif motion is not None:
        controller = guarded(controller, learner, motion)
    controller = Viewed(controller, learner.poses) if learner.poses else controller
    spec = learner.own_spec or learner.spec
    if learner.sampler and isinstance(env := learner.sampler.robot.env, Derived):
        spec, completion = env.bare(spec)
        controller = Viewed(controller, completion)
    kinds_for(flatten(controller, path.stem, {}))  # refuses what could not be loaded again
    save_controller(path, spec, controller)


def _fit_body(data: TransferData) -> None:
    for theirs, ours in zip(data.expert.layout.limbs, data.learner.layout.limbs, strict=False):
        if ours.has_gripper:
            check_gripper_moves(theirs, data.expert.examples, ours, data.body.play())
    data.body.controller()
