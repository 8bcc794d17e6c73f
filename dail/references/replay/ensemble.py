"""`replay` for several effectors: all go through one demonstration on one clock.

A *phase* lasts until any gripper opens or shuts. All hands arrive before that happens, and none
goes on before it is over, so a giver waits for the taker. The idea is DexMimicGen's (Jiang et al.
2024), where a person marks the pieces and says which must be in step.
"""

from dataclasses import dataclass, field
from functools import reduce
from itertools import permutations
from typing import Any

import numpy as np

from dail.control.pacing import Pacing
from dail.control.reference import Reference, Target, reference_of
from dail.controllers.interface import Memory, nested, unnested, zeros
from dail.core.arrays import Affine, Array, clip, join, length, namespace
from dail.geometry.rotations import (
    constant,
    turn_between,
)
from dail.references.replay.ensemble_hand import PlacedHand, SharedPlan, rows_at


@dataclass(frozen=True, kw_only=True)
class Ensemble(SharedPlan):
    """Follows the demonstration whose scene began most like this one.

    After a drop, the hands go back to where the phase began, so that one which still holds sets the
    object down. They let go, and start again once every object stands as it did at first: hands
    that follow an upset one round would meet.

    Attributes:
        hands: Reads each effector's pose; upright, unless it is `turning`.
        scenes: [demonstrations, columns], what `scene` first read, and `weights` for those columns.
        starts: [demonstrations], the index of each one's first phase.
        arriving_steps: The longest wait for the hands to arrive at a phase's end.
        askew: The `PlacedHand.misplacement` that counts as a drop. A taker that went on would run
            into the giver.
        easing: Waypoints that the hands go back in a step while one is stalled on a `thin` object.
        upset: In radians of tilt, from how an object lay at first.
    """

    hands: Affine
    scenes: np.ndarray
    weights: np.ndarray
    starts: np.ndarray
    arriving_steps: int = 15
    askew: float = 0.6
    easing: float = 0.25
    upset: float = 0.3
    most_room: float = 6.0
    pacing: Pacing = field(default_factory=Pacing)

    def memory(self, count: int) -> Memory:
        """The phase and the waypoint; and each hand's anchor, gap and fingers."""
        flags = "fresh", "ending", "backing", "resting"
        sizes = dict.fromkeys(("phase", "progress", "waited", *flags), 1)
        sizes["ups"] = self.scene.size // 4
        own = zeros(count, sizes | {"target": self.position_dim, "tried": self.scenes.shape[0]})
        for index, grasp in enumerate(self.grasps):
            sizes = {"anchor": 12, "symmetry": 9, "gap": 6, "to_held": 1, "rotation": 9}
            sizes |= dict.fromkeys(("shut", "gripping", "still", "opening") if grasp else (), 1)
            own |= nested(f"hand{index}_", zeros(count, sizes))
        return own

    def next_reference(self, state: Array, body: Any, memory: Memory) -> tuple[Reference, Memory]:
        """See `ReferenceSource`."""
        xp = namespace(state)
        begun = memory["started"] > 0
        scene = self.scene(state)
        nearest, tried = self._nearest(scene, memory["tried"])
        phase = xp.where(begun, memory["phase"], nearest)
        fresh = (memory["fresh"] > 0) | ~begun
        progress, last = memory["progress"], self.waypoints - 1.0
        hands = self._placed(state, scene, body, phase, fresh, memory)

        way = 1 - 2 * memory["backing"]
        here, ahead = (self._poses(hands, each) for each in (progress, progress + way))
        rate = self._rate(state, body, hands, here, ahead, progress)
        fingers = [each.fingers(memory["ending"]) for each in hands]
        busy = reduce(xp.logical_or, [each.busy for each in hands])
        rests = memory["resting"] > 0
        after = xp.where(busy | rests, progress, clip(progress + way * rate, 0.0, last))
        stalled = reduce(xp.logical_or, [each.is_stalled for each in hands])
        after = xp.where(stalled, progress - self.easing, after)
        there = self._poses(hands, after)
        targets = [
            each.target(*poses) for each, *poses in zip(hands, here, there, fingers, strict=True)
        ]

        zero = 0.0 * progress
        is_there = reduce(
            xp.logical_and, [e.is_at(state, pose) for e, pose in zip(hands, there, strict=True)]
        )
        waited = xp.where(progress >= last, memory["waited"] + 1, zero)
        has_arrived = (progress >= last) & (is_there | (waited > self.arriving_steps))
        is_over = (memory["ending"] > 0) & ~busy
        faults = [each.has_dropped() for each in hands]
        for (taker, _), (giver, pose) in permutations(zip(hands, here, strict=True), 2):
            faults.append(taker.misplacement(giver, pose) > self.askew)
        dropped = ~busy & reduce(xp.logical_or, faults)
        backs = dropped | (memory["backing"] > 0)
        again = backs & (after <= 0)
        done = is_over & ~backs & (rows_at(self.is_last, phase) < 1)
        ups, is_upset = self._ups(scene, memory)
        anew = done | again | (rests & ~is_upset)
        own = {
            "phase": xp.where(again, nearest, xp.where(done, phase + 1, phase)),
            "progress": xp.where(anew, zero, after),
            "fresh": xp.where(anew, zero + 1, zero),
            "waited": waited,
            "ending": xp.where(
                (has_arrived | (memory["ending"] > 0)) & ~anew & ~backs, zero + 1, zero
            ),
            "backing": xp.where(backs & ~again, zero + 1, zero),
            "resting": xp.where((again | rests) & is_upset, zero + 1, zero),
            "ups": ups,
            "target": targets[0].position,
            "tried": xp.where(again | ~begun, tried, memory["tried"]),
        }
        for index, (hand, pose) in enumerate(zip(hands, there, strict=True)):
            own |= nested(f"hand{index}_", hand.kept | {"rotation": pose[:, 3:]})
        return reference_of(targets), own

    def _ups(self, scene: Array, memory: Memory) -> tuple[Array, Array]:
        """Which way was up for each pose of the scene at first, and [N, 1] flags of any change."""
        xp = namespace(scene)
        count = self.scene.size // 12
        now = xp.reshape(xp.reshape(scene, (-1, count, 12))[:, :, 9:], (-1, 3 * count))
        first = xp.where(memory["started"] > 0, memory["ups"], now)
        return first, length(now - first) > self.upset

    def _nearest(self, scene: Array, tried: Array) -> tuple[Array, Array]:
        """The first phase of the nearest demonstration, and `tried` with that one counted in."""
        xp = namespace(scene)
        gaps = (scene[:, None, :] - self.scenes) * self.weights
        costs = xp.sqrt(xp.sum(gaps * gaps, axis=2)) + 0.5 * tried
        chosen = xp.take(
            constant(np.eye(self.scenes.shape[0]), tried), xp.argmin(costs, axis=1), axis=0
        )
        return xp.sum(chosen * self.starts, axis=1, keepdims=True), tried + chosen

    def _placed(
        self, state: Array, scene: Array, body: Any, phase: Array, fresh: Array, memory: Memory
    ) -> list[PlacedHand]:
        """In order, since a hand may go by an earlier one."""
        hands: list[PlacedHand] = []
        shared = {key: memory[key] for key in ("started", "ending", "progress")}
        poses = join(scene, self.hands(state))
        for index, effector in enumerate(body.effectors):
            own = unnested(f"hand{index}_", memory) | shared
            hands.append(PlacedHand(self, index, effector, state, poses, phase, fresh, own))
            if namespace(state) is not np or fresh.any():  # a quarter of a step's time
                hands[-1].begin(self._poses(hands[:-1], 0.0 * phase))
        return hands

    def _poses(self, hands: list[PlacedHand], progress: Array) -> list[Array]:
        poses: list[Array] = []
        for hand in hands:
            poses.append(hand.reference(progress, poses))
        return poses

    def _rate(
        self,
        state: Array,
        body: Any,
        hands: list[PlacedHand],
        here: list[Array],
        ahead: list[Array],
        progress: Array,
    ) -> Array:
        """Waypoints to go in this step: as many as the slowest hand can."""
        xp = namespace(state)
        count = self.waypoints
        shares, whole = [], []
        for hand, start, end in zip(hands, here, ahead, strict=True):
            stride = hand.effector.stride
            way = count * (end[:, :3] - start[:, :3])
            room = length(way) * xp.minimum(progress, count - 1.0 - progress) / count
            # One that hardly moves is in nobody's way, and must not hold the others up by its sag.
            room = clip(
                room + self.span * (1 - clip(length(way) / self.span, 0.0, 1.0)),
                0.0,
                self.most_room * stride,
            )
            shares.append(
                self.pacing.share(length(hand.pose[:, :3] - start[:, :3]), way, stride, room)
            )
            turn = count * turn_between(start[:, 3:], end[:, 3:]) if hand.turning else None
            if hand.turning:
                shares.append(self.pacing.turning_share(hand.effector, state, start[:, 3:], turn))
            whole.append(Target(None, way[:, : self.position_dim], turn=turn))
        return count * reduce(xp.minimum, shares, body.feasible(reference_of(whole), state))
