"""Identifying a hand on an arm from play: a chain for each fingertip, and the joints' servos."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import ClassVar

import numpy as np

from dail.control.arm_fit import target_slews
from dail.control.body_fit import MODEL, BodyFit
from dail.control.chain.identify import stored_joints
from dail.control.chain.joint_control import holding_action, servo_controller
from dail.control.chain.joints import Joints, find_joints, joints_among
from dail.control.chain.stops import UNKNOWN
from dail.control.gripper.linear import widest_opening
from dail.control.limbs.hand_fit import stacked
from dail.control.limbs.pinch import Pinch
from dail.control.steps import share_missed, steps_of
from dail.controllers.network import linear_network
from dail.core.arrays import Affine
from dail.core.episodes import Episode
from dail.core.errors import InputError
from dail.core.regression import robust_fit
from dail.core.storage import save_arrays
from dail.evaluation.motion import effector_paths, fast_step
from dail.geometry.chain import Chain
from dail.geometry.chain_fit import fit_chain
from dail.safety.drive import Reading
from dail.scenarios.layout import Layout

_PLAY = 1500  # steps
_GENTLE = 0.6  # at full strength, the fingers lie on their stops and on each other
_SPRUNG = 0.05  # of its distance in a step; a joint that is pulled back less takes speeds
_STRIDE, _SQUEEZE = 0.3, 0.5  # of the widest opening. A faster step throws an object out.
_CLEAR = 4.0  # standard errors
_NO_LEVER = 0.02  # of the longest step that a joint gives a fingertip
_POOR_CHAIN = 0.2  # only its Jacobian is used, so coupled joints may leave it rough


class PinchFit(BodyFit):
    """For a hand whose expert has a parallel gripper."""

    kinds: ClassVar[tuple[type, ...]] = Pinch, Chain, Reading

    def play(self) -> list[Episode]:
        robot = self.robot
        collect = partial(
            robot.in_short_episodes, robot.domain.play(_GENTLE), min(_PLAY, self.budget)
        )
        return robot.recordings or robot.episodes("play", collect)

    def motion(self) -> list[Episode]:
        """Its play."""
        return self.play()

    def _fit(self) -> Pinch:
        layout, play = self.robot.layout, self.play()
        history = self.robot.settings.tracker.history
        states = np.vstack([each.states for each in play])
        joints: Joints | None = (
            joints_among(layout.body.joints, states) if layout.body.joints else None
        )
        if not joints or len(joints) != layout.spec.action_dim:  # some follow others
            joints = find_joints(stacked(layout), play)
        if not joints:
            raise InputError("to pinch, the learner must observe its joints; add them")
        read = joints.reading(layout.spec.state_dim)
        values, tips = read(states), stacked(layout).position(states).reshape(len(states), -1, 3)
        is_step = np.hstack([np.arange(len(each) + 1) < len(each) for each in play])[:-1]
        moves = np.diff(values, axis=0)[is_step]

        speeds = np.percentile(np.abs(moves), 97, axis=0) + 1e-12
        paths = list(tips.swapaxes(0, 1))
        owns = [_moving(moves, np.diff(each, axis=0)[is_step]) for each in paths]
        owns = [each | _carriers(owns) for each in owns]
        owns = [_needed(values, *each, speeds) for each in zip(paths, owns, strict=True)]
        fingers = ~_carriers(owns)
        owns = [each | ~fingers for each in owns]
        fits = [fit_chain(values[:, own], tip, None) for own, tip in zip(owns, paths, strict=True)]
        if (error := max(each[1] for each in fits)) > _POOR_CHAIN:
            raise InputError(
                f"the learner's joints explain its fingertips only to {error:.0%}; observe "
                "them all, from the base outwards, and check `effector`"
            )
        servos = _fit_servos(play, read, history, speeds)
        places = [
            layout.body.columns.index(c) if c in layout.body.columns else -1 - c
            for c in joints.columns.flat
        ]
        arrays = asdict(servos) | {"joints": np.reshape(places, (-1, 2)), "centre": joints.centre}
        notes = {
            "tracker": "pinch",
            "model_error": float(servo_miss(arrays, layout, play)[0]),
            "tracking_error": None,
        }
        save_arrays(self.robot.path(MODEL), arrays, notes | {"chain_error": error})

        widest = widest_opening(layout, play)
        count = tips.shape[1]
        middle = np.r_[0.5, [0.5 / (count - 1)] * (count - 1)].astype(np.float32)
        centring = Affine(
            np.kron(np.eye(count) - middle[:, None], np.eye(3)).astype("f"),
            np.zeros(3 * count, "f"),
        )
        stops = np.where(fingers, [values.min(axis=0), values.max(axis=0)], [[-UNKNOWN], [UNKNOWN]])
        return Pinch(
            robot=layout.effector,
            effector_dim=4,
            stride=min(_STRIDE * widest, fast_step(effector_paths(layout, play))),
            action_dim=layout.spec.action_dim,
            history=history,
            joints=read,
            chains=tuple(each[0] for each in fits),
            picks=tuple(np.eye(len(joints), dtype=np.float32)[:, each] for each in owns),
            tips=stacked(layout).position.then(centring),
            shape=_shape(layout, tips[0]),
            middle=middle,
            fingers=fingers.astype(np.float32),
            stops=stops.astype(np.float32),
            servos=linear_network(
                servo_controller(servos, speeds, target_slews(self.robot), len(joints))
            ),
            holding=holding_action(servos, layout.spec.action_dim),
            speeds=speeds.astype(np.float32),
            squeeze=_SQUEEZE * widest,
            lever=2 * widest,
        )


def servo_miss(
    arrays: Mapping[str, np.ndarray], layout: Layout, episodes: Sequence[Episode]
) -> np.ndarray:
    """[1]: the error of the joints' next step under a stored model, as a share of that step."""
    servos = Affine(arrays["matrix"], arrays["offset"])
    history = (len(servos.matrix) - 2 * servos.size) // layout.spec.action_dim - 1
    read = stored_joints(arrays, layout).reading(layout.spec.state_dim)
    inputs, changes = steps_of(episodes, read, history)
    return np.array([share_missed(servos(inputs), changes)])


def _fit_servos(play: Sequence[Episode], read: Reading, history: int, speeds: np.ndarray) -> Affine:
    """As `fit_servos`, which takes a finger that bumps often for one that is given speeds."""
    inputs, changes = (each.astype(np.float64) for each in steps_of(play, read, history))
    inputs = np.c_[inputs, np.ones(len(inputs))]
    count = len(speeds)
    lags = np.roll(np.arange(2 * count, inputs.shape[1] - 1).reshape(history + 1, -1), 1, axis=0)
    weights = np.zeros((inputs.shape[1], count))
    for joint, steps in enumerate((changes / speeds).T):
        own = [joint, -1, count + joint]

        def miss(taps: np.ndarray, own: list[int] = own, steps: np.ndarray = steps) -> float:
            return float(np.linalg.lstsq(inputs[:, [*own, *taps]], steps)[1].sum())

        motor = min(lags.T, key=miss)
        terms = [*own, *min((motor[delay : delay + 2] for delay in range(history)), key=miss)]
        found = robust_fit(inputs[:, terms], steps)
        if -found[0] * speeds[joint] < _SPRUNG:
            terms = terms[2:]
            found = robust_fit(inputs[:, terms], steps)
        weights[terms, joint] = found * speeds[joint]
    return Affine(weights[:-1], weights[-1])


def _moving(joints: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Flags of those of the [N, joints] steps that show in any of the [N, columns] steps."""
    inverse = np.linalg.pinv(joints.astype(np.float64))
    weights = inverse @ places
    noise = (places - joints @ weights).std(axis=0) + 1e-3 * places.std(axis=0)
    return (np.abs(weights) > _CLEAR * np.linalg.norm(inverse, axis=1)[:, None] * noise).any(axis=1)


def _needed(values: np.ndarray, tip: np.ndarray, own: np.ndarray, speeds: np.ndarray) -> np.ndarray:
    """The flags `own`, without those that are set by chance: a chain gives them no lever."""
    jacobians = fit_chain(values[:, own], tip, None)[0](values[:, own])[1][:, :3]
    effects = np.zeros(len(own))
    effects[own] = np.median(np.linalg.norm(jacobians, axis=1), axis=0) * speeds[own]
    return effects > _NO_LEVER * effects.max()


def _carriers(owns: Sequence[np.ndarray]) -> np.ndarray:
    """Flags of the joints up to the palm, from those of each fingertip's; the thumb's are first."""
    return np.logical_or.accumulate((owns[0] & np.any(owns[1:], axis=0))[::-1])[::-1]


def _shape(layout: Layout, start: np.ndarray) -> Affine:
    """See `Pinch`. The fingers keep the places beside each other that they `start` in."""
    axis = layout.hand.closing_axis
    beside = np.vstack([np.zeros(3), start[1:] - start[1:].mean(axis=0)])
    beside -= np.outer(beside @ axis, axis)
    sides = np.r_[-0.5, [0.5] * (len(start) - 1)] * layout.frame.scale
    return Affine(np.kron(sides, axis)[None].astype(np.float32), beside.ravel().astype(np.float32))
