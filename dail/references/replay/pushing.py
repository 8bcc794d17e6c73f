"""References for pushing an object to a pose in a plane. They follow its state, and no clock.

At each step the demonstrated push that helps most for the time that it takes is chosen. The hand
goes round the object to that place, and pushes. Everything about the object is in its own frame.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dail.control.reference import EFFECTOR, Reference, Target
from dail.controllers.interface import Memory, zeros
from dail.core.arrays import Array, clip, join, length, namespace, no_longer_than
from dail.geometry.rotations import atan2
from dail.references.replay.anchors import FIRST_OBJECT, START, Anchors, placed, relative


@dataclass(frozen=True, kw_only=True)
class Pushing:
    """Lengths are in the expert's unit, and the tuned ones are shares of the `radius`.

    Attributes:
        anchor: The index of what the object is brought to.
        end: [1, 12], the object's last pose as seen from that.
        contacts: [pushes, 2], where the hand is as it pushes.
        directions: [pushes, 2], the unit vectors along which it does.
        lengths: [lengths], how far it may push.
        effects: [3, pushes, lengths], where each takes the object's `middle`, and its turn.
        middle: [2], of the contacts.
        radius: Their usual distance from there. A radian of turn counts as this much way.
        nodes: [nodes, 2], places that are clear of the object.
        routes: [pushes, nodes], the length of the way from each to where a push begins.
        box: [2, 2], the least and greatest place of the demonstrated hand, in the world.
        standoff: A push begins this far from the object.
        sight: The hand heads straight for a node this near.
        corridor: A hand this near the line of a push is in it.
        overhead: Any push takes as long as this much way, besides its own.
        enough: A push that gains less is not made.
        tiring: How much less a push is worth for each step in which it moves nothing.
        bump: An object that has moved this far while the hand goes round it is in the way.
    """

    anchors: Anchors
    anchor: int
    end: np.ndarray
    contacts: np.ndarray
    directions: np.ndarray
    lengths: np.ndarray
    effects: np.ndarray
    middle: np.ndarray
    radius: float
    nodes: np.ndarray
    routes: np.ndarray
    box: np.ndarray
    standoff: float = 0.3
    sight: float = 0.6
    corridor: float = 0.12
    overhead: float = 2.0
    enough: float = 0.004
    tiring: float = 0.1
    bump: float = 0.02

    def memory(self, count: int) -> Memory:
        """Its last step, and how much each push has lately disappointed."""
        sizes = {"target": 2, "error": 1, "travels": 1, "shying": 1, "rested": 4}
        return zeros(count, sizes | {"tired": self.contacts.shape[0]})

    def next_reference(self, state: Array, body: Any, memory: Memory) -> tuple[Reference, Memory]:
        """A step of at most a stride."""
        xp = namespace(state)
        poses = self.anchors(state)
        thing = poses[:, FIRST_OBJECT, :]
        hand = relative(thing, poses[:, START, :])[:, :2]
        error, gains = self._gains(thing, poses[:, self.anchor, :])

        to_nodes = _distances(self.nodes, hand)
        sight = self.sight * self.radius
        to_nodes = 0.8 * to_nodes + 3 * xp.maximum(to_nodes - sight, 0.0)
        way = hand[:, None, :] - self.contacts
        behind = -xp.sum(way * self.directions, axis=2)
        aside = xp.sqrt(xp.sum((way + behind[:, :, None] * self.directions) ** 2, axis=2))
        widths = self.corridor * self.radius + 0.4 * xp.maximum(behind, 0.0)
        is_in = xp.logical_and(aside < widths, xp.abs(behind) < 1.6 * self.standoff * self.radius)
        travel = xp.min(to_nodes[:, None, :] + self.routes, axis=2) + self.standoff * self.radius
        travel = xp.where(is_in, aside + xp.maximum(behind, 0.0), travel)

        effort = travel[:, :, None] + self.lengths + self.overhead * self.radius
        worth = xp.max(gains / effort, axis=2) * self._possible(thing) / (1 + memory["tired"])
        chosen = _one_hot(xp.argmax(worth, axis=1), self.contacts.shape[0], state)
        own_gains = xp.sum(chosen[:, :, None] * gains, axis=1)
        best = _one_hot(xp.argmax(own_gains, axis=1), self.lengths.shape[0], state)
        left = xp.sum(best * self.lengths, axis=1, keepdims=True)
        direction = chosen @ self.directions
        contact = chosen @ self.contacts

        costs = to_nodes + chosen @ self.routes
        node = _one_hot(xp.argmin(costs, axis=1), self.nodes.shape[0], state)
        start = contact - self.standoff * self.radius * direction
        heading = xp.where(length(start - hand) < sight, start, node @ self.nodes)
        pushes = xp.sum(chosen * xp.astype(is_in, state.dtype), axis=1, keepdims=True) > 0
        ahead = contact + direction * xp.minimum(left / 2, body.stride)
        # The object may be wider than where it was touched. A hand that bumps it steps outwards.
        pose = join(thing[:, :2], self.radius * thing[:, 3:5])
        has_moved = length(pose - memory["rested"]) > self.bump * self.radius
        bumped = xp.astype(has_moved, state.dtype) * memory["travels"]
        rested = xp.where(memory["travels"] > bumped, memory["rested"], pose)
        shying = xp.maximum(bumped, 0.6 * memory["shying"])
        outwards = hand - self.middle
        around = no_longer_than(0.8 * (heading - hand), body.stride)
        around = around + shying * body.stride * outwards / length(outwards)
        aim = xp.where(pushes, 0.6 * (ahead - hand), around)
        is_done = xp.max(own_gains, axis=1, keepdims=True) < self.enough * self.radius
        step = no_longer_than(xp.where(is_done, 0.0 * aim, aim), body.stride)

        place = poses[:, START, :2]
        target = clip(_in_world(thing, hand + step), self.box[0, :], self.box[1, :])
        is_idle = xp.logical_and(pushes, error > memory["error"] - self.enough * self.radius / 10)
        near = xp.astype(_distances(self.contacts, contact) < sight, state.dtype)
        tired = 0.98 * memory["tired"] + self.tiring * near * xp.astype(is_idle, state.dtype)
        own = {"target": target, "error": error, "tired": tired, "shying": shying, "rested": rested}
        own["travels"] = 1 - xp.astype(pushes, state.dtype)
        return {EFFECTOR: Target(target, target - place)}, own

    def _gains(self, thing: Array, anchor: Array) -> tuple[Array, Array]:
        """The [N, 1] way that is left, and [N, pushes, lengths], how much of it each push makes."""
        xp = namespace(thing)
        end = relative(thing, placed(anchor, 0.0 * anchor + self.end))
        middle = _in_world(end, 0.0 * end[:, :2] + self.middle)
        turn = atan2(end[:, 6:7], end[:, 3:4])
        error = length(join(middle - self.middle, self.radius * turn))
        ways = [middle[:, axis, None, None] - self.effects[axis, ...] for axis in range(2)]
        angles = turn[:, :, None] - self.effects[2, ...]
        angles = angles - 2 * np.pi * xp.round(angles / (2 * np.pi))
        left = xp.sqrt(ways[0] ** 2 + ways[1] ** 2 + (self.radius * angles) ** 2)
        return error, error[:, :, None] - left

    def _possible(self, thing: Array) -> Array:
        """[N, pushes]: 1, or nearly 0 for one that begins where the demonstrated hand never was."""
        xp = namespace(thing)
        starts = self.contacts - self.standoff * self.radius * self.directions
        inside = 1.0
        for axis, row in enumerate((3, 6)):
            along = thing[:, axis : axis + 1] + thing[:, row : row + 2] @ xp.permute_dims(
                starts, (1, 0)
            )
            is_inside = xp.logical_and(along > self.box[0, axis], along < self.box[1, axis])
            inside = inside * (0.01 + 0.99 * xp.astype(is_inside, thing.dtype))
        return inside


def _in_world(pose: Array, places: Array) -> Array:
    """[N, 2] `places` in the frame of a [N, 12] `pose`."""
    return placed(pose, join(places, 0.0 * pose[:, 2:]))[:, :2]


def _distances(points: np.ndarray, places: Array) -> Array:
    """[N, points]."""
    xp = namespace(places)
    return xp.sqrt(xp.sum((places[:, None, :] - points) ** 2, axis=2))


def _one_hot(index: Array, count: int, like: Array) -> Array:
    xp = namespace(like)
    return xp.astype(index[:, None] == xp.asarray(np.arange(count)), like.dtype)
