"""The family: each number is one arm, with its own motors and its own way to report its state.

Numbers from 100 up are for tuning, and those from 0 up for reporting. The two share no body.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from bodies import Body, generated, real

# Absolute targets come in radians or as shares of the joints' ranges; `steps` are relative ones.
CONTROLS = ("velocity", "radians", "torque", "steps", "shares")
ROTATIONS = {"wxyz": 4, "xyzw": 4, "matrix": 9, "six": 6, "rotvec": 3, "euler": 3}
_REAL = {3: "ur5e", 6: "kinova3", 103: "jaco", 106: "iiwa"}


@dataclass(frozen=True)
class Member:
    """One arm. Arrays are [joints].

    Attributes:
        damping: Of its servos or its gears, in N m s/rad.
        speed: Of a servo, in rad/s.
        lag: Of a position servo, in seconds.
        torque: Of a full action under torque control, in N m.
        sag: The share of gravity that is not compensated.
        delay: Of the actions, in steps.
        repeat: How many of Meta-World's steps of 12.5 ms one step takes.
        order: [joints + 1], the action column of each joint and of the gripper; and their `signs`.
        blocks: The observation's parts, in order.
        angles: How it reports its joints: in "radians", in "degrees", or "reversed" from the hand.
        is_flat: Whether the observation is one vector, and no dictionary.
    """

    name: str
    body: Body
    control: str
    damping: np.ndarray
    speed: np.ndarray
    lag: float
    torque: np.ndarray
    sag: float
    delay: int
    repeat: int
    order: np.ndarray
    signs: np.ndarray
    blocks: tuple[str, ...]
    rotation: str
    angles: str
    is_flat: bool

    @property
    def sizes(self) -> dict[str, int]:
        """The columns of each of the `blocks`."""
        count = len(self.body.links)
        sizes = {"scene": 39, "q": count, "dq": count, "wrist": ROTATIONS[self.rotation]}
        return {name: sizes[name] for name in self.blocks}


@cache
def member(number: int) -> Member:
    """Consecutive numbers go through every kind of control and every count of joints."""
    rng = np.random.default_rng(number)
    body = real(_REAL[number]) if number in _REAL else generated(7 - number % 3, rng)
    count = len(body.links)
    control = CONTROLS[number % len(CONTROLS)]
    taper = np.linspace(1, 0.5, count)
    is_shuffled = control != "radians" and rng.random() < 0.6
    most_sag = {"velocity": 0.1, "steps": 0.1, "torque": 0.3}.get(control, 1.0)
    return Member(
        name=_REAL.get(number, "generated"),
        body=body,
        control=control,
        damping=taper * (rng.uniform(8, 20) if control == "torque" else rng.uniform(120, 300)),
        speed=rng.uniform(1.5, 2.5) / np.sqrt(taper),
        lag=rng.uniform(0.04, 0.1),
        torque=rng.uniform(60, 100) * taper**2,
        sag=rng.uniform(0, most_sag),
        delay=int(rng.integers(3)),
        repeat=int(rng.choice([1, 1, 2])),
        order=rng.permutation(count + 1) if is_shuffled else np.arange(count + 1),
        signs=rng.choice([-1, 1], count + 1) if is_shuffled else np.ones(count + 1),
        blocks=tuple(
            map(str, rng.permutation(["scene", "q", "wrist", "dq"][: rng.integers(3, 5)]))
        ),
        rotation=str(rng.choice(list(ROTATIONS))),
        angles="radians" if control == "radians" else str(rng.choice(_ANGLES)),
        is_flat=bool(rng.random() < 0.5),
    )


_ANGLES = ("radians", "radians", "degrees", "reversed")
