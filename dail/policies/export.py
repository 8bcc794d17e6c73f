"""`dail export`: a whole policy as one ONNX graph, traced from the code that acts in NumPy."""

from pathlib import Path
from typing import Any

import numpy as np

from dail.core.errors import InputError, require_extra
from dail.core.specs import scale_actions, take_columns
from dail.core.storage import VERSION, require_new, write_bytes
from dail.policies.network import act_repeatably, join
from dail.policies.policy import policy_path
from dail.policies.store import flatten, load_controller, rebuild, scripts_in


def export(folder: Path, out: Path, method: str | None = None) -> str:
    """Write the policy to `out`, and return a description of its inputs and outputs."""
    if out.suffix.lower() != ".onnx":
        raise InputError(f"export writes ONNX only, so --out must end in .onnx, not {out.name}")
    require_new(out)
    spec, controller = load_controller(policy_path(folder, method))
    arrays: dict[str, np.ndarray] = {}
    tree = flatten(controller, "", arrays)
    if any(scripts_in(tree)):
        raise InputError(
            "this policy calls Python code as its expert, and that cannot be exported; "
            "run the transfer again with --clone-expert and another --out to clone it"
        )
    with require_extra("onnx", "exporting"):
        import ndonnx as ndx
        import onnx

    def argument(*shape: int) -> Any:
        return ndx.argument(shape=("batch", *shape), dtype=ndx.float32)

    form = spec.own_form
    observation = {part.name: argument(*part.shape) for part in form.parts}
    memory = {name: argument(zeros.shape[1]) for name, zeros in controller.memory(1).items()}
    state = join(*(ndx.reshape(observation[part.name], (-1, part.size)) for part in form.parts))
    if spec.form:
        state = take_columns(state, ndx.asarray(form.sources))
    traced = rebuild(tree, lambda path: ndx.asarray(arrays[path]))
    action, after = act_repeatably(traced, state, memory)
    low, high = (ndx.asarray(b.astype("f").ravel()) for b in (spec.action_low, spec.action_high))
    action = (
        ndx.astype(action + low, ndx.int64) if spec.choices else scale_actions(action, low, high)
    )

    inputs = observation | {f"memory_{name}": value for name, value in memory.items()}
    outputs = {"action": ndx.reshape(action, (-1, *spec.action_low.shape))}
    outputs |= {f"next_memory_{name}": after[name] for name in memory}
    model = ndx.build(inputs, outputs)
    onnx.helper.set_model_props(model, {"dail_version": str(VERSION)})
    write_bytes(out, model.SerializeToString())
    advice = "\nStart each episode with zeros as memory; then feed each next_memory_* back in."
    return (
        f"wrote {out}\ninputs: {', '.join(inputs)}\noutputs: {', '.join(outputs)}"
        + advice * bool(memory)
    )
