"""robosuite (Zhu et al. 2020): four of its tasks, its arms, and what its keys mean."""

from typing import Any

from dail.core.errors import unknown
from dail.envs.suites.robosuite_envs import quietly

with quietly():
    import robosuite  # noqa: F401  # so that a missing extra is named before any work

_PANDA = {"columns": "robot0_gripper_qpos[0]", "closed": 0.0, "open": 0.04, "width": 0.08}
# A Robotiq's fingers fold around what they hold, so the gap takes two joints of each. The weights
# are metres between the pads for each radian, fitted to robosuite's models within 0.5 mm.
_KNUCKLES: dict[str, Any] = {"columns": "robot0_gripper_qpos[0,1,3,4]"}
_ROBOTIQ_85 = _KNUCKLES | {
    "weights": [-0.0827, -0.0293, -0.0827, -0.0293],
    "closed": -0.076,
    "open": 0.02,
    "width": 0.096,
}
_ROBOTIQ_140 = _KNUCKLES | {
    "weights": [-0.128, 0.0344, 0.1205, 0.036],
    "closed": -0.11,
    "open": 0.0,
    "width": 0.11,
}
ARMS = {"Panda": _PANDA, "UR5e": _ROBOTIQ_85, "IIWA": _ROBOTIQ_140, "Kinova3": _ROBOTIQ_85}


def _pose(name: str) -> dict[str, str]:
    return {"position": f"{name}_pos", "rotation": f"{name}_quat", "format": "xyzw"}


_TASKS = {
    "lift": ("Lift", [_pose("cube")]),
    "stack": ("Stack", [_pose("cubeA"), _pose("cubeB")]),
    "square": ("NutAssemblySquare", [_pose("SquareNut")]),
    "door": ("Door", ["handle_pos", "door_pos"]),
}


def tasks() -> list[str]:
    """Those that dail has a script for."""
    return list(_TASKS)


def task_name(text: str) -> str:
    """The task that `text` means, by dail's name or by robosuite's, in any case."""
    for task, (own, _) in _TASKS.items():
        if text.strip().lower() in (task, own.lower()):
            return task
    raise unknown("robosuite task", text, _TASKS)


def table(task: str, arm: str | None) -> dict[str, Any]:
    """The keys of a domain that does `task`; with no `arm`, on a Panda under `OSC_POSE`."""
    robot = {name.lower(): name for name in ARMS}.get((arm or "Panda").strip().lower())
    if robot is None:
        raise unknown("arm", arm, ARMS)
    hand = _pose("robot0_eef") | {"rotation": "robot0_eef_quat_site", "symmetric": True}
    keys = {
        "env": "dail/Robosuite-v0",
        "kwargs": {"task": _TASKS[task][0], "robot": robot},
        "effector": hand,
        "gripper": ARMS[robot],
        "objects": _TASKS[task][1],
        "robot": ["robot0_eef_pos"],
        "success": "any_step",
    }
    if arm is None:
        return keys | {"policy": f"dail.envs.suites.robosuite_experts:{task}"}
    kwargs = {"task": _TASKS[task][0], "robot": robot, "controller": "JOINT_VELOCITY"}
    return keys | {"kwargs": kwargs, "joints": "robot0_joint_pos", "robot": ["robot0_joint_pos"]}
