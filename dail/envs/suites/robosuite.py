"""robosuite (Zhu et al. 2020): six of its tasks, its arms, and what its keys mean.

- arms: `UR5e` (the default) and `Kinova3` with a Robotiq 85, `IIWA` with a Robotiq 140, and
  `Panda`.
- control: robosuite's own controllers and their shipped settings, at 20 Hz.
- episodes: 500 steps; robosuite's own success test, at any step.
- experts: dail's scripts, in `dail.envs.suites.robosuite_experts`. They take grasps that all four
  arms can make.
- speed: 65 to 200 steps a second on a core, so use `--workers`. Lift draws its cube's size with the
  model, so each reset builds one; `hard_reset = false` in `kwargs` keeps the first size.
"""

from typing import Any

from dail.core.errors import InputError, unknown
from dail.envs.suites.robosuite_envs import quietly

with quietly():
    import robosuite  # noqa: F401  # so that a missing extra is named before any work

_PANDA = {"columns": "gripper_qpos[0]", "closed": 0.0, "open": 0.04, "width": 0.08}
# A Robotiq's fingers fold around what they hold, so the gap takes two joints of each. The weights
# are metres between the pads for each radian, fitted to robosuite's models within 0.5 mm.
_KNUCKLES: dict[str, Any] = {"columns": "gripper_qpos[0,1,3,4]"}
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

# Its pads' middle lies this much farther behind its site than a Panda's does, in metres.
_PADS = {name: {"offset": [0, 0, -0.0065]} for name in ("UR5e", "Kinova3")}


def _pose(name: str) -> dict[str, str]:
    return {"position": f"{name}_pos", "rotation": f"{name}_quat", "format": "xyzw"}


_TASKS = {
    "lift": ("Lift", [_pose("cube")]),
    "stack": ("Stack", [_pose("cubeA"), _pose("cubeB")]),
    "square": ("NutAssemblySquare", [_pose("SquareNut")]),
    "door": ("Door", ["handle_pos", "door_pos"]),
}
_FOR_TWO = {
    "two-arm-lift": ("TwoArmLift", [_pose("pot")]),
    "handover": ("TwoArmHandover", [_pose("hammer")]),
}


def tasks() -> list[str]:
    """Those for one arm, which one alignment serves."""
    return list(_TASKS)


def task_name(text: str) -> str:
    """The task that `text` means, by dail's name or by robosuite's, in any case."""
    for task, (own, _) in (_TASKS | _FOR_TWO).items():
        if text.strip().lower() in (task, own.lower()):
            return task
    raise unknown("robosuite task", text, _TASKS | _FOR_TWO)


def table(task: str, arm: str | None) -> dict[str, Any]:
    """The keys of a domain that does `task`; with no `arm`, on Pandas under `OSC_POSE`.

    For two arms, `arm` is one name for both, or two with a + between them.
    """
    name, objects = (_TASKS | _FOR_TWO)[task]
    robots = _robots(arm or "Panda", 1 + (task in _FOR_TWO))
    own = [f"robot{index}" for index in range(len(robots))]
    kwargs = {"task": name, "robot": robots if len(robots) > 1 else robots[0]}
    hands = [_pose(f"{e}_eef") | {"rotation": f"{e}_eef_quat_site", "symmetric": True} for e in own]
    keys: dict[str, Any] = {
        "env": "dail/Robosuite-v0",
        "kwargs": kwargs,
        "effector": hands,
        "gripper": [
            ARMS[robot] | {"columns": f"{each}_{ARMS[robot]['columns']}"}
            for each, robot in zip(own, robots, strict=True)
        ],
        "objects": objects,
        "robot": [f"{each}_eef_pos" for each in own],
        "success": "any_step",
    }
    if task in _FOR_TWO:  # a heavy thing slips from the ends of the pads
        keys["effector"] = [hand | _PADS.get(e, {}) for hand, e in zip(hands, robots, strict=True)]
    if arm is None:
        return keys | {"policy": f"dail.envs.suites.robosuite_experts:{task.replace('-', '_')}"}
    joints = [f"{each}_joint_pos" for each in own]
    return keys | {
        "kwargs": kwargs | {"controller": "JOINT_VELOCITY"},
        "joints": joints,
        "robot": joints,
    }


def _robots(text: str, count: int) -> list[str]:
    known = {name.lower(): name for name in ARMS}
    names = [each.strip() for each in text.split("+")]
    for name in names:
        if name.lower() not in known:
            raise unknown("arm", name, ARMS)
    if len(names) not in (1, count):
        raise InputError(
            f"{text} is {len(names)} arms, and this task is for {count}; name one kind"
        )
    return [known[each.lower()] for each in names] * (count // len(names))
