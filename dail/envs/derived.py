"""An environment with the keys that its model, or a fixed goal, add to its observation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from dail.core.arrays import Affine, picking, side_by_side
from dail.core.columns import parse_columns
from dail.core.errors import InputError
from dail.core.observations import FLAT_KEY, NOWHERE, ObservationForm
from dail.core.specs import Spec
from dail.envs import MJCF_ARM
from dail.envs.spaces import observed
from dail.geometry.chain import Chain
from dail.safety.completion import Completion

JOINTS, OPENING, GOAL, EFFECTOR, ROTATION = (
    f"dail/{name}" for name in ("joints", "opening", "goal", "effector", "rotation")
)


class Derived(gym.ObservationWrapper):
    """A stored policy works these keys out for itself, and so takes the bare observation.

    Args:
        goal: A fixed position.
        path: The model of an `env` that is no driver, with any `hand`.
        joints: The columns that hold that model's joints, in radians.
        effector: A name in that model; or None if the observation has the effector.
    """

    def __init__(
        self,
        env: gym.Env,
        goal: Sequence[float] = (),
        path: str | None = None,
        hand: str | None = None,
        joints: str | None = None,
        effector: str | None = None,
    ) -> None:
        super().__init__(env)
        self._bare = observed(env.observation_space, "the learner")
        self._goal = np.array(goal, np.float32)
        self._motors: Any = getattr(env.unwrapped, "motors", None)
        self._joints = joints
        self._chain: Chain | None = None
        self._shift = np.zeros(3, np.float32)
        if self._motors:
            self._from_driver(env.unwrapped)
        elif path:
            self._from_model(path, hand, effector)
        count = len(self._chain.rest) if self._chain else 0
        sizes = {JOINTS: count, OPENING: 1, GOAL: len(goal), EFFECTOR: 3, ROTATION: 9}
        self._sizes = sizes if count else {GOAL: len(goal)}
        self._own = self._completion(self._bare, np.zeros(0))
        space = env.observation_space
        added = {
            key: gym.spaces.Box(-np.inf, np.inf, (n,), np.float64)
            for key, n in self._sizes.items()
            if n
        }
        self.observation_space = gym.spaces.Dict(
            (dict(space.spaces) if isinstance(space, gym.spaces.Dict) else {FLAT_KEY: space})
            | added
        )

    def observation(self, observation: Any) -> dict[str, Any]:
        """The bare one, and the derived keys."""
        values = self._own.derived(self._bare.to_state(observation)[None].astype(float))[0]
        parts = np.split(values, np.cumsum(list(self._sizes.values()))[:-1])
        added = {key: each for key, each in zip(self._sizes, parts, strict=True) if len(each)}
        return (observation if isinstance(observation, dict) else {FLAT_KEY: observation}) | added

    def bare(self, spec: Spec) -> tuple[Spec, Completion]:
        """`spec` for the bare observation, and what then completes its states."""
        form = spec.own_form
        derived = [column for key in self._sizes for column in form.spans.get(key, ())]
        places = np.equal.outer(derived, form.sources).astype(np.float32)
        raw = [column for part in self._bare.own_form.parts for column in form.spans[part.name]]
        index = {column: place for place, column in enumerate(raw)}
        sources = np.array([index.get(each, NOWHERE) for each in form.sources.tolist()])
        form = ObservationForm(self._bare.own_form.parts, sources)
        keys = tuple(self._motors.keys) if self._motors else ()
        return replace(spec, form=form, action_keys=keys), self._completion(spec, places)

    def _completion(self, spec: Spec, places: np.ndarray) -> Completion:
        width = spec.state_dim
        nothing = Affine(np.zeros((width, 1), np.float32), np.zeros(1, np.float32))
        parts = [Affine(np.zeros((width, len(self._goal)), np.float32), self._goal)]
        if motors := self._motors:
            read = picking([spec.columns_by_key[key][0] for key in motors.keys], width)
            read = Affine(read.matrix * motors.scale.astype("f"), motors.zero.astype("f"))
            parts = [read, *[nothing] * (read.size == self._sizes[JOINTS]), *parts]
        elif self._chain:
            parts = [picking(parse_columns(str(self._joints), spec, "it"), width), nothing, *parts]
        return Completion(side_by_side(*parts), self._chain, self._shift, places)

    def _from_driver(self, driver: Any) -> None:
        self.twin = twin = driver.twin
        arm = driver.dail_arm
        columns = {"joints": JOINTS, "effector": EFFECTOR}
        self._chain = chain = arm.clearance.chain
        if "gripper" in arm.columns:
            columns["gripper"] = OPENING
            slope, shut = twin.sweep.line(np.array(list(map(twin.point_in, twin.sweep.poses))))
            home = chain.home.copy()
            home[:3, 3] = shut
            self._chain = replace(chain, home=home)
            slope[2] = 0  # fingers that reach out as they close would make the hand back off
            self._shift = (slope @ home[:3, :3]).astype(np.float32)
        self.dail_arm = replace(arm, columns=columns, endless=0 * arm.endless)

    def _from_model(self, path: str, hand: str | None, effector: str | None) -> None:
        try:
            count = len(parse_columns(str(self._joints), self._bare, "the environment"))
        except InputError as error:
            raise InputError(f"beside an `env`, a `model` needs `joints`, which {error}") from None
        make = partial(gym.make, MJCF_ARM, path=path, effector=effector or count, hand=hand)
        twin: Any = make().unwrapped
        self.twin = twin = make(grips=True).unwrapped if twin.gripper else twin
        arm = twin.dail_arm
        if arm is None or len(arm.endless) != count:
            raise InputError(
                f"`joints` has {count} columns, and {path} must have as many hinges with position "
                "servos up to the hand; correct one, or give the arm's URDF"
            )
        columns = {"joints": str(self._joints)} | ({"effector": EFFECTOR} if effector else {})
        self._chain = arm.clearance.chain if effector else None
        self.dail_arm = replace(
            arm.as_built(),
            columns=columns,
            endless=0 * arm.endless,
            ranges=arm.ranges[:, :count],
            gap_per_radian=0.0,
            drive=None,
        )
