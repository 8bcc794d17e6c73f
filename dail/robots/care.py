"""Which limits an arm gets: from its model, from its scenario, and else from cautious guesses."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dail.core.arrays import Affine, picking
from dail.core.columns import parse_columns
from dail.core.errors import InputError
from dail.core.specs import Spec
from dail.robots.arm import FAR, JOINT_SPEED, ArmModel, arm_limits, narrowed, workspace
from dail.robots.probing import as_targets
from dail.safety.arm_limits import ArmLimits
from dail.safety.drive import Drive, Reading
from dail.safety.room import Box, FittedClearance

_FEWEST_JOINTS = 4  # of an arm whose joints nobody has named
_ABOVE_FLOOR = 0.01  # metres, for an effector whose fingers are not known


@dataclass(frozen=True)
class Care:
    """All that a `Robot` is told about keeping an arm safe.

    Attributes:
        table: The scenario's `limits`.
        columns: Its keys `joints`, `effector` and `places` (the objects and the goal), if any;
            `depth`, how far the tool point may be below the effector's columns; and `arms`, the
            number of effectors, if there are several.
        period: Seconds in a step.
    """

    model: ArmModel | None = None
    table: Mapping[str, Any] = field(default_factory=dict)
    columns: Mapping[str, Any] = field(default_factory=dict)
    period: float = 0.05

    @property
    def is_asked_for(self) -> bool:
        """Whether the limits hold even in a simulation."""
        return bool(self.model or self.table)

    @property
    def arms(self) -> int:
        """How many effectors the scenario names."""
        return self.columns.get("arms", 1)

    def motors(self, spec: Spec, count: int) -> np.ndarray:
        """The likely action of each of `count` channels. Each arm's gripper follows its joints."""
        texts = self.columns.get("joints")
        sizes = [count // self.arms] * self.arms
        if isinstance(texts, list | tuple):
            sizes = [len(parse_columns(each, spec, "it")) for each in texts]
        if len(sizes) < 2 or not sum(sizes) == count == spec.action_dim - len(sizes):
            return np.arange(count)
        between = np.cumsum(sizes) + np.arange(len(sizes))
        spans = (spec.action_high - spec.action_low).ravel()
        are_last = np.ptp(spans[between]) > 0 == np.ptp(spans[count:])  # grippers have equal bounds
        return np.arange(count) if are_last else np.delete(np.arange(spec.action_dim), between)

    def reading(self, spec: Spec, state: np.ndarray, is_real: bool) -> Reading | None:
        """The channels to limit, given a first [1, state_dim] `state`; None for no limits.

        They are the joints, or else the effector's coordinates. An arm that takes absolute targets
        is limited even if it is not thought to be real, since any other action is a jump.
        """
        if spec.choices or spec.sees_pixels:
            return None
        if self.model:
            gripper = self._named("gripper", spec) if self.model.drive else []
            opening = picking(gripper, spec.state_dim) if gripper else None
            return self.model.reading(self._named("joints", spec), opening, spec.state_dim)
        joints = self._named("joints", spec)
        effector = self._named("effector", spec)
        guesses = filter(None, [joints] if joints else [*_blocks(spec, state), effector])
        readings = {tuple(each): _in_radians(each, state)(state)[0] for each in guesses}
        columns = next(
            (
                list(g)
                for g, v in readings.items()
                if as_targets(spec, v, self.motors(spec, len(v))) is not None
            ),
            [],
        )
        if not (joints or len(columns) >= 3):
            columns = []
        columns = columns or (joints or effector if self.table else joints * is_real)
        zeros = np.zeros(len(columns), np.float32)
        return Reading(_in_radians(columns, state), None, zeros, zeros) if columns else None

    def ranges(self) -> np.ndarray | None:
        """[2, joints], if they are known."""
        if self.model:
            return self.model.ranges[:, : len(self.model.endless)]
        return np.transpose(self.table["joint_range"]) if self.table.get("joint_range") else None

    def limits(
        self, spec: Spec, reading: Reading, drive: Drive | None, states: np.ndarray
    ) -> ArmLimits | None:
        """With the `drive` that was found, or none; and the [N, state_dim] `states` so far."""
        if drive is None:
            if self.is_asked_for:
                raise InputError(
                    "its limits cannot be kept, since its actions are not each the speed or the "
                    "target of one joint (or of one of the effector's axes); check `joints`, or "
                    "leave `limits` and `model` out"
                )
            return None
        effector = picking(self._named("effector", spec), spec.state_dim)
        if self.model:
            return self.model.limits(drive, reading, effector, self.table, self.period)
        count = drive.joints
        values = reading(states)[:, :count]
        is_cartesian = np.array_equal(reading.linear.matrix[:, :count] != 0, effector.matrix != 0)
        if is_cartesian and {"joint_speed", "joint_range"} & set(self.table):
            raise InputError("limits.joint_speed and limits.joint_range need `joints`; name them")
        steps = np.full(len(drive.scale), FAR)  # a gripper's opening has no limit
        steps[:count] = self.table.get("joint_speed", JOINT_SPEED) * self.period
        if is_cartesian:
            steps[:count] = (np.where(drive.absolute, 0.05, 1) * np.abs(drive.scale))[:count]
        ranges = np.repeat([[-FAR], [FAR]], len(steps), axis=1)
        ranges[:, :count] = narrowed(ranges[:, :count], self.table)
        box = None
        if effector.size:
            boxes = [
                self._box(spec, each, states[:1])
                for each in np.split(effector(states[0]), self.arms)
            ]
            box = Box(
                *(
                    np.concatenate(each)
                    for each in zip(*((e.low, e.high) for e in boxes), strict=True)
                )
            )
        clearance = box and FittedClearance.fit(box, values, effector(states))
        return arm_limits(drive, reading, effector, ranges, steps, clearance)

    def _box(self, spec: Spec, effector: np.ndarray, start: np.ndarray) -> Box:
        """With no `floor`, it goes hardly lower than the `effector`, objects and goal start."""
        box = workspace(self.table, effector.size)
        places = [
            start[0, parse_columns(text, spec, "it")] for text in self.columns.get("places", ())
        ]
        places = [each for each in places if len(each) == 3 and each.any()]
        if "floor" in self.table and effector.size != 3:
            raise InputError("limits.floor needs an effector of three columns; use `workspace`")
        depth = self.columns.get("depth", 0)
        if "floor" in self.table:
            floor = self.table["floor"] + _ABOVE_FLOOR
        elif places and effector.size == 3 and "workspace" not in self.table:
            hand = effector - [0, 0, depth]
            floor = np.min([hand, *places], axis=0)[2] - 0.03 * np.linalg.norm(places[0] - hand)
        else:
            return box
        return replace(box, low=np.maximum(box.low, [-FAR, -FAR, floor + depth], dtype="f"))

    def _named(self, key: str, spec: Spec) -> list[int]:
        text = {**self.columns, **(self.model.columns if self.model else {})}.get(key)
        text = ", ".join(text) if isinstance(text, list | tuple) else text
        return parse_columns(text, spec, "it") if text else []


def _blocks(spec: Spec, state: np.ndarray) -> list[list[int]]:
    """Columns that may be the joints of an arm, with or without an action for its gripper."""
    blocks = []
    for size in (spec.action_dim, spec.action_dim - 1):
        keys = [each for each in spec.columns_by_key.values() if len(each) == size]
        blocks += keys * (size >= _FEWEST_JOINTS)
    if spec.action_dim >= _FEWEST_JOINTS and spec.observation_dim >= spec.action_dim:
        blocks.append(list(range(spec.action_dim - 1)))  # as nearly every flat observation begins
    return [each for each in blocks if state[0, each].any()]


def _in_radians(columns: list[int], state: np.ndarray) -> Affine:
    """Reads `columns`. Numbers past a whole turn in a [1, state_dim] `state` are degrees."""
    read = picking(columns, state.shape[1])
    is_degrees = np.abs(read(state[:1])).max(initial=0) > 7
    return replace(read, matrix=np.radians(read.matrix)) if is_degrees else read
