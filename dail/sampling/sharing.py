"""Copies of an environment that share one robot, and of an expert that share one memory.

Episodes run side by side only where a trial shows that they leave each other alone.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from dail.controllers.behaviours import Acting
from dail.controllers.interface import Controller
from dail.controllers.storage import flatten, scripts_in
from dail.core.episodes import Episode
from dail.core.errors import InputError, RunError
from dail.envs.spaces import first_steps_failed
from dail.robots.gymnasium import GymnasiumRobot
from dail.sampling.sampler import Sampler

# "unproven" is for an environment that does not repeat itself, as a noisy one.
Verdict = Literal["separate", "shared", "unproven"]

TRIAL_STEPS = 5
_NUDGE = 0.2  # of the action's range
_MOST_REPLAYED = 300  # steps


def try_copies(sampler: Sampler) -> Verdict:
    """Whether one copy's step is the same after a second copy has been reset and moved.

    It takes at most `TRIAL_STEPS`.
    """
    robot = sampler.robot
    assert isinstance(robot, GymnasiumRobot)
    spec = robot.spec
    actions = np.full((2, spec.action_dim), _NUDGE, np.float32) * [[0], [1]]
    actions = np.ceil(actions) if spec.choices else actions
    first = np.array([True, False])
    try:
        robot.reset([0])
        alone = robot.step(actions[:1], first[:1]).states[0]
    except RunError as error:
        raise first_steps_failed(robot.name, error.__cause__ or error) from error
    try:
        start, other = robot.reset([0, 1])
        for _ in range(min(TRIAL_STEPS - 2, spec.step_limit)):
            step = robot.step(actions, ~first)
            other = step.states[1]
            if step.terminated[1] or step.truncated[1]:
                break
        beside = robot.step(actions, first).states[0]
    except (InputError, RunError):  # a port that is open already, say
        robot.reopen()
        return "shared"
    if np.allclose(alone, beside, 1e-5, 1e-7) and not np.array_equal(start, other):
        return "separate"
    robot.reopen()  # the second copy may have rebuilt the first one's world
    has_jumped = np.linalg.norm(beside - other) < 0.5 * np.linalg.norm(beside - start)
    return "shared" if has_jumped else "unproven"


def obey(sampler: Sampler, verdict: Verdict) -> None:
    """Step the copies as one unless they are separate. Other processes cannot share a robot."""
    if verdict == "shared" and sampler.workers > 1:
        raise InputError(
            f"the copies of {sampler.name} all drive one robot or one simulator; leave --workers "
            "out, or if each process has a simulator of its own, give --copies 1 too"
        )
    if verdict != "separate":
        sampler.run_one_at_a_time()


def shares_memory(controller: Controller, episodes: Sequence[Episode]) -> bool:
    """Whether what it does in the first of these `episodes` depends on the last one beside it."""
    states = episodes[0].states[:_MOST_REPLAYED]
    others = np.resize(episodes[-1].states[::-1], states.shape)

    def replay(beside: np.ndarray) -> np.ndarray:
        decide = Acting(controller).start(2, np.random.default_rng(0))
        return np.array([decide(np.stack(pair))[0] for pair in zip(states, beside, strict=True)])

    twins = replay(states)
    alike = replay(others)[:, 0], twins[:, 1]
    return not all(np.allclose(twins[:, 0], each, atol=1e-3) for each in alike)


def calls_script(controller: Controller | None) -> bool:
    """Whether it runs Python code. Every other controller is handed its memory."""
    return bool(scripts_in(flatten(controller, "", {})))


def needs_trial(sampler: Sampler) -> bool:
    """Whether it would step several copies of code that is not known to be a simulation."""
    return sampler.robot.lanes > 1 and not sampler.robot.is_simulation
