"""What a transfer will do: which methods and baselines fit the domains and the step cap."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dail.config import Settings
from dail.control.inverse_kinematics import has_kinematics
from dail.controllers.vision import NATURE_LAYERS, check_image, keypoint_layers
from dail.core.episodes import count_steps
from dail.core.errors import InputError, unknown
from dail.core.settings import merge, validate
from dail.method_table import METHODS, REFINEMENTS
from dail.robots.robot import PlanarBatch
from dail.runs.transfer.reuse import fits_as_it_is
from dail.scenarios.domains import Domain
from dail.scenarios.narrowing import LOOKING_STEPS, WIDE, is_wide
from dail.scenarios.recorded import LEAST_STEPS

_EXPERT_EPISODES = 160


@dataclass(frozen=True)
class Plan:
    """Learner steps: `probe` checks the environment, `looking` trains an image encoder or picks
    among many columns, and `budget` is for play and rehearsal. `expert_task` and `proxy` are
    `DataSettings`', resolved.
    """

    methods: list[str]
    baselines: list[str]
    probe: int
    looking: int
    budget: int
    expert_task: int
    proxy: int
    notes: list[str]
    covers_workspace: bool = False
    needs_policy: bool = True  # of the expert; it is cloned if there are only recordings
    grounded: int = 0  # the learner steps of a method for the same body
    tracks: bool = True  # whether the learner gets a tracker


def check_methods(names: Sequence[str]) -> None:
    """Refuse a name that is not in `METHODS`."""
    for name in names:
        if name not in METHODS:
            raise unknown("method", name, METHODS)


def settings_for(learner: Domain, settings: Settings) -> Settings:
    """`settings`, with other defaults for a learner that has no `effector`, and so no tracker.

    Its proxy policy learns without relabelling, which takes longer. A dense reward is flat near
    the goal, where the usual penalty on actions would make it stop short.
    """
    if learner.layout.has_effector:
        return settings
    defaults = {"ddpg": {"action_penalty": 0.1}, "data": {"proxy_training": 200_000}}
    given = settings.model_dump(exclude_defaults=True) | {"proxy_policy": "ddpg"}
    return validate(Settings, merge(defaults, given))


def make_plan(
    asked: Sequence[str],
    expert: Domain,
    learner: Domain,
    settings: Settings,
    reused: Path | None,
    scripted: bool = False,
    posed: tuple[Domain, Domain] | None = None,
) -> Plan:
    """Fit the `asked` methods, or all, to the domains. `reused` is the folder of an alignment.

    A `scripted` expert is most often one of a suite, so its alignment is made to serve them all.
    `posed` are the domains with their rotations as matrices.
    """
    posed = posed or (expert, learner)
    covers = scripted if settings.cover_workspace is None else settings.cover_workspace
    cap = settings.learner_steps or float("inf")
    probe, looking, budget = _learner_steps(learner, settings, cap, bool(reused), covers)
    expert_task, proxy = _task_and_proxy_steps(expert, learner, settings)
    if learner.spec.sees_pixels:
        pixels = settings.pixels
        layers = NATURE_LAYERS if pixels.encoder == "nature_cnn" else keypoint_layers(1)
        check_image(learner.spec.observation_shape, layers)

    needed = probe + looking + budget + proxy
    if settings.proxy_policy == "ddpg":
        needed += 2 * settings.data.proxy_training  # validation may take as many as training
    no_proxy = _no_proxy_episodes(expert, learner, posed, reused)
    if not (no_proxy or reused) and needed > cap:
        no_proxy = f"it needs {needed:,} learner steps, and the cap is {cap:,}"
    other_body = _not_same_body(expert, learner, posed[1], reused)
    methods, notes = _possible_methods(asked, expert, learner, no_proxy, other_body)
    rows = [METHODS[name] for name in methods]

    for name, stage in REFINEMENTS.items():
        setting = str(stage.steps_setting)
        if not (own_steps := getattr(settings, setting)):
            continue
        if stage.starts_from not in methods:
            flag = setting.replace("_", "-")
            raise InputError(f"--{flag} starts from {stage.starts_from}, which this run leaves out")
        if reused or needed + own_steps > cap:
            notes.append(f"{name} is skipped: it needs more learner steps than are allowed")
        else:
            methods.append(name)

    tracks = learner.layout.has_effector and not all(each.same_body for each in rows)
    reaches = learner.layout.position_dim == learner.spec.goal_dim and tracks
    needs_policy = not (expert.recordings and all(each.from_demonstrations for each in rows))
    applies = {
        "random": True,
        "unaligned": needs_policy and _same_sizes(expert, learner, posed),
        "proxy_bc": reaches and not no_proxy,
        "straight": reaches,
        "ik": has_kinematics(posed[1])
        and not learner.layout.walks
        and any(each.follows for each in rows),
    }
    wanted = (settings.only_baselines or applies) if settings.baselines and learner.sampler else ()
    baselines = [name for name, fits in applies.items() if fits and name in wanted]
    if expert.recordings and not (expert.layout.object_columns or _has_goals(expert)):
        notes.append(
            "the recordings have no objects and no goal, so only the motion itself transfers, to "
            "where `frame` puts it: set the scene up as it was, or record the objects' positions"
        )
    steps = probe, looking, budget, expert_task, proxy
    grounded = bool(probe) * int(min(settings.grounded.steps, cap) - probe)
    return Plan(methods, baselines, *steps, notes, covers, needs_policy, grounded, tracks)


def _learner_steps(
    learner: Domain, settings: Settings, cap: float, is_reused: bool, covers_workspace: bool
) -> tuple[int, int, int]:
    """`Plan`'s `probe`, `looking` and `budget`, within the `cap` on them all."""
    probe = int(not (is_reused or learner.recordings))
    probe += probe * learner.spec.ends_itself * learner.spec.horizon  # finding that took an episode
    most = 8000 if covers_workspace else 14_000
    wanted = settings.data.learner_play or min(max(1750 * learner.spec.action_dim, 6000), most)
    if learner.layout.walks:
        _check_walker(learner)
        wanted = settings.walking.steps or (45_000 if learner.layout.base else 100_000)
    looking = settings.pixels.steps * learner.spec.sees_pixels
    looking += LOOKING_STEPS * (is_wide(learner.spec) and not learner.recordings)
    budget = bool(probe) * (int(min(wanted, cap - looking)) - probe)
    if probe and 1 + budget < LEAST_STEPS:
        least = LEAST_STEPS + looking + probe - 1
        raise InputError(f"no method can learn from so few learner steps; allow {least} or more")
    return probe, looking, budget


def _task_and_proxy_steps(expert: Domain, learner: Domain, settings: Settings) -> tuple[int, int]:
    """`Plan`'s `expert_task` and `proxy`."""
    # Without contacts there is little to model, and one environment at a time is slow to step.
    batched = all(
        each.sampler and isinstance(each.sampler.batch, PlanarBatch) for each in (expert, learner)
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
    if any(each.poses for each in posed):
        return "its proxy task is reaching, which says nothing of a `rotation`"
    if reused and not fits_as_it_is(reused, expert, learner):
        return f"it needs proxy episodes, and those of {reused} are for another expert"
    if reused and not (reused / "learner" / "episodes-proxy.safetensors").exists():
        return f"it needs proxy episodes, and {reused} has none"
    return None


def _possible_methods(
    asked: Sequence[str],
    expert: Domain,
    learner: Domain,
    no_proxy: str | None,
    other_body: str | None,
) -> tuple[list[str], list[str]]:
    """The methods that can run, and a note on each that cannot. Refuses if none is left.

    `no_proxy` and `other_body` are reasons against the methods that need those.
    """
    names = [name for name in METHODS if name in asked or not asked]
    if not (asked or expert.recordings):
        names = [name for name in names if not METHODS[name].from_demonstrations]
    paced = bool(learner.layout.velocity_columns)
    same_body = not (expert.layout.has_effector or learner.layout.has_effector or paced)
    if not asked:
        kind = same_body, paced
        names = [n for n in names if (METHODS[n].same_body, METHODS[n].needs_velocity) == kind]
    reasons = {name: no_proxy for name in names if no_proxy and METHODS[name].needs_proxy_episodes}
    if too_little := _too_little(expert):
        reasons |= {name: too_little for name in names if not METHODS[name].from_demonstrations}
    if not learner.layout.has_effector:
        unseen = "it needs the learner's `effector`"
        reasons |= {name: unseen for name in names if METHODS[name].needs_effector}
    if same_body:
        reasons = {name: "it needs an `effector`" for name in names if not METHODS[name].same_body}
    if not paced:
        reasons |= {n: "it needs a `velocity`" for n in names if METHODS[n].needs_velocity}
    if other_body:
        reasons |= {name: other_body for name in names if METHODS[name].same_body}
    notes = [f"{name} is skipped: {reason}" for name, reason in reasons.items()]
    methods = [name for name in names if name not in reasons]
    if not methods and same_body:
        raise InputError(f"{notes[-1]}; with no `effector` in either domain, only grounded can run")
    if not methods and paced:
        raise InputError(f"{notes[-1]}; with a `velocity`, use --method pace")
    if not methods and not learner.layout.has_effector:
        raise InputError(f"{notes[-1]}; without an `effector`, only gama can run")
    if not methods:
        others = [name for name, method in METHODS.items() if not method.needs_proxy_episodes]
        others = [name for name in others if METHODS[name].from_demonstrations or not too_little]
        raise InputError(f"{notes[0]}; use --method {others[0]}")
    return methods, notes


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


def _not_same_body(
    expert: Domain, learner: Domain, posed: Domain, reused: Path | None
) -> str | None:
    """Why the expert's policy cannot act on the learner's own states."""
    if expert.recordings or learner.recordings:
        return "it steps both robots, and a domain given as recordings is never stepped"
    if (expert.spec.observation_shape, expert.spec.goal_dim) != (
        learner.spec.observation_shape,
        learner.spec.goal_dim,
    ):
        return "it needs the same observation in both domains"
    if is_wide(learner.spec) or learner.spec.sees_pixels:
        return f"it reads at most {WIDE} observation columns, and no image"
    if reused:
        return "it takes learner steps of its own, and --alignment allows none"
    if posed.poses:
        return "it reads the observation as it is, so leave the `rotation` keys out"
    return None


def _has_goals(expert: Domain) -> bool:
    return any(each.states[:, expert.spec.desired].any() for each in expert.recordings)


def _too_little(expert: Domain) -> str | None:
    """Why no policy or model can be fitted to the expert's recordings."""
    if expert.recordings and (steps := count_steps(expert.recordings)) < LEAST_STEPS:
        return f"the recordings hold {steps} steps, and it needs {LEAST_STEPS} or more"
    if expert.recordings and expert.spec.goal_dim and not _has_goals(expert):
        return "the learner has a goal, and the recordings have none"
    return None
