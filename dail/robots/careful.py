"""A Gymnasium environment that may be a real arm: limited, probed gently, and told to hold."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np

from dail.core.errors import InputError, RunError
from dail.core.specs import Spec
from dail.robots.care import Care
from dail.robots.gymnasium import GymnasiumRobot
from dail.robots.limits import ArmLimit
from dail.robots.probing import find_drive
from dail.robots.robot import Step
from dail.safety.room import FittedClearance

LIMITED, JOINT_SPEED, MINUTES = "dail/limited", "dail/joint_speed", "dail/minutes"  # in `infos`
SENT = "dail/sent"  # in an environment's `info`: the action as its own driver cut it
CONTACT = "dail/contact"  # the same: whether the arm touches the table or itself
_NOTICEABLE = 0.1  # of a full step
_MOST_BLIND = 75  # steps in a row
_REFITS_AFTER, _REMEMBERED = 20, 2000  # steps


class CarefulRobot(GymnasiumRobot):
    """Its arm's limits are settled at the first reset, or once it turns out that it may be real."""

    def __init__(self, *given: Any, care: Care) -> None:
        super().__init__(*given)
        self.care = care
        self.probed = 0  # steps
        self._settled: set[bool] = set()
        self._limit: ArmLimit | None = None
        self._seen: deque[np.ndarray] = deque(maxlen=_REMEMBERED)
        self._learned = 0
        self._last: np.ndarray | None = None
        self._is_moving = False
        self._blind = 0

    def seen_as(self, spec: Spec) -> Self:
        other = super().seen_as(spec)
        other.arm = None
        other._settled = set()
        return other

    def reset(self, seeds: Sequence[int]) -> np.ndarray:
        self.limits = [each for each in self.limits if each is not self._limit]
        states = super().reset(seeds)
        if not self.arm and self.may_be_real not in self._settled:
            self._settled.add(self.may_be_real)
            try:
                has_moved = self._settle(seeds[0])
            except InputError as error:
                raise InputError(f"{self.name}: {error}") from error
            states = super().reset(seeds) if has_moved else states
        self._last = np.zeros((len(seeds), self.spec.action_dim), np.float32)
        self._is_moving = False
        if self.arm:
            self._limit = ArmLimit(self.arm, states)
            self.limits.append(self._limit)
        return states

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        before = self.states
        holding = self.holding()
        self._is_moving = True  # also if the step raises
        step = super().step(actions, active)
        if SENT in step.infos:
            step = step._replace(actions=self.spec.from_env_actions(step.infos.pop(SENT)))
        self._last = step.actions
        is_speed: Any = 1.0
        if self.arm:
            is_speed = (1 - self.arm.drive.absolute) @ self.arm.drive.mixing
            self._note(self.arm, actions, before, step)
        self._is_moving = holding is not None and bool(
            (is_speed * np.abs(step.actions - holding) > 1e-6).any()
        )
        return step

    def holding(self) -> np.ndarray | None:
        if self._last is None or self.spec.choices or not (self._limit or self.may_be_real):
            return None
        return self._limit.holding(self._last) if self._limit else 0 * self._last

    def hold(self) -> None:
        if not self.is_simulation and (action := self.holding()) is not None and self._is_moving:
            with suppress(InputError, RunError):  # the episode is over, or the robot has failed
                self.step(action, np.ones(len(action), bool))

    def _finite(self, states: np.ndarray) -> np.ndarray:
        """A limited arm may lose a few frames, in which its policy holds."""
        self._blind = 0 if np.isfinite(states).all() else self._blind + 1
        is_brief = self._limit in self.limits and self._blind < _MOST_BLIND
        return states if is_brief else super()._finite(states)

    def _settle(self, seed: int) -> bool:
        """Find the limits. Returns whether the robot had to move for that."""
        care = self.care
        seen = self.states[:1]
        reading = care.reading(self.spec, seen, self.may_be_real)
        if reading is None:
            return False
        drive = care.model.drive if care.model else None
        is_known = drive is not None
        if not is_known:
            drive, seen = find_drive(
                self.spec,
                reading,
                lambda: GymnasiumRobot.reset(self, [seed]),
                self._probe,
                care.ranges(),
                care.motors(self.spec, reading.size),
            )
            self._seen.extend(seen)
        self.arm = care.limits(self.spec, reading, drive, seen)
        return not is_known

    def _probe(self, action: np.ndarray) -> tuple[np.ndarray, bool]:
        self.probed += 1
        step = GymnasiumRobot.step(self, action[None], np.ones(1, bool))
        return step.states, bool(step.terminated[0] or step.truncated[0])

    def _note(self, arm: Any, asked: np.ndarray, before: np.ndarray, step: Step) -> None:
        """Add the figures of safety to the step's `infos`, and learn where the effector goes."""
        count = arm.drive.joints
        cut = np.abs((asked - step.actions) @ arm.drive.mixing.T * arm.drive.scale) / arm.steps
        moved = np.abs(arm.reading(step.states) - arm.reading(before))[:, :count]
        step.infos[LIMITED] = cut[:, :count].max(axis=1) > _NOTICEABLE
        step.infos[JOINT_SPEED] = np.nan_to_num(moved).max(axis=1) / self.care.period
        step.infos[MINUTES] = np.full(len(asked), self.care.period / 60)
        if isinstance(arm.clearance, FittedClearance) and self._limit and not self._blind:
            self._seen.extend(step.states)
            self._learned += 1
            if self._learned % _REFITS_AFTER == 0:
                seen = np.array(self._seen)
                clearance = FittedClearance.fit(
                    arm.clearance.box, arm.reading(seen), arm.effector(seen)
                )
                self.arm = self._limit.limits = replace(arm, clearance=clearance)
