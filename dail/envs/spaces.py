"""From an environment's spaces and time limit to its spec, with clear refusals."""

from collections.abc import Iterator
from dataclasses import replace

import gymnasium as gym
import numpy as np

from dail.core.errors import InputError, RunError
from dail.core.observations import ObservationForm, Part
from dail.core.specs import GOAL_KEYS, LONGEST_EPISODE, Spec, check_width, is_bounded
from dail.core.user_code import failure
from dail.robots.care import Care
from dail.robots.careful import CarefulRobot

_STILL_STEPS = 1000
_NO_TIME_LIMIT = 1e6  # steps
NUMBERS = (gym.spaces.Box, gym.spaces.Discrete, gym.spaces.MultiBinary, gym.spaces.MultiDiscrete)


def describe(env: gym.Env, name: str, *, every_key: bool = False, images: bool = True) -> Spec:
    """The spec of `env`, or the reason why dail cannot use it.

    Of a goal dict, only the three usual keys are read unless `every_key`; and an image among
    them only with `images`. Where no time limit is declared, one episode is played to find its
    length.
    """
    horizon = env.spec and env.spec.max_episode_steps
    horizon = horizon if is_bounded(horizon or np.inf, _NO_TIME_LIMIT) else None
    space = env.observation_space
    if isinstance(space, gym.spaces.Dict) and not images:
        space = gym.spaces.Dict({k: v for k, v in space.items() if len(v.shape or ()) < 3})
    spec = _with_observation(_actions(env.action_space, name), space, name, every_key)
    check_width(spec, name)
    return replace(
        spec, horizon=horizon or _episode_length(env, spec, name), ends_itself=not horizon
    )


def observed(space: gym.Space, name: str) -> Spec:
    """A spec that only reads observations of this `space`, with all of their keys."""
    return _with_observation(Spec((), 0, np.zeros(0), np.zeros(0), 0), space, name, every_key=True)


def leaves(space: gym.Space, path: tuple = ()) -> Iterator[tuple[tuple, gym.Space]]:
    """The path to every space inside `space` that holds no others, by sorted key."""
    if isinstance(space, gym.spaces.Dict):
        for key in sorted(space.spaces):
            yield from leaves(space[key], (*path, key))
    elif isinstance(space, gym.spaces.Tuple):
        for index, each in enumerate(space):
            yield from leaves(each, (*path, index))
    else:
        yield path, space


def unread_keys(space: gym.Space, spec: Spec) -> list[str]:
    """The parts of the observation that no state of `spec` holds."""
    names = (Part(path, ()).name for path, _ in leaves(space))
    return [name for name in names if name not in spec.own_form.spans]


def require_goal_task(spec: Spec, name: str, alternative: str = "") -> None:
    """Refuse what DDPG with relabelling cannot use."""
    if not spec.goal_dim or len(spec.own_form.under("achieved_goal")) != spec.goal_dim:
        raise InputError(
            f"{name} is not a goal environment: its observation must be a dict with "
            f"{', '.join(GOAL_KEYS)}{alternative}"
        )
    require_continuous(spec, name, alternative)


def require_continuous(spec: Spec, name: str, alternative: str = "") -> None:
    """Refuse discrete actions."""
    if spec.choices:
        raise InputError(f"{name} has discrete actions; give it a Box of actions{alternative}")


def _actions(space: gym.Space, name: str) -> Spec:
    if isinstance(space, gym.spaces.Discrete):
        low = np.array(space.start, np.int64)
        return Spec((), 0, low, np.array(low + space.n - 1), 0, int(space.n))
    if not isinstance(space, gym.spaces.Box):
        raise InputError(f"{name}'s actions are {type(space).__name__}; use a Box or Discrete")
    if not is_bounded([space.low, space.high]):
        raise InputError(f"{name} has unbounded actions; give its action Box finite bounds")
    return Spec((), 0, space.low, space.high, 0)


def _with_observation(spec: Spec, space: gym.Space, name: str, every_key: bool) -> Spec:
    if isinstance(space, gym.spaces.Box) and len(space.shape) == 3:
        return replace(spec, observation_shape=space.shape)
    found = {path: each for path, each in leaves(space) if isinstance(each, NUMBERS)}
    parts = [Part(path, each.shape or (), str(each.dtype)) for path, each in found.items()]
    achieved, desired = (sum(p.size for p in parts if p.path[:1] == (k,)) for k in GOAL_KEYS[1:])
    if achieved and desired and achieved != desired:
        raise InputError(
            f"{name} has goals of different sizes: achieved_goal has {achieved} columns "
            f"and desired_goal {desired}; make them equal"
        )
    if all((key,) in found for key in GOAL_KEYS) and not (every_key and len(found) > 3):
        return replace(spec, observation_shape=found["observation",].shape or (), goal_dim=desired)
    parts = [part for part in parts if len(part.shape) < 3]  # cameras beside the numbers
    if not parts:
        raise InputError(
            f"{name}'s observation has no numbers that dail can read; use a Box, or a Dict of them"
        )
    size = sum(part.size for part in parts)
    form = ObservationForm(tuple(parts), np.arange(size))
    return replace(spec, observation_shape=(size,), form=form).with_goal(form.under("desired_goal"))


def _episode_length(env: gym.Env, spec: Spec, name: str) -> int:
    robot = CarefulRobot(name, env, spec, care=Care())
    rng = np.random.default_rng(0)
    try:
        robot.reset([0])
        still = np.zeros((1, spec.action_dim), np.float32)  # which moves a real arm least
        for steps in range(1, LONGEST_EPISODE + 1):
            resting = robot.holding()
            action = still if resting is None else resting
            if steps > _STILL_STEPS and not spec.choices:  # it may end only once it has moved
                action = rng.uniform(-0.5, 0.5, still.shape)
            step = robot.step(action, np.ones(1, bool))
            if step.terminated[0] or step.truncated[0]:
                return steps
    except RunError as error:
        raise first_steps_failed(name, error.__cause__ or error) from error
    raise InputError(
        f"{name} has no time limit, and an episode did not end in {LONGEST_EPISODE:,} steps; "
        "register it with max_episode_steps, or give that in its kwargs"
    )


def first_steps_failed(name: str, error: BaseException) -> InputError:
    """The error for an environment that raises as soon as it is used."""
    return InputError(
        f"{name} fails on its first steps ({failure(error)}); "
        "try it with gymnasium.utils.env_checker.check_env"
    )
