"""What a transfer will do: which methods and baselines fit the domains and the step cap.

`--learner-steps` caps all the steps that the learner takes before evaluation. `shadow`, `direct`
and `replay` share up to 1,750 for each action column, from 6,000 to 14,000, and stop sooner if more
would not help; at most 8,000 if the expert is a script, 6,000 for a hand, 2,000 for an arm that is
identified, and 400 for one with a model. `gama`, `anchored` and the `proxy_bc` baseline share
10,000 more (a third of that for an environment with no objects and no batched stepping), and are
skipped if the cap does not allow those; on an arm with a model they run only when named, and never
behind a `driver`. `grounded` takes up to 100,000 of its own. A gait takes 45,000 with a `base`, and
100,000 with a `velocity`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dail.config import Settings
from dail.control.inverse_kinematics import has_kinematics
from dail.controllers.vision import NATURE_LAYERS, check_image, keypoint_layers
from dail.core.errors import InputError, unknown
from dail.core.folders import ALIGNMENTS
from dail.core.settings import merge, validate
from dail.core.stages import Stages
from dail.method_base import Budget, Method, RetargetingMethod, Setup
from dail.methods import FINETUNED, default_names, method_named, method_names
from dail.robots.planar import PlanarRobot
from dail.robots.probing import probing_steps
from dail.runs.transfer.reuse import fits_as_it_is
from dail.sampling.sharing import TRIAL_STEPS, needs_trial
from dail.scenarios.domains import Domain
from dail.scenarios.narrowing import LOOKING_STEPS, is_wide
from dail.scenarios.recorded import LEAST_STEPS

_EXPERT_EPISODES = 160
_OF_A_HAND = 6000  # steps. Its fingers move at once, so its many motors need no more than a few do.


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The rows of a transfer's table, and the steps that they may take.

    Attributes:
        first_steps: The learner's, to check its environment and to choose among many columns or
            train an image encoder.
        steps_learner: Whether the learner is stepped before its evaluation.
        expert_task: `DataSettings.expert_task`, resolved.
        notes: What a reader of the table must know, such as why a method is skipped.
    """

    methods: dict[str, Method]
    baselines: list[str]
    budget: Budget
    first_steps: int
    steps_learner: bool
    expert_task: int
    notes: list[str]
    needs_policy: bool  # of the expert; it is cloned if there are only recordings


def check_methods(names: Sequence[str]) -> None:
    """Refuse a name that no method has, and a plug-in that cannot be loaded."""
    for name in names:
        if name not in method_names():
            raise unknown("method", name, method_names())
        method_named(name)


def settings_for(learner: Domain, settings: Settings) -> Settings:
    """`settings`, with other defaults for a learner that has no `effector`, and so no tracker.

    Its proxy policy learns without relabelling, which takes longer. A dense reward is flat near
    the goal, where the usual penalty on actions would make it stop short.
    """
    if learner.layout.has_effector:
        return settings
    data = {"proxy_training": 200_000}
    if learner.layout.position_dim == 3:  # f must learn the kinematics of all of its joints
        data["proxy"] = 40_000
    defaults = {"ddpg": {"action_penalty": 0.1}, "data": data}
    given = settings.model_dump(exclude_defaults=True) | {"proxy_policy": "ddpg"}
    return validate(Settings, merge(defaults, given))


def make_plan(
    asked: Sequence[str],
    domains: tuple[Domain, Domain],
    posed: tuple[Domain, Domain],
    settings: Settings,
    reused: Path | None,
    is_scripted: bool,
) -> Plan:
    """Fit methods and baselines to the domains and the cap on the learner's steps.

    Args:
        asked: The methods' names; none stands for all that apply.
        domains: The expert and the learner.
        posed: The same, with their rotations as matrices.
        reused: The folder of an alignment.
        is_scripted: Such an expert is most often one of a suite, so its alignment serves them all.
    """
    expert, learner = domains
    covers = is_scripted if settings.cover_workspace is None else settings.cover_workspace
    cap = settings.learner_steps or float("inf")
    probe, looking, body = _learner_steps(learner, settings, cap, bool(reused), covers)
    expert_task, proxy = _task_and_proxy_steps(expert, learner, settings)
    if learner.spec.sees_pixels:
        is_nature = settings.pixels.encoder == "nature_cnn"
        check_image(
            learner.spec.observation_shape, NATURE_LAYERS if is_nature else keypoint_layers(1)
        )

    needed = probe + looking + body + proxy
    if settings.proxy_policy == "ddpg":
        needed += 2 * settings.data.proxy_training  # validation may take as many as training
    no_proxy = _no_proxy_episodes(expert, learner, posed, reused)
    if learner.arm_model and (learner.is_driver or not set(ALIGNMENTS) & set(asked)):
        no_proxy = (
            no_proxy or f"it needs {proxy:,} steps of proxy episodes, too many for a real arm"
        )
    if not (no_proxy or reused) and needed > cap:
        no_proxy = f"it needs {needed:,} learner steps, and the cap is {cap:,}"
    setup = Setup(expert, learner, no_proxy, bool(reused), bool(posed[1].poses))
    methods, notes = _possible_methods(asked, setup)

    if settings.finetune_steps and "anchored" not in methods:
        raise InputError("--finetune-steps starts from anchored, which this run leaves out")
    if settings.finetune_steps and (reused or needed + settings.finetune_steps > cap):
        notes.append(f"{FINETUNED} is skipped: it needs more learner steps than are allowed")
    elif settings.finetune_steps:
        methods[FINETUNED] = method_named(FINETUNED)
    if expert.recordings and not (expert.layout.things or expert.has_recorded_goals):
        notes.append(
            "the recordings have no objects and no goal, so only the motion itself transfers, to "
            "where `frame` puts it: set the scene up as it was, or record the objects' positions"
        )
    needs_policy = not expert.recordings or any(each.needs_policy for each in methods.values())
    baselines = _possible_baselines(setup, posed, list(methods.values()), needs_policy)
    is_scored = learner.sampler and not learner.is_driver
    wanted = (settings.only_baselines or baselines) if settings.baselines and is_scored else ()
    own = int(min(settings.grounded.steps, cap) - probe) if probe else 0
    return Plan(
        methods=methods,
        baselines=[name for name in baselines if name in wanted],
        budget=Budget(body, proxy, own, covers),
        first_steps=probe + looking,
        steps_learner=bool(probe),
        expert_task=expert_task,
        notes=notes,
        needs_policy=needs_policy,
    )


def _possible_methods(asked: Sequence[str], setup: Setup) -> tuple[dict[str, Method], list[str]]:
    """The methods that can run, and a note on each that cannot. Refuses if none is left."""
    names = [name for name in method_names() if name in asked] or default_names(setup)
    methods = {name: method_named(name) for name in names}
    reasons = {name: reason for name, each in methods.items() if (reason := _why_not(each, setup))}
    notes = [f"{name} is skipped: {reason}" for name, reason in reasons.items()]
    if len(reasons) < len(methods):
        return {name: each for name, each in methods.items() if name not in reasons}, notes
    if setup.is_same_body:
        raise InputError(f"{notes[-1]}; with no `effector` in either domain, only grounded can run")
    if setup.shares_velocity:
        raise InputError(f"{notes[-1]}; with a `velocity`, use --method pace")
    if not setup.learner.layout.has_effector:
        raise InputError(f"{notes[-1]}; without an `effector`, only gama can run")
    raise InputError(f"{notes[0]}; use --method {'replay' if setup.no_policy else 'shadow'}")


def _why_not(method: Method, setup: Setup) -> str | None:
    is_too_many = len(setup.learner.layout.hands) > 1 and not method.several_effectors
    return method.why_not(setup) or ("it is for one effector" if is_too_many else None)


def _possible_baselines(
    setup: Setup, posed: tuple[Domain, Domain], methods: Sequence[Method], has_policy: bool
) -> list[str]:
    learner = setup.learner
    has_body = learner.layout.has_effector and any(each.needs_body for each in methods)
    reaches = has_body and learner.layout.position.size == learner.layout.goal.size
    retargets = any(isinstance(each, RetargetingMethod) for each in methods)
    applies = {
        "random": True,
        "unaligned": has_policy and _same_sizes(setup.expert, learner, posed),
        "proxy_bc": reaches and not setup.no_proxy_episodes,
        "straight": reaches,
        "ik": retargets and has_kinematics(posed[1]) and not learner.layout.walks,
    }
    return [name for name, fits in applies.items() if fits]


def _learner_steps(
    learner: Domain, settings: Settings, cap: float, is_reused: bool, covers_workspace: bool
) -> tuple[int, int, int]:
    """Steps to check the environment, to look at a wide observation, and for `Budget.body`."""
    probe = int(not (is_reused or learner.recordings))
    probe += probe * learner.spec.ends_itself * learner.spec.horizon  # finding that took an episode
    probe += TRIAL_STEPS if probe and needs_trial(learner.live) else 0
    if probe and (care := learner.live.care).columns and not (care.model and care.model.drive):
        may_probe = learner.is_limited or (
            learner.live.robot.may_be_real and "joints" in care.columns
        )
        probe += probing_steps(learner.spec) * may_probe
    most = 8000 if covers_workspace else 14_000
    most = most if learner.layout.may_be_arms else _OF_A_HAND - probe
    wanted = settings.data.learner_play or min(max(1750 * learner.spec.action_dim, 6000), most)
    if learner.layout.walks:
        _check_walker(learner)
        wanted = settings.walking.steps or (45_000 if learner.layout.body.base else 100_000)
    looking = settings.pixels.steps * learner.spec.sees_pixels
    looking += LOOKING_STEPS * (is_wide(learner.spec) and not learner.recordings)
    budget = bool(probe) * (int(min(wanted, cap - looking)) - probe)
    if probe and 1 + budget < LEAST_STEPS:
        least = LEAST_STEPS + looking + probe - 1
        raise InputError(f"no method can learn from so few learner steps; allow {least} or more")
    return probe, looking, budget


def _task_and_proxy_steps(expert: Domain, learner: Domain, settings: Settings) -> tuple[int, int]:
    """`Plan.expert_task` and `Budget.proxy`."""
    # Without contacts there is little to model, and one environment at a time is slow to step.
    batched = all(
        each.sampler and isinstance(each.sampler.robot, PlanarRobot) for each in (expert, learner)
    )
    saving = 1 if batched or expert.layout.object_columns else 3
    enough = 16_000 if batched else max(_EXPERT_EPISODES * expert.spec.horizon, 8000)
    expert_task = settings.data.expert_task or min(16_000 // saving, enough)
    return expert_task, settings.data.proxy or 10_000 // saving


def _no_proxy_episodes(
    expert: Domain, learner: Domain, posed: tuple[Domain, Domain], reused: Path | None
) -> str | None:
    """Why a method that needs proxy episodes cannot run, however many steps are allowed."""
    if expert.recordings or learner.recordings:
        return "it needs proxy episodes, and a domain given as recordings is never stepped"
    if learner.layout.walks:
        return "its maps have no memory, and are for arms"
    if learner.layout.goal_points or learner.layout.hands[0].fingers:
        return "its maps are between hands with the same fingers"
    if any(each.poses for each in posed):
        return "its proxy task is reaching, which says nothing of a `rotation`"
    if reused and not fits_as_it_is(reused, expert, learner):
        return f"it needs proxy episodes, and those of {reused} are for another expert"
    if reused and not Stages(reused).has("learner/episodes-proxy"):
        return f"it needs proxy episodes, and {reused} has none"
    return None


def _same_sizes(expert: Domain, learner: Domain, posed: tuple[Domain, Domain]) -> bool:
    """Whether the expert's policy can be given the learner's states as they are."""
    sizes = {(each.spec.state_dim, each.spec.action_dim) for each in (expert, learner)}
    return len(sizes) == 1 and not (is_wide(learner.spec) or any(each.poses for each in posed))


def _check_walker(learner: Domain) -> None:
    if learner.recordings:
        raise InputError(
            "a learner with a `base` or a `velocity` learns its gait by practice; give it an "
            "`env`, and leave its `recordings` out"
        )
