"""Every migration: from what an earlier release stored to today's format.

`dail.core.storage` applies these to each file as it is read, so no other module knows an old form.
They work on plain data, and the numbers here are those of version 1 for good.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from dail.core.errors import InputError, require_extra
from dail.core.locations import way_to

Arrays = dict[str, np.ndarray]
Fields = dict[str, Any]

# Documents


def document_from_version_1(path: Path, document: Fields) -> Fields:
    """A `run.json` or a `results.json`."""
    if "identity" in document:
        return _run_record(path.parent.resolve(), document)
    if "diagnosis" in document and "trials" not in document:  # of the first release
        return document | {"predates": ["direct", "replay", "ik"]}
    return document


def _run_record(folder: Path, record: Fields) -> Fields:
    record = record | {"begun in format": 1}
    identity = record["identity"]
    if identity.get("command") == "collect":
        kept = {key: value for key, value in identity.items() if key not in ("version", "dail")}
        return record | {"identity": kept}
    if "sources" not in record:
        record["first release"] = True
    if "robots" in record:
        later = {"learner offset": [], "learner gripper units": [0.0, 1.0]}
        record["robots"] = later | {"learner rotation": [], "learner base": []} | record["robots"]
    if "projects" not in record:  # its scenario file marks the project
        name = f"{identity.get('scenario')}.toml"
        now = next((each for each in folder.parents if (each / name).is_file()), None)
        earlier = [each["folder"] for each in record.get("recipes", {}).values() if each]
        record["projects"] = dict.fromkeys(earlier, way_to(now, folder)) if now else {}
    return record


def stages_in(folder: Path) -> dict[str, Fields]:
    """The manifest of a run that has none: each of its files is a stage, of unknown inputs."""
    files = [
        file for name in ("expert", "learner") for file in folder.glob(f"{name}/[!.]*.safetensors")
    ]
    names = [f"{file.parent.name}/{file.stem}" for file in files]
    return {name: {"inputs": None, "outputs": [name]} for name in names}


def environment_spec(text: str) -> str:
    """A Minari dataset's `env_spec`. The first release had its environments in `dail.envs`."""
    return re.sub(
        r'"dail\.envs\.(altered|camera|mjcf|panda|planar):', r'"dail.envs.builtin.\1:', text
    )


# Arrays


def arrays_from_version_1(path: Path, arrays: Arrays, notes: Any) -> tuple[Arrays, Any]:
    """A policy, a stage of a transfer, or a checkpoint."""
    if not isinstance(notes, dict):
        return arrays, notes
    trees = [key for key in ("spec", "controller", "map") if isinstance(notes.get(key), dict)]
    if not trees:
        stage = f"{path.parent.name}/{path.stem}"
        return _stage_arrays(stage, arrays), _stage_notes(stage, notes)
    upgraded: Arrays = {}
    try:
        return upgraded, notes | {
            key: _flat(_upgraded(notes[key], arrays), key, upgraded) for key in trees
        }
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is not a policy that this dail knows ({error})") from error


def _stage_arrays(stage: str, arrays: Arrays) -> Arrays:
    if stage == "learner/finetuned":  # of which only the residual is read now
        return arrays | {key.removeprefix("actor."): each for key, each in arrays.items()}
    return _with_pose(arrays) if stage == "learner/gama" else arrays


def _with_pose(arrays: Arrays) -> Arrays:
    """gama's action map of an arm with over three actions reads its pose now: with no weight."""
    if len(arrays["action_map.outputs.mean"]) <= 3:
        return arrays
    added = (0, len(arrays["state_map.inputs.mean"]))
    each_map = sum(key.startswith("optimiser.first.") for key in arrays) // 2
    matrices = ["action_map.weights.0", "action_map.skip"]
    for slot in ("first", "second"):
        matrices += [f"optimiser.{slot}.{index}" for index in (each_map, 2 * each_map - 1)]
    padded = {key: np.pad(arrays[key], [added, (0, 0)]) for key in matrices}
    for key, value in (("action_map.inputs.mean", 0), ("action_map.inputs.std", 1)):
        padded[key] = np.pad(arrays[key], added, constant_values=value)
    return arrays | padded


def _stage_notes(stage: str, notes: Fields) -> Fields:
    """What the first release's stages lack, they say, so that its runs end as they began."""
    notes = dict(notes)
    if stage == "expert/models":
        notes["refined"] = notes.pop("may_step", False)
    elif stage in ("learner/gama", "learner/anchored"):
        notes["passes_objects"] = "restart_losses" in notes
        notes["maps_fingers"] = False
    elif stage == "learner/finetuned":
        notes["network"] = "residual" if "kept" in notes else "actor"
    return notes


# Controllers. Version 1 left out every field that had its default, and stored no tuned constant.

_ARM = {
    "rotation": None,
    "turn_stride": None,
    "symmetric": False,
    "error_limit": 3.0,
    "top_speed": 1.5,
}
_IMPLIED: dict[str, Fields] = {
    "ActionMap": {"correction": None, "model": None},
    "Anchors": {"aimed": None},
    "Arm": {"lead_factor": 2.0, "floor_steps": 2.0},
    "Base": {"vectors": []},
    "ChainTracker": _ARM
    | {"damping": 0.06, "posture_gain": 0.005, "residual": None, "stops": None}
    | {"largest_turn": 4.0, "margin": 0.0, "dexterity_gain": 0.0, "square_within": 0.0}
    | {"stalled": None, "holding": None, "leaning": 0.0, "position_damping": None},
    "Direct": {"wrist": None, "fast": 0.5, "least_finger_pace": 0.6}
    | {"least_pace": 1.0, "headroom": 1.0, "foresight": 0.0},
    "Gait": {"base": None},
    "Hand": {
        "frees": False,
        "straddles": False,
        "finger_lag": 0.5,
        "overshoot": 1.05,
    },
    "Keypoints": {"sharpness": 4.0},
    "Mapped": {"rewrite": None, "readout": None, "fingers": []},
    "Operation": {"width": 0},
    "Paced": {"goal": None, "by_goal": None},
    "Part": {"dtype": "float64"},
    "Replay": {"arrived": 0.03, "arriving_steps": 12, "lost": 0.6, "failure_cost": 3.0}
    | {"most_room": 1e9},
    "Residual": {"short_of_bound": 0.97},
    "Room": {"aversion": 3.5},
    "Shadow": {"rotations": None, "shortfall": None, "waking": 2.0},
    "Spec": {"choices": 0, "form": None, "ends_itself": False, "action_keys": []},
    "Steering": {
        "room": None,
        "goal": None,
        "arrival": 0.0,
        "braking": 6.0,
        "smoothing": 0.3,
        "hesitant": 0.3,
    },
    "Tracker": _ARM,
    "VirtualExpert": {"rotation": None, "least_share": 0.25},
    "Walker": {"catching_up": 0.4},
}
_RENAMED = {"Arm": "CartesianModel", "Wrist": "WristModel", "Tracker": "LearnedController"}
_PACING = {"lag_strides": 0.4, "lag_per_room": 0.3, "speed_strides": 0.6, "speed_per_room": 0.2}
_PACING |= {"open_space": 2.0, "standstill_lag": 1.5, "least_share": 0.1}
_RECOVERY: Fields = {"held_up": [4, 0.6], "above": [5, 1.5], "over": [5, 1.25], "far": [5, 4]}
_RECOVERY |= {"open": [5, 1], "sideways": 1.5, "downwards": 0.2}
_GRIP = {"firmness": 1.0, "slack": 0.1, "lead_strides": 2.0, "stalled": 0.1}
_MISHAPS = {"near": 0.15, "jam": 0.05, "jam_steps": 8, "most_jams": 4, "search": 0.012}
_MISHAPS |= {"way_out": 0.15, "precise": 0.012, "least_care": 0.25}
_MISHAPS |= {"trimming": 0.12, "most_trim": 0.1}
_GRASP = {"wide": 0.85, "still": 0.015, "most_steps": 30, "squeezing_steps": 3}
_GRASP |= {"lead_strides": 2.0, "overshoot": 1.1}


def _node(kind: str, /, **fields: Any) -> Fields:
    return {"kind": kind, "fields": fields}


def _upgraded(tree: Any, arrays: Arrays) -> Any:
    """The tree in today's classes, with its arrays in place."""
    if isinstance(tree, list):
        return [_upgraded(each, arrays) for each in tree]
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return arrays[tree["array"]]
    kind: str = tree["kind"]
    fields = _IMPLIED.get(kind, {}) | {
        name: _upgraded(each, arrays) for name, each in tree["fields"].items()
    }
    if kind in _REBUILT:
        return _REBUILT[kind](**fields)
    return _node(_RENAMED.get(kind, kind), **fields)


def _flat(tree: Any, path: str, arrays: Arrays) -> Any:
    """The tree with its arrays named by their paths, as a policy is stored."""
    if isinstance(tree, np.ndarray):
        arrays[path] = tree
        return {"array": path}
    if isinstance(tree, list):
        return [_flat(each, f"{path}.{index}", arrays) for index, each in enumerate(tree)]
    if not isinstance(tree, dict):
        return tree
    fields = {name: _flat(each, f"{path}.{name}", arrays) for name, each in tree["fields"].items()}
    return _node(tree["kind"], **fields)


def _retargeting(kind: str, tracker: Fields, **fields: Any) -> Fields:
    return _node("Retargeting", source=_node(kind, **fields), body=tracker)


def _direct(fingers: Fields | None, widest: float, **fields: Any) -> Fields:
    grip = None
    if fingers:
        theirs = fingers["fields"]["widest"]
        grip = _node("Grip", fingers=fingers, scale=widest / theirs if theirs else 1.0, **_GRIP)
    own = {key: fields.pop(key) for key in ("arm", "wrist", "fast", "least_finger_pace")}
    return _retargeting("Direct", hands=[_node("DirectHand", grip=grip, **own)], **fields)


def _fingers(step: Fields, sharpness: float, inertia: float, **fields: Any) -> Fields:
    """`step` was linear in the opening and the action, and knew nothing of the last change."""
    matrix = np.insert(step["fields"]["matrix"], 1, 0, axis=0)
    is_action = np.arange(len(matrix)) >= 2
    network = _node(
        "Network",
        input_mean=np.zeros(len(matrix), np.float32),
        input_std=np.where(is_action, 1 / sharpness, 1).astype(np.float32),
        input_limit=np.where(is_action, 1, 1e30).astype(np.float32),
        layers=[_node("Affine", matrix=matrix, offset=step["fields"]["offset"])],
        activation="relu",
        skip=None,
        output_mean=np.zeros(1, np.float32),
        output_std=np.ones(1, np.float32),
    )
    return _node("Fingers", model=_node("GripperModel", network=network, inertia=inertia), **fields)


def _hand(model: Fields, **fields: Any) -> Fields:
    return _node("Hand", model=_node("GripperModel", network=model, inertia=0.0), **fields)


def _shadow(hand: Fields | None, **fields: Any) -> Fields:
    fields |= {"hands": [hand], "turning": [bool(fields["expert"]["fields"]["rotation"])]}
    tuning = {"pacing": _node("Pacing", **_PACING), "recovery": _node("Recovery", **_RECOVERY)}
    return _retargeting("Shadow", **tuning, **fields)


def _pieces(**fields: Any) -> Fields:
    """Nothing was watched but the object's distance from the hand."""
    later = ("order", "keeps_place", "follows", "slip", "knock", "tolerance", "may_jam", "retry")
    fields["up"] = np.tile(0 * fields["is_last"], 3)
    return _node(
        "Pieces", **fields, **dict.fromkeys((*later, "skips", "presses"), 0 * fields["is_last"])
    )


def _replay(widest: float, lost: float, **fields: Any) -> Fields:
    fields["mishaps"] = _node("Mishaps", lost=lost, **_MISHAPS)
    grasp = _node("Grasp", widest=widest, **_GRASP) if widest else None
    return _retargeting("Replay", grasp=grasp, pacing=_node("Pacing", **_PACING), **fields)


# An ONNX expert was stored as a program of dail's own, over flat rows. It becomes ONNX again.

_OPERATORS = {"subtract": "sub", "multiply": "mul", "divide": "div", "negative": "neg"}
_OPERATORS |= {"greater_equal": "greater_or_equal", "less_equal": "less_or_equal"}
# ONNX Runtime has these in single precision alone.
_SINGLE = ("ceil", "cos", "elu", "erf", "floor", "gelu", "mish", "softplus")


def _program(operations: list, outputs: list, memory_names: list, memory_sizes: list) -> Fields:
    with require_extra("onnx", "a policy with an ONNX expert"):
        import spox
        import spox.opset.ai.onnx.v20 as op

    ports = [_node("Port", name="state", shape=[1, -1], dtype="float64", columns=None)]
    memories = [
        _node("Port", name=f"memory_{name}", shape=[1, size], dtype="float64", columns=None)
        for name, size in zip(memory_names, memory_sizes, strict=True)
    ]
    names = [each["fields"]["name"] for each in ports + memories]
    values = [spox.argument(spox.Tensor(np.float64, (1, size))) for size in (None, *memory_sizes)]
    inputs = dict(zip(names, values, strict=True))
    for each in operations:
        name, operands, size, width = (
            each["fields"][key] for key in ("name", "operands", "size", "width")
        )
        given = [
            values[x]
            if isinstance(x, int)
            else op.const(x.astype(float) if x.dtype.kind == "f" else x)
            for x in operands
        ]
        result = op.cast(_operation(op, name, given, width), to=np.float64)
        values.append(op.reshape(result, op.const([1, size])))
    results = ["action", *(f"next_{name}" for name in names[1:])]
    model = spox.build(
        inputs,
        {name: op.identity(values[number]) for name, number in zip(results, outputs, strict=True)},
    )
    content = np.frombuffer(model.SerializeToString(), np.uint8)
    return _node("OnnxActor", model=content, inputs=ports, memories=memories, action="action")


def _operation(op: Any, name: str, operands: list, width: int) -> Any:
    first, *rest = operands
    if name == "constant":
        return first
    if name == "take":
        return op.gather(first, rest[0], axis=1)
    if name == "join":
        return op.concat(operands, axis=1)
    if name == "lookup":
        return op.gather(rest[0], op.cast(first, to=np.int64), axis=0)
    if name == "where":
        return op.where(op.cast(first, to=np.bool_), *rest)
    if name in ("maximum", "minimum"):
        return getattr(op, name[:3])(operands)
    if name in _SINGLE:
        return getattr(op, name)(op.cast(first, to=np.float32))
    if not width:
        return getattr(op, _OPERATORS.get(name, name))(*operands)
    rows = op.reshape(first, op.const([-1, width]))
    if name == "matmul":
        return op.matmul(rows, rest[0])
    if name.startswith("arg"):
        return getattr(op, f"arg_{name[3:]}")(rows, axis=1)
    return getattr(op, f"reduce_{name}")(rows, op.const([1]))


_REBUILT: dict[str, Callable[..., Fields]] = {
    "ChainTracker": lambda network, **rest: _node("ChainController", servos=network, **rest),
    "Direct": _direct,
    "Fingers": _fingers,
    "Hand": _hand,
    "Paced": lambda gait, **rest: _retargeting("Paced", gait, **rest),
    "Posed": lambda inner, poses: _node("Viewed", inner=inner, view=poses),
    "Pieces": _pieces,
    "Program": _program,
    "Seeing": lambda inner, encoder: _node("Viewed", inner=inner, view=encoder),
    "Reaching": lambda **fields: _retargeting("Reaching", **fields),
    "Replay": _replay,
    "Shadow": _shadow,
    "Steering": lambda **fields: _retargeting("Steering", **fields),
}
