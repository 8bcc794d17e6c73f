"""How far a virtual expert strays over whole episodes, and a virtual expert that strays less.

A network that models every column can be right to a few percent on each step and still wander
off: a script's actions follow from its state, so the data hardly show what an action does, and
errors in columns such as the last frame feed on themselves.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from dail.control.cartesian.expert import CartesianExpert
from dail.controllers.network import linear_network
from dail.controllers.wrappers import Viewed
from dail.core.arrays import Affine, join, picking, side_by_side
from dail.core.episodes import Episode
from dail.references.shadow.virtual_expert import VirtualExpert
from dail.scenarios.layout import Layout

_NEAR_FLOOR = 2.0  # full steps


def episode_drift(
    expert: VirtualExpert, layout: Layout, episodes: Sequence[Episode], body: Affine
) -> float:
    """The mean distance between the virtual and the real effector, in the expert's unit.

    The virtual expert starts as each of `episodes` does, by the map `body` from a state, and is
    told only where the objects went.
    """
    longest = max(map(len, episodes))
    states = np.stack(
        [np.pad(e.states, [(0, longest - len(e)), (0, 0)], "edge") for e in episodes], 1
    )
    bodies = body(states[0])
    memory = expert.policy.memory(len(episodes))
    whole = np.ones((len(episodes), 1), np.float32)
    gaps = []
    for now, after in pairwise(states):
        bodies = expert.rewrite(join(bodies, layout.objects(now), layout.object_rotations(now)))
        action, memory = expert.policy.act(join(bodies, layout.goal(now)), memory)
        bodies = expert.advance(bodies, action, whole, layout.objects(after) - layout.objects(now))
        way = (expert.effector(bodies) - layout.effector(after))[:, layout.is_position]
        gaps.append(np.linalg.norm(way, axis=1))
    running = np.arange(longest)[:, None] < [len(each) for each in episodes]
    return float(np.array(gaps)[running].mean())


def with_floor(
    cartesian: CartesianExpert, layout: Layout, examples: Sequence[Episode]
) -> CartesianExpert:
    """With its box's floor raised to where the hand stops in `examples`, if that is near it.

    A real hand that is sent to the floor comes to rest on its object. A virtual one would not.
    """
    arm = cartesian.arm
    rest = min(layout.position(each.states)[:, -1].min() for each in examples)
    if len(arm.low) < 3 or rest > arm.low[2] + _NEAR_FLOOR * arm.speed:
        return cartesian
    return replace(cartesian, arm=replace(arm, low=np.append(arm.low[:2], rest).astype("f")))


def stepping(
    expert: VirtualExpert, layout: Layout, cartesian: CartesianExpert, fill: Affine
) -> tuple[VirtualExpert, Affine]:
    """`expert` with the linear model of `cartesian` as its body; and the map from a state to that.

    The body holds the effector with any opening, the objects, the effector's last change, the
    last action and the hidden target. The policy's state is filled in from those.
    """
    arm, fingers, size = cartesian.arm, cartesian.fingers, layout.position_dim
    followed, objects, actions = layout.effector.size, layout.objects.size, layout.spec.action_dim
    ends = np.cumsum([followed, objects, followed, actions, size])
    width = int(ends[-1])

    def step(rows: np.ndarray) -> np.ndarray:
        effector, places, change, _, target, action = np.split(rows, ends, axis=1)
        target = target + action @ arm.gain
        wanted = arm.response * (target - effector[:, :size])
        inertia = arm.inertia
        if fingers:
            wanted = np.hstack([wanted, fingers.model.change(effector[:, size:], action)])
            inertia = np.append(inertia, fingers.model.inertia)
        change = wanted + inertia * (change - wanted)
        return np.hstack([effector + change, places, change, action, target]) - rows[:, :width]

    def view(rows: np.ndarray) -> np.ndarray:
        effector, places, change, action, _, goal = np.split(rows, ends, axis=1)
        return fill(np.hstack([effector, places, goal, change, 0 * places, 0 * goal, action]))

    def rewrite(rows: np.ndarray) -> np.ndarray:
        return np.hstack([rows[:, :followed], rows[:, width:], rows[:, ends[1] : width]])

    blank = layout.pick([0] * (followed + actions))
    blank = replace(blank, matrix=0 * blank.matrix)
    body = side_by_side(layout.effector, layout.objects, blank, layout.position)
    low, high = np.full((2, width), [[-1e9], [1e9]], np.float32)
    low[:size], high[:size], low[-size:], high[-size:] = arm.low, arm.high, arm.low, arm.high
    if fingers:
        holds = fingers.holding < fingers.widest
        low[size] = fingers.holding if holds else fingers.closed
        high[size] = fingers.widest
    return VirtualExpert(
        policy=Viewed(expert.policy, _as_affine(view, width + layout.goal.size)),
        starts=body(np.pad(expert.starts, [(0, 0), (0, layout.goal.size)])),
        low=low,
        high=high,
        effector=picking(range(followed), width),
        contact=expert.contact,
        model=linear_network(_as_affine(step, width + actions)),
        informed_model=None,
        rewrite=_as_affine(rewrite, width + objects),
    ), body


def _as_affine(function: Callable[[np.ndarray], np.ndarray], inputs: int) -> Affine:
    offset = function(np.zeros((1, inputs)))[0]
    return Affine((function(np.eye(inputs)) - offset).astype("f"), offset.astype("f"))
