"""Meta-World (Yu et al. 2019): its tasks, its scripts, and what its columns mean.

Tasks, scenes, scripts, the 500-step limit and the success test are Meta-World's own. Only the arm
and its control differ.

- control: The weld that drags the hand is off after each reset. Seven velocity servos take up to 2
  rad/s, with a gain of 200 N m s/rad, gravity compensation and a rotor inertia of 1 kg m². The
  eighth action is Meta-World's gripper.
- observation: Meta-World's 39 numbers, the joint angles, and the hand's turn from upright.
- `sawyer`: Meta-World's own arm.
- `panda`: The links and joint limits of Gymnasium-Robotics' Panda, carrying the Sawyer's hand. Its
  base stands 15 cm nearer the table, since it is shorter. As with the Sawyer, only the hand
  collides.
"""

import warnings
from typing import Any

from metaworld.env_dict import ALL_V3_ENVIRONMENTS
from metaworld.policies import ENV_POLICY_MAP

from dail.core.errors import unknown

# Its scripts saturate their actions on purpose, and say so in every process.
warnings.filterwarnings("ignore", r"Constant\(s\) may be too high", module="metaworld")

ARMS = ("sawyer", "panda")
VERSION = "-v3"
# Meta-World's `hand` is 4.5 cm above the point between its pads.
_GRASP_POINT = {"position": "observation[0:3]", "offset": [0, 0, -0.045]}


def tasks() -> list[str]:
    """All 50, without their version."""
    return [name.removesuffix(VERSION) for name in ALL_V3_ENVIRONMENTS]


def task_name(text: str) -> str:
    """The task that `text` means, in any case and with or without its version."""
    task = text.strip().lower().removesuffix(VERSION)
    if task not in tasks():
        raise unknown("Meta-World task", text, tasks())
    return task


def table(task: str, arm: str | None) -> dict[str, Any]:
    """The keys of a domain that does `task`; with no `arm`, on Meta-World's own Cartesian hand."""
    keys = {
        "env": "dail/MetaWorld-v0",
        "kwargs": {"task": task},
        "effector": _GRASP_POINT,
        "gripper": {"columns": "observation[3]", "closed": 0.3, "open": 1.0, "width": 0.07},
        "objects": ["observation[4:7]", "observation[11:14]"],
        "goal": "observation[36:39]",
        "robot": ["observation[0:4]"],
        "success": "any_step",
        "closing_axis": [0, 1, 0],
        "policy": f"metaworld.policies:{ENV_POLICY_MAP[task + VERSION].__name__}",
    }
    if arm is None:
        return keys
    if arm.lower() not in ARMS:
        raise unknown("arm", arm, ARMS)
    del keys["policy"]  # the scripts act in Cartesian steps
    return keys | {
        "kwargs": {"task": task, "arm": arm.lower()},
        "effector": _GRASP_POINT | {"rotation": "hand_rotation", "format": "rotvec"},
        "joints": "joints",
        "robot": ["joints"],
    }
