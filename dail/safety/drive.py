"""How actions move an arm's *channels*: its joints, and then any gripper's opening.

Position and velocity servos are one thing here. Each has a command, which an action sets or adds
to, and follows it with a lag. What is measured is that, some steps late, plus an offset for sag,
backlash and contact. This is a Smith predictor, with the delay measured as the arm moves.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dail.controllers.interface import Memory, zeros
from dail.core.arrays import Affine, Array, clip, join, namespace, side_by_side
from dail.geometry.rotations import atan2, constant, cos

LONGEST_DELAY = 8  # steps


@dataclass(frozen=True)
class Reading:
    """From states to channels. A joint that is `endless` (1 or 0) is seen as cosine and sine.

    Attributes:
        linear: Gives each channel, or its cosine.
        sines: Gives the sines, if any joint is endless.
        centre: An endless joint is read within half a turn of this.
    """

    linear: Affine
    sines: Affine | None
    endless: np.ndarray
    centre: np.ndarray

    @property
    def size(self) -> int:
        """The number of channels."""
        return self.linear.size

    def beside(self, more: Affine) -> "Reading":
        """With `more` channels after its own."""
        nothing = Affine(0 * more.matrix, 0 * more.offset)
        return Reading(
            side_by_side(self.linear, more),
            self.sines and side_by_side(self.sines, nothing),
            *(np.pad(each, (0, more.size)) for each in (self.endless, self.centre)),
        )

    def __call__(self, state: Array) -> Array:
        values = self.linear(state)
        if self.sines is None:
            return values
        turn = atan2(self.sines(state), values) - self.centre
        angles = self.centre + atan2(namespace(turn).sin(turn), cos(turn))
        return values + self.endless * (angles - values)


class Sensed(NamedTuple):
    """What is known of the channels in one step. All are [N, channels], but the last two.

    Attributes:
        command: The present one.
        late: Where the model was when the `measured` values were taken.
        offset: Of the real channels from the model.
        drift: What a load adds in each step to the command of a joint that takes speeds.
        line: [N, LONGEST_DELAY + 2, channels], the model now and in each earlier step.
        misfit: [N, LONGEST_DELAY + 1], how badly each delay explains the recent motion.
    """

    measured: Array
    command: Array
    late: Array
    offset: Array
    drift: Array
    line: Array
    misfit: Array

    @property
    def now(self) -> Array:
        """Where the channels are by now."""
        return self.line[:, 0, :] + self.offset

    @property
    def rest(self) -> Array:
        """Where they would come to rest."""
        return self.command + self.offset


@dataclass(frozen=True, kw_only=True)
class Drive:
    """The model. Arrays are [channels], in radians or metres, unless they say otherwise.

    Attributes:
        mixing: [channels, action_dim], flags of the action columns that drive each channel.
        absolute: 1 where the command is scale * action + zero, and 0 where scale * action is added.
        response: The share of its way to the command that a channel goes in a step.
        sag: How far from its command it usually rests.
        give: How far it may be from the model before it counts as held up.
        joints: How many channels are joints.
        delay: In steps, until the motion shows another.
        trust: The share of a surprise that goes into the offset. More would shake with backlash.
        adapting: The share of it that goes into the drift, over the steps that the drift takes to
            show. It needs a well-fitted model, whose errors would otherwise pass for a load.
        forgetting: What is kept of the `misfit` in each step.
    """

    mixing: np.ndarray
    scale: np.ndarray
    zero: np.ndarray
    absolute: np.ndarray
    response: np.ndarray
    sag: np.ndarray
    give: np.ndarray
    joints: int
    delay: int = 0
    trust: float = 0.3
    adapting: float = 0.0
    forgetting: float = 0.95

    def memory(self, count: int) -> Memory:
        """Zeros for `count` episodes."""
        size: int = self.scale.shape[0]
        sizes = {"started": 1} | dict.fromkeys(("measured", "command", "late", "offset"), size)
        sizes["drift"] = size
        sizes |= {"line": (LONGEST_DELAY + 2) * size, "misfit": LONGEST_DELAY + 1}
        return zeros(count, {f"arm_{name}": each for name, each in sizes.items()})

    def sense(self, measured: Array, memory: Memory) -> Sensed:
        """Take in the [N, channels] values of this step."""
        xp = namespace(measured)
        started = memory["arm_started"] > 0
        at_rest = measured - self.sag
        line = xp.where(started, memory["arm_line"], join(*[at_rest] * (LONGEST_DELAY + 2)))
        line = xp.reshape(line, (-1, LONGEST_DELAY + 2, self.scale.shape[0]))
        moved = xp.where(started, measured - memory["arm_measured"], 0.0 * measured)
        misses = (line[:, :-1, :] - line[:, 1:, :] - moved[:, None, :])[:, :, : self.joints]
        misfit = self.forgetting * memory["arm_misfit"] + xp.sum(misses * misses, axis=2)
        delays = np.arange(LONGEST_DELAY + 1)
        doubt = constant(np.abs(delays - self.delay), measured)
        best = xp.argmin(misfit * (1 + 0.05 * doubt) + 1e-5 * doubt, axis=1)
        chosen = xp.take(constant(np.eye(len(delays)), measured), best, axis=0)
        late = xp.sum(line[:, :-1, :] * chosen[:, :, None], axis=1)
        offset = xp.where(started, memory["arm_offset"], measured - at_rest)
        # Readings that have not changed at all may be frozen, and would drag the offset along.
        is_fresh = xp.max(xp.abs(moved), axis=1, keepdims=True) > 0
        trust = xp.where(
            is_fresh, 0.0 * offset + self.trust, self.trust * self.absolute + 0.0 * offset
        )
        surprise = measured - late - offset
        offset = offset + trust * surprise
        is_joint = constant(np.arange(self.scale.shape[0]) < self.joints, measured)
        most = is_joint * (1 - self.absolute) * xp.abs(self.scale) / 2
        wait = 1 + 1 / self.response + xp.sum(chosen * constant(delays, measured), axis=1)[:, None]
        learned = xp.where(is_fresh, self.adapting * surprise / wait, 0.0 * surprise)
        drift = memory["arm_drift"] + learned
        command = xp.where(started, memory["arm_command"], at_rest)
        return Sensed(measured, command, late, offset, clip(drift, -most, most), line, misfit)

    def change_for(self, action: Array, sensed: Sensed) -> Array:
        """The change of the command that [N, action_dim] actions in [-1, 1] ask for."""
        xp = namespace(action)
        own = xp.sum(action[:, None, :] * self.mixing, axis=2) / xp.sum(self.mixing, axis=1)
        return self.scale * own + self.absolute * (self.zero - sensed.command) + sensed.drift

    def send(self, change: Array, sensed: Sensed, others: Array) -> tuple[Array, Memory]:
        """The action for a `change` of the command, and the next memory.

        Columns that drive no channel are those of the [N, action_dim] `others`.
        """
        xp = namespace(change)
        asked = change - sensed.drift + self.absolute * (sensed.command - self.zero)
        own = clip(asked / self.scale, -1.0, 1.0)
        action = own @ self.mixing + others * (1 - xp.sum(self.mixing, axis=0))
        command = sensed.command + self.change_for(action, sensed)
        model = sensed.line[:, 0, :]
        model = model + self.response * (command - model)
        line = xp.concat([model[:, None, :], sensed.line[:, :-1, :]], axis=1)
        kept = sensed._asdict() | {
            "command": command,
            "line": xp.reshape(line, (-1, (LONGEST_DELAY + 2) * self.scale.shape[0])),
            "started": xp.ones_like(command[:, :1]),
        }
        return action, {f"arm_{name}": each for name, each in kept.items()}
