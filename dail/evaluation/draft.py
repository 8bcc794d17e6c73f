"""Drafting a domain's table from a few seconds of play.

`dail describe ENV` finds:

- The goal: `desired_goal`, or columns that change at each reset and never within an episode.
- The effector: the point that moves smoothly at every step, nearest the goal; velocities, cosines
  and copies of the last frame are set aside.
- Objects: the achieved goal, and points that rest until the effector is near.
- A gripper: columns that one action drives from stop to stop, without moving the effector.

It finds only points whose two or three columns are neighbours, and only objects that it manages to
touch. Of a robot with over 12 motors, such as a hand, it names only an achieved goal that is
driven. It takes the larger reading of a gripper as open, and cannot know its width or an `offset`.
"""

import json
from dataclasses import dataclass

import numpy as np
import tomlkit

from dail.controllers.behaviours import Decide, OpenLoop, Play
from dail.core.columns import name_columns
from dail.core.episodes import Episode, count_steps, transitions
from dail.core.errors import InputError
from dail.core.seeding import stream
from dail.envs.making import Recipe
from dail.envs.spaces import describe, require_continuous
from dail.evaluation.roles import Columns, Gripper, Role
from dail.evaluation.scores import probe
from dail.sampling.rollout import rollout
from dail.sampling.sampler import Sampler

_HORIZON = 100
_HOLD = 24  # steps at each end of an action's range; fingers reach their stops in fewer
_PROBES, _PROBED_POINTS = 5, 3  # episodes in which the effector is steered at each resting point
_MOST_MOTORS = 12  # of an arm with a gripper, even on wheels
_WIDEST_HAND = 0.25  # metres


def draft_table(recipe: Recipe, steps: int, seed: int) -> str:
    """The keys of a scenario's `[expert]` or `[learner]` for `recipe`, each with its evidence."""
    env, rng = recipe.make(), stream(seed, "describe")
    spec = describe(env, recipe.name, every_key=True)
    require_continuous(spec, recipe.name)
    if spec.sees_pixels:
        raise InputError(f"{recipe.name} observes an image; its table needs only `env`")
    with Sampler(lambda: recipe.robot(1, spec, env)) as sampler:
        probe(sampler)
        play = sampler.steps(Play(spec.action_dim), steps, rng, horizon=_HORIZON)
        columns = Columns(spec, play)
        effector, goal = columns.effector_and_goal()
        objects, gripper = [], None
        is_hand = spec.action_dim > _MOST_MOTORS and not columns.is_achieved(effector)
        effector, goal = (None, None) if is_hand else (effector, goal)
        if effector and len(effector.columns) <= 3:
            places = effector.columns, goal.columns if goal else []
            probes = [
                episode
                for point in columns.resting_points(*places)[:_PROBED_POINTS]
                for episode in sampler.episodes(
                    _Steering.fit(play, effector.columns, point), _PROBES, rng, _HORIZON
                )
            ]
            objects = columns.objects(*places, probes)
            gripper = columns.gripper(effector.columns, _held_actions(sampler, seed))

    def text(indices: list[int]) -> str:
        return json.dumps(name_columns(indices, spec) or name_columns(indices[:1], spec))

    lines = [
        f"# A draft from {count_steps(play):,} steps of play. Check it, and put it under "
        "[expert] or [learner].",
        f"# It has an observation {spec.own_form.summary()}, {spec.action_dim} actions and "
        f"{spec.horizon} steps.",
        f"env = {json.dumps(recipe.name)}",
    ]
    if recipe.kwargs:
        table = tomlkit.inline_table()
        table.update(recipe.kwargs)
        lines.append(f"kwargs = {table.as_string()}")
    if is_hand:
        lines.append(
            f"# With {spec.action_dim} motors, too many columns move like an effector or a "
            "gripper for play to tell them apart: name them yourself."
        )
    elif not effector:
        lines.append(
            "# No two or three neighbouring columns move like an effector: name it yourself."
        )
    if effector:
        lines.append(f"effector = {text(effector.columns)}  # {effector.evidence}")
    if gripper:
        lines.append(_gripper_line(gripper, text(gripper.columns)))
    if objects:
        evidence = "; ".join(each.evidence for each in objects)
        lines.append(f"objects = [{', '.join(text(e.columns) for e in objects)}]  # {evidence}")
    if goal:
        lines.append(f"goal = {text(goal.columns)}  # {goal.evidence}")
    roles: dict[str, Role | Gripper | list | None] = {
        "gripper": gripper,
        "object": objects,
        "goal": goal,
    }
    if (
        effector
        and len(effector.columns) <= 3
        and (missing := [name for name, role in roles.items() if not role])
    ):
        lines.append(f"# Found no {', no '.join(missing)}.")
    return "\n".join(lines)


def _gripper_line(gripper: Gripper, columns: str) -> str:
    closed, wide = gripper.closed, gripper.open
    evidence = f"action {gripper.action} alone drives it, between {closed:.2f} and {wide:.2f}"
    if abs(closed) < 0.2 * wide and wide < _WIDEST_HAND:
        return f"gripper = {columns}  # {evidence}"
    return (
        f"gripper = {{ columns = {columns}, closed = {closed:.3g}, open = {wide:.3g}, "
        f"width = 0.08 }}  # {evidence}; measure its width in metres"
    )


def _held_actions(sampler: Sampler, seed: int) -> np.ndarray:
    """[action_dim, 2, _HOLD, state_dim]: one scene, with each action alone at +1 and at -1."""
    spec = sampler.spec
    states = np.zeros((spec.action_dim, 2, _HOLD, spec.state_dim))
    for column, side in np.ndindex(spec.action_dim, 2):
        action = (1 - 2 * side) * np.eye(spec.action_dim, dtype=np.float32)[column]
        behaviour = OpenLoop(np.tile(action, (_HOLD, 1)))
        (episode,) = rollout(sampler.robot, behaviour, [seed], min(_HOLD, spec.step_limit))
        states[column, side] = episode.states.take(range(1, _HOLD + 1), axis=0, mode="clip")
    return states


@dataclass(frozen=True)
class _Steering:
    """Drives the `effector` columns at the `target` columns, and then stirs about there.

    `inverse` is [position_dim, action_dim]. One linear model suits Cartesian controls; under
    joint control it only makes more play.
    """

    effector: list[int]
    target: list[int]
    inverse: np.ndarray

    @classmethod
    def fit(cls, play: list[Episode], effector: list[int], target: list[int]) -> "_Steering":
        data = transitions(play)
        steps = (data.next_state - data.state)[:, effector]
        return cls(effector, target, np.linalg.pinv(np.linalg.lstsq(data.action, steps)[0]))

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        play = Play(self.inverse.shape[1]).start(count, rng)

        def decide(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            way = (states[:, self.target] - states[:, self.effector]) @ self.inverse
            way /= np.maximum(np.abs(way).max(axis=1, keepdims=True), 2)
            action = np.clip(0.7 * way + play(states)[0], -1, 1).astype(np.float32)
            return action, action

        return decide
