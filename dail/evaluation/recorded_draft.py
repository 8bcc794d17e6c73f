"""Drafting the expert's table from a recording.

`dail describe RECORDING` finds the hand, the objects and the fingers from how they move in the
first ten episodes. The hand is what stays nearest to an object while that moves; an object that
lies still is listed if another ends on it. It finds nothing where no object is moved, and cannot
tell `wxyz` from `xyzw`.
"""

import json
from itertools import islice
from pathlib import Path

import numpy as np

from dail.datasets import read_recording
from dail.datasets.takes import PART_KINDS, Selection, Take
from dail.evaluation.recorded_roles import Place, RecordedRoles

_EPISODES = 10
_HANDS = 0.02, 0.25  # metres: the narrowest and the widest


def draft_of_recording(path: Path) -> str:
    """The keys of a scenario's `[expert]`, for a scenario file in the current folder."""
    recording = read_recording(path)
    if recording.format == "robomimic":
        from dail.datasets.robomimic import has_model

        parts = PART_KINDS if has_model(recording.path) else ()
        recording = read_recording(path, Selection(parts=parts))
    takes = list(islice(recording.takes(), _EPISODES))
    lines = [
        f"# A draft from {len(takes)} of its episodes. Check it, and put it under [expert].",
        f"recordings = [{_text(path.as_posix())}]",
    ]
    if len(tasks := read_recording(path).summary().get("tasks", ())) > 1:
        takes = [each for each in takes if each.task == takes[0].task]
        lines.append(f"task = {_text(takes[0].task)}  # of {len(tasks)}: dail inspect lists them")
    roles = RecordedRoles(takes)
    hand, objects = roles.hand_and_objects
    if not hand:
        return "\n".join([*lines, *_without_hand(takes[0])])
    order = "xyzw" if recording.format == "robomimic" else "wxyz"
    fingers = roles.fingers()
    turned = fingers and roles.closing_axis(hand, fingers[1]) == 1
    effector = _point(roles, hand, order, ["turn_degrees = 90"] * bool(turned))
    lines.append(f"effector = {effector}  # nearest to what is moved, and moves with it")
    if turned:
        lines.append("# That turn makes its fingers close along x, as robosuite's do.")
    if fingers:
        lines.append(_gripper_line(*fingers, roles.holding(fingers[1])))
    points = ", ".join(_point(roles, each, order, []) for each in objects)
    lines.append(f"objects = [{points}]  # in the order in which they are used")
    if order in effector + points:
        lines.append("# Nothing in the numbers tells wxyz from xyzw: check the format.")
    return "\n".join(lines)


def _text(value: object) -> str:
    return json.dumps(str(value), ensure_ascii=False)


def _point(roles: RecordedRoles, place: Place, order: str, more: list[str]) -> str:
    if rotation := roles.rotation_after(place):
        format = order if len(rotation.columns) == 4 else "angle"
        more = [f"rotation = {_text(rotation)}", f'format = "{format}"', *more]
    return f"{{ position = {_text(place)}, {', '.join(more)} }}" if more else _text(place)


def _gripper_line(columns: list[Place], reading: np.ndarray, holding: float) -> str:
    least, most = reading.min(), reading.max()
    closed, wide = (min(least, 0), most) if most - holding > 0.1 * (most - least) else (most, least)
    is_in_metres = _HANDS[0] < wide - closed < _HANDS[1]
    keys = [f"columns = {_text(', '.join(map(str, columns)))}"]
    keys += ["weights = [1, -1]"] * (len(columns) == 2)
    keys += [f"closed = {closed:.3g}", f"open = {wide:.3g}"]
    keys += [f"width = {wide - closed if is_in_metres else 0.08:.3g}"]
    advice = "" if is_in_metres else "; measure its width in metres"
    return f"gripper = {{ {', '.join(keys)} }}  # it changes just before an object moves{advice}"


def _without_hand(take: Take) -> list[str]:
    keys = take.keys or (("observation", take.observations.shape[1]),)
    plain = [f"{_text(key)} ({width})" for key, width in keys if not key.startswith(PART_KINDS[:2])]
    unit = ", degrees = true" * bool(np.abs(take.observations).max() > 7)
    joints = _text(f"{keys[0][0]}[0:{keys[0][1] - 1}]" if keys[0][1] > 2 else "observation[0:5]")
    return [
        "# Nothing in it moves like an object in a hand: name the effector yourself.",
        f"# Its keys and their widths are {', '.join(plain[:30])}.",
        "# If it holds joint angles alone, give the arm's model, and a site or body in that:",
        '# mjcf = "arm.xml"',
        '# effector = "gripper"',
        f"# columns = {{ joints = {joints}{unit} }}",
    ]
