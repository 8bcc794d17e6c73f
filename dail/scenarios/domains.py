"""A scenario's two domains, opened and checked."""

import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from dail.controllers.behaviours import Play
from dail.controllers.scripted import ACTING_METHODS
from dail.core.columns import split_key
from dail.core.episodes import Episode
from dail.core.errors import InputError
from dail.core.processes import ProcessPool
from dail.core.seeding import draw_seeds
from dail.core.sources import Sources
from dail.core.specs import GOAL_KEYS, Spec, take_columns
from dail.core.user_code import import_object
from dail.envs import DRIVER
from dail.envs.derived import Derived
from dail.envs.making import Recipe, is_simulation
from dail.envs.spaces import describe, require_continuous
from dail.geometry.frame import is_spatial
from dail.geometry.poses import Poses
from dail.perception.keys import SIGHT, Fault
from dail.robots.arm import ArmModel
from dail.robots.guard import close, guarded
from dail.robots.proxy import reach_spec
from dail.sampling.apart import PlayApart
from dail.sampling.sampler import Sampler
from dail.scenarios.column_groups import GripperColumns
from dail.scenarios.file import Scenario
from dail.scenarios.fingers import with_both_fingers
from dail.scenarios.hands import matched
from dail.scenarios.keys import DomainFile
from dail.scenarios.layout import Layout, framed
from dail.scenarios.mixing import read_mixed
from dail.scenarios.parsing import (
    check_pair,
    lacks_effector,
    needs_effector,
    parse_layout,
    with_named_goal,
)
from dail.scenarios.policy_key import is_code, reads_other_keys
from dail.scenarios.reading import Reading, read_files
from dail.scenarios.recipes import recipe_of, with_columns, with_one_model
from dail.scenarios.recorded import Label, in_one_unit, labels_of, recorded, state_units
from dail.scenarios.seen_objects import picture_sources, seen_objects

_STARTS_OF_AN_ARM, _STARTS_IF_REAL, _MORE_STARTS = 4, 20, 3
_USUAL_STARTS = 9


@dataclass(frozen=True)
class Domain:
    """A robot in its world. It has an environment, recordings, or both."""

    name: str
    layout: Layout
    recipe: Recipe | None
    sampler: Sampler | None
    proxy_sampler: Sampler | None  # of the `proxy` environment, where one is named
    recordings: list[Episode]
    sources: Sources = field(default_factory=dict)  # of its code, models and recordings
    labels: list[Label] = field(default_factory=list)  # one for each of the recordings
    poses: Poses | None = None  # what made its states, if they are posed
    own_spec: Spec | None = None  # of the states that they were made from
    notes: list[str] = field(default_factory=list)  # on what was changed as it was opened
    score: dict[str, Any] | None = None  # of an expert whose own episodes became its recordings

    @property
    def spec(self) -> Spec:
        """Its shapes and bounds."""
        return self.layout.spec

    @property
    def live(self) -> Sampler:
        """Its sampler; an error if it has only recordings."""
        if self.sampler is None:
            raise InputError(f"[{self.name}] has only recordings, and this needs an `env`")
        return self.sampler

    @property
    def arm_model(self) -> ArmModel | None:
        """What its model says of it, if it is an arm that has one."""
        return self.sampler.care.model if self.sampler else None

    @property
    def is_limited(self) -> bool:
        """Whether it is an arm whose joints, or whose effector's axes, are kept within limits."""
        if self.arm_model or not (self.sampler and self.sampler.care.columns):
            return bool(self.arm_model)
        robot = self.sampler.robot
        may_be = robot.may_be_real or self.sampler.care.table or not self.spec.has_unit_actions
        if may_be and not hasattr(robot, "states"):
            robot.reset([0])  # which settles its limits
        return robot.arm is not None

    @property
    def is_driver(self) -> bool:
        """Whether it is an arm behind a `driver`, which is never scored."""
        return bool(self.recipe and self.recipe.name == DRIVER)

    def start_count(self, wanted: int) -> int:
        """How many of the `wanted` resets to ask for, since a person may have to make each."""
        if self.arm_model:
            return min(wanted, _STARTS_OF_AN_ARM)
        return (
            min(wanted, _STARTS_IF_REAL)
            if self.sampler and self.sampler.robot.may_be_real
            else wanted
        )

    @property
    def has_recorded_goals(self) -> bool:
        """Whether any of its recordings has a goal."""
        return any(each.states[:, self.spec.desired].any() for each in self.recordings)

    def starts(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Up to [count, state_dim] first states, from recordings or from resets with no step."""
        if self.recordings:
            return np.stack([episode.states[0] for episode in self.recordings[:count]])
        starts = np.concatenate([self.live.first_state(seed) for seed in draw_seeds(rng, count)])
        if not (self.recipe and self.recipe.cameras):
            return starts
        sight = self.spec.columns_by_key[SIGHT][0]
        for seed in draw_seeds(rng, _MORE_STARTS):  # in which the hand may hide less
            if (starts[:, sight] == Fault.NONE).sum() < count:
                starts = np.vstack([starts, self.live.first_state(seed)])
        if (starts[:, sight] != Fault.NONE).all():
            raise InputError(self.live.robot.env.get_wrapper_attr("sight").problem)
        return starts[starts[:, sight] == Fault.NONE]

    def play(self, strength: float = 1.0) -> Play:
        """Random actions of this `strength`, under which its arms keep apart."""
        layout = self.layout
        if len(layout.hands) < 2 or not (layout.may_be_arms and layout.has_effector):
            return Play(self.spec.action_dim, strength)
        positions = tuple(each.position for each in layout.limbs)
        return PlayApart(self.spec.action_dim, strength, positions=positions, poses=self.poses)

    def usual_start(self) -> np.ndarray:
        """The [state_dim] median of a few first states, which are the same in every run."""
        starts = self.starts(self.start_count(_USUAL_STARTS), np.random.default_rng(0))
        return np.median(starts, axis=0)

    @property
    def proxy_layout(self) -> Layout:
        """Its layout on the proxy task."""
        if self.proxy_sampler:
            return self.layout.for_proxy(self.proxy_sampler.spec)
        return self.layout.for_proxy(reach_spec(self.spec, self.layout.position_columns))


@contextmanager
def blaming(scenario: Scenario, section: str = "") -> Iterator[None]:
    """Say where in the scenario a mistake is."""
    try:
        yield
    except InputError as error:
        where = f"[{section}] " if section else ""
        raise InputError(f"{where}{error} ({scenario.path.name})") from error


@contextmanager
def open_domains(
    scenario: Scenario,
    copies: int = 8,
    first_release: bool = False,
    workers: int = 1,
    spare_cores: int = 0,
) -> Iterator[tuple[Domain, Domain]]:
    """The expert and the learner. Only one that declares no time limit has been stepped.

    With `first_release`, an MJCF robot has the columns and actions that it had in that release.
    `spare_cores` help with the environments that are known to be simulations.
    """
    with ExitStack() as stack:
        log_level = logging.getLogger("dail").getEffectiveLevel()
        spare = ProcessPool(spare_cores if workers == 1 else 0, log_level=log_level)
        stack.enter_context(spare)

        unused: dict[int, Callable[[], None]] = {}  # a refusal must not leave a robot open
        stack.callback(lambda: [shut() for shut in unused.values()])

        def opened(recipe: Recipe) -> gym.Env:
            env = recipe.make()
            unused[id(env)] = partial(close, env, recipe.name)
            return env

        def sample(recipe: Recipe, env: gym.Env, spec: Spec) -> Sampler:
            require_continuous(spec, recipe.name)
            sampler = Sampler(
                partial(recipe.robot, copies, spec, env),
                1 if recipe.is_single else workers,
                recipe.any_step,
                in_workers=partial(recipe.robot, copies, spec),
                spare=spare if copies > 1 and is_simulation(recipe, env) else None,
            )
            del unused[id(env)]
            return stack.enter_context(sampler)

        with blaming(scenario, "expert"):
            expert = _open(scenario.expert, scenario, opened, sample, None, first_release)
        with blaming(scenario, "learner"):
            learner = _open(
                scenario.learner, scenario, opened, sample, expert.layout, first_release
            )
        shares_velocity = expert.layout.body.velocity or learner.layout.body.velocity
        if not (expert.layout.has_effector or shares_velocity) and (
            learner.layout.has_effector or expert.spec.state_dim != learner.spec.state_dim
        ):
            with blaming(scenario, "expert"):
                raise needs_effector(str(expert.recipe and expert.recipe.name.rpartition(":")[2]))
        if not (expert.recipe or expert.spec.goal_dim):
            expert = _with_blank_goal(expert, learner.spec.goal_dim)
        with blaming(scenario):
            if (
                not (expert.recipe or expert.layout.object_columns)
                and learner.layout.object_columns
            ):
                raise InputError(
                    "the learner has `objects` and the recordings have none. Name them under "
                    "[expert]; or leave the learner's out, and only the motion itself transfers"
                )
            layouts = matched(
                expert.layout, learner.layout, expert.usual_start, learner.usual_start
            )
            check_pair(*layouts)
        expert, learner = replace(expert, layout=layouts[0]), replace(learner, layout=layouts[1])
        yield expert, learner


def open_recordings(scenario: Scenario) -> Domain:
    """The expert's recordings alone. No environment is made, and they need no goal."""
    with blaming(scenario, "expert"):
        if not scenario.expert.recordings:
            raise InputError("has no `recordings`; add some")
        file = scenario.expert.model_copy(update={"env": None})
        no_env: Any = None
        return _open(file, scenario, no_env, no_env, None, False)


def _with_blank_goal(expert: Domain, size: int) -> Domain:
    """Recordings with no goal can still be replayed to a learner that has one."""
    if not size:
        return expert
    recordings = [
        replace(e, states=np.pad(e.states, [(0, 0), (0, 2 * size)])) for e in expert.recordings
    ]
    layout = replace(expert.layout, spec=replace(expert.spec, goal_dim=size, form=None))
    return replace(expert, layout=layout, recordings=recordings)


def _open(
    file: DomainFile,
    scenario: Scenario,
    opened: Callable[[Recipe], gym.Env],
    sample: Callable[[Recipe, gym.Env, Spec], Sampler],
    expert: Layout | None,
    first_release: bool,
) -> Domain:
    """`expert` is given for the learner, which takes its sizes where it has none of its own."""
    file = with_one_model(file)
    columns_of_files = [file.columns, *(each.columns for each in file.recording_tables)]
    # Then its mjcf is not simulated.
    only_joints = bool(file.recordings) and any(each.joints for each in columns_of_files)
    sources = picture_sources(file, scenario) if seen_objects(file) else {}
    recipe, file = (None, file) if only_joints else recipe_of(file, scenario, expert, first_release)
    spec = None
    recordings: list[Episode] = []
    owner = recipe.name.rpartition(":")[2] if recipe else "the recording"
    if recipe:
        env = opened(recipe)
        sources |= recipe.sources(env)
        every_key = _needs_every_key(file, scenario, env)
        is_script = is_code(getattr(file, "policy", None) or "", scenario.path.parent)
        spec = describe(env, recipe.name, every_key=every_key, images=not is_script)
        if file.mjcf:
            names = env.get_wrapper_attr("columns")(file.gripper, file.joints)
            file = file.model_copy(update=names)
        if spec.sees_pixels:
            file = _for_images(file, spec, is_learner=bool(expert))
        recipe = with_columns(recipe, file) if expert else recipe
    labels = []
    if file.recordings:
        reading = _read(file, scenario, is_expert=not expert, has_env=bool(recipe))
        takes, file, labels = reading.takes, reading.file, labels_of(reading.takes)
        sources |= reading.sources
        spec, recordings = recorded(takes, file, scenario, spec, expert)
    elif file.episodes or file.task:
        raise InputError(
            "has `episodes` or `task`, which choose among `recordings`; a suite's task goes above "
            "the tables"
        )
    if spec is None:
        raise InputError("needs one of the keys env, driver, model and recordings")
    if expert:
        same_body = not expert.has_effector
    else:  # the learner may yet turn out to have an achieved goal, or another observation
        named = "effector" in scenario.learner.model_fields_set
        same_body = not file.recordings and (not named or lacks_effector(scenario.learner, spec))
    layout = parse_layout(file, with_named_goal(file, spec, owner, same_body), owner)
    if not layout.has_effector and getattr(file, "frame", None) == "auto":
        raise InputError('needs an `effector` for frame = "auto"; declare the frame')
    if not is_spatial(layout.position_dim) and getattr(file, "frame", None) == "auto":
        raise InputError(
            f"has an effector of {layout.position_dim} columns, which are no positions, so frame = "
            '"auto" cannot work; name the `effector`, or leave `frame` out'
        )
    notes: list[str] = []
    if recordings:
        units = np.append(state_units(takes[0], spec), "")
        columns = np.arange(spec.state_dim)
        if layout.spec is not spec:
            columns = np.asarray(layout.spec.columns_in(spec))
            recordings = [replace(e, states=take_columns(e.states, columns)) for e in recordings]
        recordings, notes = in_one_unit(recordings, units[columns], layout)
        if not expert:
            layout = with_both_fingers(layout, np.vstack([each.states for each in recordings]))
    if expert and layout.has_gripper and not expert.has_gripper:
        hands = (replace(each, gripper=GripperColumns([])) for each in layout.hands)
        layout = replace(layout, hands=tuple(hands))
        notes.append("the expert has no `gripper`, so the learner's is not used")
    sampler = sample(recipe, env, layout.spec) if recipe else None
    if expert and sampler and (arm := sampler.care.model):
        closing = arm.closing[: layout.position_dim]
        layout = replace(layout, hands=(replace(layout.hand, closing_axis=closing),))
        layout = framed(layout, layout.frame, is_in_metres=True)
    proxy = None
    if file.proxy:
        other = Recipe(file.proxy, file.kwargs, str(scenario.path.parent))
        env = opened(other)
        sources |= other.sources(env)
        spec = describe(env, other.name, every_key=bool(recipe) and every_key)
        proxy = sample(other, env, _proxy_spec(file, spec, layout))
    name = "learner" if expert else "expert"
    return Domain(name, layout, recipe, sampler, proxy, recordings, sources, labels, notes=notes)


def _read(file: DomainFile, scenario: Scenario, *, is_expert: bool, has_env: bool) -> Reading:
    if all(isinstance(each, str) for each in file.recordings):
        return read_files(file, scenario, is_expert=is_expert, has_env=has_env)
    if has_env or not is_expert:
        raise InputError("has a table among `recordings`, which is for an expert with no `env`")
    return read_mixed(file, scenario)


def _needs_every_key(file: DomainFile, scenario: Scenario, env: gym.Env) -> bool:
    """Whether the table names, or its expert reads, more than a goal dict's three usual keys."""
    space = env.observation_space
    policy = getattr(file, "policy", None)
    if isinstance(env, Derived):
        return True
    if file.mjcf or not isinstance(space, gym.spaces.Dict) or not set(space) > set(GOAL_KEYS):
        return False
    if any(split_key(text, GOAL_KEYS)[0] not in GOAL_KEYS for text in file.named_columns()):
        return True
    if not policy:
        return False
    if not is_code(policy, scenario.path.parent):
        return reads_other_keys(scenario.resolve(policy))
    code = import_object(policy, str(scenario.path.parent), ACTING_METHODS)
    with guarded(str(file.env)):
        observation = env.reset(seed=0)[0]
    try:  # a function that does without the others keeps the states that its stored runs have
        return not inspect.isfunction(code) or code({k: observation[k] for k in GOAL_KEYS}) is None
    except Exception:  # the function is the user's code
        return True


def _for_images(file: DomainFile, spec: Spec, *, is_learner: bool) -> DomainFile:
    others = file.model_fields_set - {"env", "kwargs", "frame", "effector"}
    if not (is_learner and spec.goal_dim) or others or file.effector != "achieved_goal":
        raise InputError(
            "has images as its observation, which only a learner with no keys but env, kwargs "
            "and frame may have; its achieved goal must be its effector"
        )
    return file.model_copy(update={"robot": ()})


def _proxy_spec(file: DomainFile, spec: Spec, layout: Layout) -> Spec:
    if spec.form or file.goal:
        spec = with_named_goal(file.model_copy(update={"objects": ()}), spec, str(file.proxy))
    found = (spec.observation_dim, spec.action_dim, spec.goal_dim)
    wanted = (layout.spec.observation_dim, layout.spec.action_dim, layout.position.size)
    if found != wanted:
        raise InputError(
            f"proxy = {file.proxy!r} has {found} observation, action and goal columns, not "
            f"{wanted}; it must be the same robot, with the effector as its achieved goal"
        )
    return spec
