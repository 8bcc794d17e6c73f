"""`dail export`: a whole policy as one ONNX graph, traced from the code that acts in NumPy."""

from pathlib import Path
from typing import Any

import numpy as np

from dail.controllers.interface import Memory, act_repeatably
from dail.controllers.onnx import input_name
from dail.controllers.storage import flatten, rebuild, scripts_in
from dail.core.arrays import join
from dail.core.errors import InputError, require_extra
from dail.core.folders import policy_path
from dail.core.specs import Spec, scale_actions, take_columns
from dail.core.storage import VERSION, require_new, write_bytes
from dail.perception.keys import SIGHT
from dail.policies.store import kinds_for, load_controller, with_guard


def export(folder: Path, out: Path, method: str | None = None) -> str:
    """Write the policy to `out`, and return a description of its inputs and outputs."""
    if out.suffix.lower() != ".onnx":
        raise InputError(f"export writes ONNX only, so --out must end in .onnx, not {out.name}")
    require_new(out)
    spec, controller = load_controller(policy_path(folder, method))
    if SIGHT in spec.columns_by_key:
        raise InputError(
            "this policy finds its objects with OpenCV, and that cannot be exported; run it with "
            "dail.load_policy, which needs no TensorFlow"
        )
    controller = with_guard(spec, controller)
    arrays: dict[str, np.ndarray] = {}
    tree = flatten(controller, "", arrays)
    if scripts_in(tree):
        raise InputError(
            "this policy calls Python code as its expert, and that cannot be exported; "
            "run the transfer again with --clone-expert and another --out to clone it"
        )
    with require_extra("onnx", "exporting"):
        import ndonnx  # noqa: F401
        import onnx
        from spox._future import ValuePropBackend, value_prop_backend

    # By default, ndonnx opens a session of ONNX Runtime for every constant: three times as slow.
    with value_prop_backend(ValuePropBackend.REFERENCE):
        model = _traced(spec, tree, arrays, controller.memory(1))
    onnx.helper.set_model_props(model, {"dail_version": str(VERSION)})
    write_bytes(out, model.SerializeToString())
    inputs, outputs = ([e.name for e in side] for side in (model.graph.input, model.graph.output))
    advice = "\nStart each episode with zeros as memory; then feed each next_memory_* back in."
    order = f"\nThe action is {', '.join(spec.action_keys)}." * bool(spec.action_keys)
    ports = f"inputs: {', '.join(inputs)}\noutputs: {', '.join(outputs)}"
    return f"wrote {out}\n{ports}{order}" + advice * (len(outputs) > 1)


def _traced(spec: Spec, tree: Any, arrays: dict[str, np.ndarray], first: Memory) -> Any:
    """The ONNX model of a flattened controller, which has this `first` memory."""
    import ndonnx as ndx

    def argument(*shape: int) -> Any:
        return ndx.argument(shape=("batch", *shape), dtype=ndx.float32)

    form = spec.own_form
    observation = {part.name: argument(*part.shape) for part in form.parts}
    memory = {name: argument(zeros.shape[1]) for name, zeros in first.items()}
    state = join(*(ndx.reshape(observation[part.name], (-1, part.size)) for part in form.parts))
    if spec.form:
        state = take_columns(state, ndx.asarray(form.sources))
    # Bytes are an ONNX expert's own model, which goes into the graph whole.
    constants = {
        path: each if each.dtype == np.uint8 else ndx.asarray(each) for path, each in arrays.items()
    }
    traced = rebuild(tree, constants.__getitem__, kinds_for(tree))
    action, after = act_repeatably(traced, state, memory)
    low, high = (ndx.asarray(b.astype("f").ravel()) for b in (spec.action_low, spec.action_high))
    action = (
        ndx.astype(action + low, ndx.int64) if spec.choices else scale_actions(action, low, high)
    )

    if not spec.choices and spec.action_low.dtype.kind != "f":
        action = ndx.round(action)
    inputs = {input_name(name): value for name, value in observation.items()}
    inputs |= {f"memory_{name}": value for name, value in memory.items()}
    outputs = {"action": ndx.reshape(action, (-1, *spec.action_low.shape))}
    outputs |= {f"next_memory_{name}": after[name] for name in memory}
    return ndx.build(inputs, outputs)
