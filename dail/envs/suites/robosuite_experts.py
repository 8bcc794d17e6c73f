"""Scripts for six of robosuite's tasks, on its Pandas under `OSC_POSE`.

Each is a function of one observation, with no memory, so it tries again after a slip. Lengths are
in metres and angles in radians. The hand's z axis points out between its fingers, which close
along its x axis.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

Observation = Mapping[str, np.ndarray]

_FULL_STEP, _FULL_TURN = 0.03, 0.3  # errors that call for a full action
_OPEN, _CLOSE = -1.0, 1.0
_WIDE, _EMPTY = 0.065, 0.006  # openings; every object's width lies between them
_AT_REST, _OPENING = 0.02, 0.05  # m/s, of the gap between the fingers
_ARRIVED, _IN_HAND = 0.007, 0.025  # distances from the grasp point
_DOWN = Rotation.from_matrix([[0, 1, 0], [1, 0, 0], [0, 0, -1]])  # as the hand starts
_UP = np.array([0.0, 0, 1])

_STACKED = np.array([0, 0, 0.045])  # from the lower cube's centre to the upper one's
_NUT_HANDLE = np.array([0.06, 0, 0])  # in the nut's axes
_PEG_TOP = np.array([0.23, 0.1, 0.95])
# In the door's axes: from its centre to the lever's pivot; and the length of the lever.
_PIVOT, _LEVER = np.array([-0.175, -0.1, -0.025]), 0.125
# The hand comes in from the robot's side. Square to the door, it would lie along the shoulder's
# axis, where the wrist of a six-jointed arm is singular.
_SLANT = 0.4
_UNLATCHED, _PRESSED = 1.15, 1.35  # angles of the lever

_POT_HANDLE = np.array([0, 0.155, 0.052])  # in the pot's axes; at the fingers' ends, it slips
_GIVING, _TAKING = 0.038, -0.04  # along the hammer's handle, which may be only 0.1 long
_MEETING = np.array([0, -0.05, 1.0])
_OVER_THE_TABLE = 0.88


class _Hand(NamedTuple):
    position: np.ndarray
    rotation: Rotation
    opening: float
    opening_speed: float
    base: Rotation  # in whose axes its actions are
    full_turn: float = _FULL_TURN

    @classmethod
    def of(cls, observation: Observation, robot: str = "robot0", yaw: float = 0) -> "_Hand":
        return cls(
            observation[f"{robot}_eef_pos"],
            Rotation.from_quat(observation[f"{robot}_eef_quat_site"]),
            2 * observation[f"{robot}_gripper_qpos"][0],
            2 * observation[f"{robot}_gripper_qvel"][0],
            _about_vertical(yaw),
        )

    @classmethod
    def pair(cls, observation: Observation) -> list["_Hand"]:
        """Of two arms that face each other, as robosuite places them unless told otherwise."""
        hands = cls.of(observation, "robot0", np.pi / 2), cls.of(observation, "robot1", -np.pi / 2)
        # Near its base or far out, a brisk turn throws the hand about.
        return [each._replace(full_turn=3 * _FULL_TURN) for each in hands]

    def towards(self, position: np.ndarray, rotation: Rotation, grip: float) -> np.ndarray:
        """The action that heads straight for this pose."""
        way, turn = position - self.position, (rotation * self.rotation.inv()).as_rotvec()
        way, turn = self.base.inv().apply([way, turn])
        way = way / max(np.abs(way).max(), _FULL_STEP)
        return np.r_[way, turn / max(np.abs(turn).max(), self.full_turn), grip]

    def is_around(self, point: np.ndarray) -> bool:
        """Whether the fingers have begun to close on what is at `point`."""
        near = np.linalg.norm(point - self.position) < _IN_HAND
        return bool(near and _EMPTY < self.opening < _WIDE and self.opening_speed < _OPENING)

    def holds(self, point: np.ndarray) -> bool:
        """Whether they have come to rest on it."""
        return self.is_around(point) and self.opening_speed > -_AT_REST

    def grasp(self, point: np.ndarray, rotation: Rotation, standoff: float = 0.07) -> np.ndarray:
        """Line up `standoff` behind `point`, come in along the hand's axis, and close."""
        off = rotation.inv().apply(self.position - point)
        if self.is_around(point) or (np.linalg.norm(off) < _ARRIVED and self.opening > _WIDE):
            return self.towards(point, rotation, _CLOSE)
        askew = (rotation * self.rotation.inv()).magnitude()
        back = 3 * max(np.linalg.norm(off[:2]) - 0.005, 0) + 0.3 * max(askew - 0.08, 0)
        back += 2 * max(_WIDE - self.opening, 0)
        return self.towards(point - min(back, standoff) * rotation.apply(_UP), rotation, _OPEN)

    def pointing_down(self, yaws: np.ndarray, costs: np.ndarray | float = 0.0) -> Rotation:
        """With the best of these `yaws`: cheap, near the present one, and near the start's."""
        yaws = _wrapped(yaws)
        now = _yaw(self.rotation * _DOWN.inv())
        costs = costs + 0.2 * np.abs(_wrapped(yaws - now)) + 0.3 * np.abs(yaws)
        return _about_vertical(yaws[np.argmin(costs)]) * _DOWN


def lift(observation: Observation) -> np.ndarray:
    """Grasp the cube by two of its faces, and raise it."""
    hand, cube = _Hand.of(observation), observation["cube_pos"]
    if hand.holds(cube):
        return hand.towards(hand.position + _FULL_STEP * _UP, hand.rotation, _CLOSE)
    return hand.grasp(cube, hand.pointing_down(_faces(observation["cube_quat"])))


def stack(observation: Observation) -> np.ndarray:
    """Grasp the red cube where the fingers clear the green one, and set it on that."""
    hand, cube, base = _Hand.of(observation), observation["cubeA_pos"], observation["cubeB_pos"]
    way = base + _STACKED - cube
    apart = float(np.linalg.norm(way[:2]))
    if apart < 0.012 and abs(way[2]) < 0.005:
        return hand.towards(hand.position, hand.rotation, _OPEN)
    if hand.holds(cube):
        upright = _about_vertical(_yaw(hand.rotation * _DOWN.inv())) * _DOWN
        return hand.towards(hand.position + _carried(way, 0.03, 0.0), upright, _CLOSE)
    yaws = _faces(observation["cubeA_quat"])
    crowded = np.abs(np.cos(yaws) * way[1] - np.sin(yaws) * way[0]) * (apart < 0.14) / 0.03
    return hand.grasp(cube, hand.pointing_down(yaws, crowded))


def square(observation: Observation) -> np.ndarray:
    """Grasp the nut's handle, turn the nut square with its peg, and slide it on."""
    hand, nut = _Hand.of(observation), observation["SquareNut_pos"]
    rotation = Rotation.from_quat(observation["SquareNut_quat"])
    handle, yaw = nut + rotation.apply(_NUT_HANDLE), _yaw(rotation)
    way = _PEG_TOP - nut
    if np.linalg.norm(way[:2]) < 0.015 and way[2] > 0.02:
        return hand.towards(hand.position, hand.rotation, _OPEN)
    # The handle must end towards the robot, or a short arm could not reach. The wrist then needs
    # the yaws from -90 to 180 degrees, which the Panda's has.
    left = float(_wrapped(np.array(np.pi - yaw)))
    if not hand.holds(handle):
        return hand.grasp(handle, _about_vertical(np.pi * (left > np.pi / 2) - left) * _DOWN)
    now = _yaw(hand.rotation * _DOWN.inv())
    if abs(left) > 2.5:  # either way is as short, so it takes the one that the wrist allows
        left = 2.5 if abs(now) < np.pi / 2 else -2.5
    turn = _about_vertical(yaw + left) * rotation.inv()
    ahead = way + (nut - hand.position) - turn.apply(nut - hand.position)  # the hand's own way
    step = _carried(ahead + 0.012 * _UP, 0.025, turn.magnitude(), through=0.04)
    return hand.towards(hand.position + step, turn * hand.rotation, _CLOSE)


def door(observation: Observation) -> np.ndarray:
    """Grasp the lever from the front, press it until the latch is free, and pull."""
    hand, handle = _Hand.of(observation), observation["handle_pos"]
    centre = observation["door_pos"]
    seen = handle - centre
    angle = np.arcsin(np.clip((_PIVOT[2] - seen[2]) / _LEVER, -1, 1))
    own = _PIVOT + _LEVER * np.array([np.cos(angle), 0, 0])
    panel = _about_vertical(np.arctan2(seen[1], seen[0]) - np.arctan2(own[1], own[0]))

    def grip_at(angle: float) -> tuple[np.ndarray, Rotation]:
        lever = panel * Rotation.from_rotvec([0, angle, 0])
        facing = Rotation.from_matrix([[0, -1, 0], [0, 0, 1], [-1, 0, 0]])
        return centre + panel.apply(_PIVOT) + lever.apply(
            [_LEVER, 0, 0]
        ), lever * facing * Rotation.from_rotvec([_SLANT, 0, 0])

    point, rotation = grip_at(angle)
    # The lever's spring pries the fingers apart, so once it is pressed they need only be near.
    if not (hand.holds(point) or (angle > 0.3 and np.linalg.norm(point - hand.position) < 0.04)):
        return hand.grasp(point, rotation, standoff=0.15)
    push = 2 * _FULL_STEP * min(5 * (_PRESSED - angle), 1) * rotation.apply([1, 0, 0])
    pull = 2 * _FULL_STEP * np.clip((angle - _UNLATCHED) / 0.1, 0, 1) * panel.apply([0, -1, 0])
    return hand.towards(point + push + pull, grip_at(min(angle + 0.2, _PRESSED))[1], _CLOSE)


def two_arm_lift(observation: Observation) -> np.ndarray:
    """Each arm grasps the handle on its side, and once both hold, they raise the pot level."""
    hands = _Hand.pair(observation)
    pot = Rotation.from_quat(observation["pot_quat"])
    handles = [observation["pot_pos"] + pot.apply(_POT_HANDLE * [1, side, 1]) for side in (1, -1)]
    if all(map(_Hand.holds, hands, handles)):
        height = min(hand.position[2] for hand in hands) + _FULL_STEP
        return np.concatenate(
            [
                hand.towards(np.r_[hand.position[:2], height], hand.rotation, _CLOSE)
                for hand in hands
            ]
        )
    across = pot.apply([0, 1, 0])
    return np.concatenate(
        [
            hand.grasp(handle, _facing(-_UP, across, hand.rotation))
            for hand, handle in zip(hands, handles, strict=True)
        ]
    )


def handover(observation: Observation) -> np.ndarray:
    """One arm picks the hammer up and holds it out, and lets go once the other holds it too."""
    giver, taker = _Hand.pair(observation)
    along = Rotation.from_quat(observation["hammer_quat"]).apply(_UP)
    given, taken = (observation["hammer_pos"] + each * along for each in (_GIVING, _TAKING))
    # Both lean towards each other, so that each grips one pair of the square handle's faces.
    held_out, ready = (Rotation.from_rotvec([side * np.pi / 4, 0, 0]) * _DOWN for side in (1, -1))
    forward = ready.apply(_UP)
    if taker.holds(taken):
        staying = taker.towards(taker.position, taker.rotation, _CLOSE)
        return np.r_[giver.towards(giver.position, giver.rotation, _OPEN), staying]
    waiting = taker.towards(_MEETING - 0.2 * forward, ready, _OPEN)
    has_left = given[2] > _OVER_THE_TABLE and giver.is_around(given)
    if not (has_left or giver.holds(given)):
        return np.r_[giver.grasp(given, _facing(-_UP, np.cross(along, _UP), _DOWN)), waiting]
    risen = np.clip((giver.position[2] - _OVER_THE_TABLE) / 0.03 + 1, 0, 1)
    place = np.r_[giver.position[:2] + risen * (_MEETING - giver.position)[:2], _MEETING[2]]
    giving = giver.towards(place, held_out if risen == 1 else giver.rotation, _CLOSE)
    askew = (held_out * giver.rotation.inv()).magnitude()
    if np.linalg.norm(_MEETING - giver.position) > 0.06 or askew > 0.25:
        return np.r_[giving, waiting]
    facing = _facing(forward - along * (along @ forward), np.cross(along, forward), ready)
    return np.r_[giving, taker.grasp(taken, facing, 0.15)]


def _facing(forward: np.ndarray, closing: np.ndarray, near: Rotation) -> Rotation:
    """A hand that points `forward` and closes along `closing`, whichever way round is `near`."""
    forward = forward / np.linalg.norm(forward)
    closing = closing - forward * (closing @ forward)
    closing = closing / np.copysign(np.linalg.norm(closing), closing @ near.apply([1, 0, 0]))
    return Rotation.from_matrix(np.c_[closing, np.cross(forward, closing), forward])


def _carried(way: np.ndarray, clearance: float, askew: float, through: float = 0.0) -> np.ndarray:
    """The next move of an object whose place is `way` off: up, across, and down once lined up."""
    off = max(np.linalg.norm(way[:2]) - 0.004, 0) + 0.05 * max(askew - 0.08, 0)
    rise = way[2] + min(-through + (3 + 300 * through) * off, clearance)
    across = np.clip(1 - rise / 0.06, 0.0, 1.0) if off < 0.15 else 1.0
    level = way[:2] * across * _FULL_STEP / max(np.abs(way[:2]).max(), _FULL_STEP)
    return np.r_[level, np.clip(rise, -_FULL_STEP, _FULL_STEP)]


def _faces(quaternion: np.ndarray) -> np.ndarray:
    """The four yaws of a cube's sides, whichever face it lies on."""
    axes = Rotation.from_quat(quaternion).as_matrix().T
    level = axes[np.abs(axes[:, 2]).argmin()]
    return np.arctan2(level[1], level[0]) + np.pi / 2 * np.arange(4)


def _yaw(rotation: Rotation) -> float:
    x, y, _ = rotation.apply([1, 0, 0])
    return float(np.arctan2(y, x))


def _about_vertical(angle: float) -> Rotation:
    return Rotation.from_rotvec(angle * _UP)


def _wrapped(angles: np.ndarray) -> np.ndarray:
    return (angles + np.pi) % (2 * np.pi) - np.pi
