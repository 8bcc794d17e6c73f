"""The grasp of a real arm, which may be a centimetre or two from where its joints say.

A trained expert often grasps in passing, with a finger a few millimetres clear of the object. So
the learner comes straight down over the place where the expert holds it, closes its own fingers,
and tries again if it must. Then the expert goes on, from a state in which it held the object.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dail.control.reference import EFFECTOR, Reference, Target
from dail.controllers.interface import Memory, either, zeros
from dail.core.arrays import Array, clip, join, length, namespace, no_longer_than
from dail.geometry.rotations import constant
from dail.references.shadow.stepwise import StepwiseShadow

FOLLOWING, APPROACHING, CLOSING, HOLDING, RELEASED = range(5)


@dataclass(frozen=True, kw_only=True)
class Grasping:
    """Takes over from `inner` near its one object. Its own lengths are in widest openings.

    Attributes:
        offset: [3], from the effector to the object in the expert's hand, in the expert's unit.
        holds: [holds, body_dim], bodies of the expert that hold it.
        moves: [3, state_dim], what a step of the effector adds to the learner's state.
        aims: [tries, 3], how far from the grasp each try aims, in the expert's unit.
        releases: Whether the expert ever means to let go. Its model may do so by mistake.
        near: The distance from the grasp at which this takes over.
        hover: The height above the grasp at which the fingers clear the object.
        centred: How near the grasp the hand must be.
        steepness: Of the funnel down which it comes.
        clearance: How far the object is kept off the table. Dragged, it twists out of the hand.
        empty: Fingers that are closer together hold nothing.
        patience: Steps after which the hand or the fingers are blocked, or the object is lost.
    """

    inner: StepwiseShadow
    offset: np.ndarray
    holds: np.ndarray
    moves: np.ndarray
    aims: np.ndarray
    releases: bool
    near: float = 1.6
    hover: float = 0.7
    centred: float = 0.08
    steepness: float = 4.0
    clearance: float = 0.15
    empty: float = 0.15
    patience: int = 3

    def memory(self, count: int) -> Memory:
        """The inner source's; the phase; and the shift of the real hand from the expert's."""
        sizes = {"phase": 1, "tries": 1, "ending": 1, "place": 3, "shift": 3, "effector": 4}
        return self.inner.memory(count) | zeros(count, {f"grasp_{k}": v for k, v in sizes.items()})

    def next_reference(self, state: Array, body: Any, memory: Memory) -> tuple[Reference, Memory]:
        xp = namespace(state)
        real = body.effector(state)
        grasp = self.inner.objects(state) - self.offset
        shift = memory["grasp_shift"]
        inner = self._carrying(memory)
        reference, followed = inner.next_reference(state - shift @ self.moves, body, memory)
        theirs = reference[EFFECTOR]
        own = self._advanced(real, grasp, theirs, body.stride, memory)
        ours = self._target(real, own["phase"], own["place"], body.stride)
        is_ours = (own["phase"] == APPROACHING) | (own["phase"] == CLOSING)
        has_just_gripped = (own["phase"] == HOLDING) & (memory["grasp_phase"] == CLOSING)
        is_ours = is_ours | has_just_gripped

        # When a grasp is over, the expert is where the object says, whatever the joints say.
        paused = {key: memory[key] for key in followed} | self._holding(grasp, real, state)
        own["shift"] = xp.where(is_ours, real[:, :3] - grasp, shift)
        opening = xp.where(own["phase"] == HOLDING, 0 * theirs.opening, theirs.opening)
        theirs = replace(theirs, position=theirs.position + shift, opening=opening)
        parts = [
            {key: each for key, each in vars(target).items() if each is not None}
            for target in (ours, theirs)
        ]
        kept = {f"grasp_{key}": each for key, each in own.items()}
        return {EFFECTOR: Target(**either(is_ours, *parts))}, either(
            is_ours, paused, followed
        ) | kept

    @property
    def _widest(self) -> float:
        assert self.inner.hand
        return self.inner.hand.widest

    def _carrying(self, memory: Memory) -> StepwiseShadow:
        """`inner`, which keeps a held object off the table, and need not slow down for it."""
        xp = namespace(memory["grasp_phase"])
        inner = self.inner
        is_holding = memory["grasp_phase"] == HOLDING
        clear = (memory["grasp_place"] - memory["grasp_shift"])[
            :, 2:
        ] + self.clearance * self._widest
        lowest = xp.where(is_holding, clear, 0.0 * clear + inner.lowest)
        room = xp.where(is_holding, 0.0 * clear + inner.pacing.open_space, 0.0 * clear)
        pacing = replace(
            inner.pacing,
            lag_strides=inner.pacing.lag_strides + inner.pacing.lag_per_room * room,
            speed_strides=inner.pacing.speed_strides + inner.pacing.speed_per_room * room,
        )
        return replace(inner, lowest=lowest, pacing=pacing)

    def _advanced(
        self, real: Array, grasp: Array, theirs: Target, stride: float, memory: Memory
    ) -> Memory:
        """The next phase, with the place that the hand makes for in it."""
        xp = namespace(real)
        widest = self._widest
        phase, tries = memory["grasp_phase"], memory["grasp_tries"]
        zero = 0.0 * phase
        aim = grasp + xp.take(self.aims, xp.astype(tries[:, 0], xp.int64), axis=0)
        aim = join(aim[:, :2], xp.maximum(aim[:, 2:], self.inner.lowest))
        way = (aim - real[:, :3]) / widest
        opening = real[:, 3:] / widest
        moved = real - memory["grasp_effector"]

        is_over = (length(way[:, :2]) < 2 * self.centred) & (opening > 0.8)
        from_grasp = length(grasp - real[:, :3]) / widest
        # What ends each phase must last for several readings, since one may be noise.
        is_ending = (phase == APPROACHING) & is_over & (length(moved[:, :3]) < 0.06 * stride)
        is_ending = is_ending | (phase == CLOSING) & (-moved[:, 3:] < 0.2 * self.inner.finger_step)
        is_ending = is_ending | (phase == HOLDING) & ((opening < self.empty) | (from_grasp > 0.7))
        ending = xp.where(is_ending, memory["grasp_ending"] + 1, zero)
        has_ended = ending > self.patience
        # Just above the grasp it is the table or the palm that blocks; higher up, the object's top.
        is_there = (length(way) < self.centred) | (has_ended & (-way[:, 2:] < 0.2))
        is_near = from_grasp < self.near
        is_empty = xp.maximum(opening, memory["grasp_effector"][:, 3:] / widest) < self.empty
        lets_go = self.releases * (theirs.opening / widest - opening) > 0.3
        rules = [
            (FOLLOWING, is_near, APPROACHING),
            (APPROACHING, is_there & (opening > 0.8), CLOSING),
            (CLOSING, has_ended, HOLDING),
            (CLOSING, is_empty, APPROACHING),
            (HOLDING, has_ended, APPROACHING),
            (HOLDING, lets_go, RELEASED),
            (RELEASED, is_near & (theirs.opening_step < 0), APPROACHING),
        ]
        after = phase
        for source, condition, destination in rules:
            after = xp.where((phase == source) & condition, zero + destination, after)
        has_missed = (after == APPROACHING) & ((phase == CLOSING) | has_ended)
        tries = xp.where(has_missed, tries + 1, tries)
        return {
            "phase": after,
            "tries": xp.where(tries < self.aims.shape[0], tries, zero),
            "ending": xp.where((after == phase) & ~has_missed, ending, zero),
            # Closing fingers push the object, and a hand that followed it would never stop.
            "place": xp.where((after == CLOSING) | (after == HOLDING), memory["grasp_place"], aim),
            "effector": real,
        }

    def _target(self, real: Array, phase: Array, place: Array, stride: float) -> Target:
        """Down the funnel to `place` with open fingers, and then shut."""
        xp = namespace(real)
        widest = self._widest
        way = (place - real[:, :3]) / widest
        aside = length(way[:, :2])
        unready = aside - self.centred / 2 + xp.maximum(0.85 - real[:, 3:] / widest, 0.0)
        is_approaching = phase == APPROACHING
        height = xp.where(
            is_approaching, clip(self.steepness * unready, 0.0, self.hover), 0 * aside
        )
        # Below the funnel it rises first, or a finger would sweep the object away.
        level = way[:, :2] * clip(1.3 - 3 * (height + way[:, 2:]), 0.0, 1.0)
        step = no_longer_than(widest * join(level, way[:, 2:] + height), 2 * stride)
        opening = xp.where(is_approaching, 0 * aside + 1.05 * widest, 0 * aside)
        return Target(real[:, :3] + step, step, opening, opening - real[:, 3:])

    def _holding(self, place: Array, real: Array, state: Array) -> Memory:
        """The inner source's memory for an expert that holds the object, at rest in `place`."""
        expert = replace(self.inner.expert, starts=self.holds)
        body = expert.nearest_start(place)
        along = namespace(state).permute_dims(expert.effector.matrix[:, :3], (1, 0))
        body = body + (place - expert.effector(body)[:, :3]) @ along
        objects = self.inner.objects(state)
        return {
            "body": expert.rewrite(join(body, objects)),
            "objects": objects,
            "expert_action": 0.0 * place[:, :1]
            + constant(np.zeros(expert.model.input_mean.shape[0] - body.shape[1]), place),
            "target": real[:, :3],
            "done": 1 + 0.0 * place[:, :1],
            "if_empty0": real[:, 3:] + 1,
        }
