"""An `.onnx` expert, with its inputs matched to the environment's observation.

- Inputs: one for a flat observation; otherwise one for each key that it reads, by that key's name.
- The action: the output called `action` or `actions`, or else the first. If a `Tanh` makes it, it
  is stretched over the environment's bounds.
- Memory: an input `memory_X` starts at zero and is fed the last step's `next_memory_X`; so are
  pairs such as `h_in` and `h_out`, or `h0` and `hn`.

ONNX Runtime runs the graph, so it may use any operator. A random draw on the way to the action is
refused.
"""

import math
import re
from pathlib import Path

import numpy as np

from dail.controllers.interface import Controller
from dail.controllers.onnx import MEMORY_PREFIX, OnnxActor, Port, input_name
from dail.controllers.wrappers import rebounded
from dail.core.errors import InputError, require_extra
from dail.core.specs import Spec

with require_extra("onnx", "reading an ONNX expert"):
    import onnx


_ACTION_NAMES = ("action", "actions")  # without either, the first output is the action


_KEEP_VALUES = ("Identity", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Cast")
_RANDOM = ("Random", "Multinomial", "Bernoulli")  # how the names of such operators begin


def read_onnx(path: Path, spec: Spec) -> Controller:
    """The model at `path`, as a controller for `spec`.

    It acts in the environment's units; or if it ends in a tanh, across the environment's bounds.
    """
    try:
        model = onnx.load(path)
        actor = _actor(model, spec)
        action = actor.act(np.zeros((1, spec.state_dim), np.float32), actor.memory(1))[0]
        if action.size != spec.action_dim:
            raise InputError(
                f"gives {action.size} numbers as {actor.action}, for {spec.action_dim} actions"
            )
    except InputError as error:
        raise InputError(
            f"{path} {error}; export only the deterministic actor, or name a class that runs it"
        ) from error
    except Exception as error:  # protobuf's and ONNX Runtime's have no common type
        raise InputError(
            f"{path} is not an ONNX model that ONNX Runtime runs, or is damaged "
            f"({type(error).__name__}: {error}); export it again"
        ) from error
    ones = np.ones(spec.action_dim)
    is_unit = np.allclose([-1.0 * spec.action_low, spec.action_high], 1)
    if not is_unit and _is_squashed(model.graph, actor.action):
        return actor
    return rebounded(actor, -ones, ones, spec)


def _actor(model: onnx.ModelProto, spec: Spec) -> OnnxActor:
    graph = model.graph
    _name_memories(graph)
    weights = {each.name for each in graph.initializer}
    given = [each for each in graph.input if each.name not in weights]
    memories = [each for each in given if each.name.startswith(MEMORY_PREFIX)]
    inputs = [each for each in given if each not in memories]
    columns = _match_inputs({each.name: _shape(each) for each in inputs}, spec)
    names = [each.name for each in graph.output]
    action = next((name for name in names if name in _ACTION_NAMES), names[0])
    _prune(graph, [action, *(f"next_{each.name}" for each in memories)])
    for node in graph.node:
        if node.op_type.startswith(_RANDOM):
            raise InputError(f"draws its action at random, with {node.op_type}")
    return OnnxActor(
        np.frombuffer(model.SerializeToString(), np.uint8),
        tuple(_port(each, np.array(columns[each.name])) for each in inputs),
        tuple(_port(each, None) for each in memories),
        action,
    )


def _is_squashed(graph: onnx.GraphProto, output: str) -> bool:
    maker = next((node for node in graph.node if output in node.output), None)
    if maker and maker.op_type in _KEEP_VALUES:
        return _is_squashed(graph, maker.input[0])
    return bool(maker and maker.op_type == "Tanh")


def _name_memories(graph: onnx.GraphProto) -> None:
    """Give a recurrent state, such as `h_in` with `h_out`, the names that dail's exports have."""
    named = [each for each in graph.output if each.name in _ACTION_NAMES] or graph.output
    outputs = {each.name: each for each in graph.output if each.name != named[0].name}
    for port in list(graph.input):
        name = port.name
        later = [re.sub(r"(?<![a-z])in(?=put|\b|_)", "out", name), re.sub(r"0$", "n", name)]
        later += [f"{name}_out", f"next_{name}", f"new_{name}"]
        found = next((outputs[each] for each in later if each in outputs), None)
        if not found or _shape(found) != _shape(port) or name.startswith(MEMORY_PREFIX):
            continue
        port.name = MEMORY_PREFIX + name
        graph.node.insert(0, onnx.helper.make_node("Identity", [port.name], [name]))
        graph.node.append(onnx.helper.make_node("Identity", [found.name], [f"next_{port.name}"]))
        found.name = f"next_{port.name}"


def _port(value: onnx.ValueInfoProto, columns: np.ndarray | None) -> Port:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
    return Port(value.name, _shape(value), dtype.name, columns)


def _reads(node: onnx.NodeProto) -> set[str]:
    """Its inputs, and those of the nodes in its branches."""
    inner = (_reads(each) for attribute in node.attribute for each in attribute.g.node)
    return set(filter(None, node.input)).union(*inner)


def _shape(port: onnx.ValueInfoProto) -> tuple[int, ...]:
    """For one episode: an axis of any length is the batch's."""
    return tuple(axis.dim_value or 1 for axis in port.type.tensor_type.shape.dim)


def _match_inputs(shapes: dict[str, tuple[int, ...]], spec: Spec) -> dict[str, list[int]]:
    """The state columns for each input: by its name, or all of them if the observation is flat."""
    keys = {input_name(key): columns for key, columns in spec.columns_by_key.items()}
    keys |= spec.columns_by_key
    if len(shapes) == len(spec.columns_by_key) == 1:
        keys = dict.fromkeys(shapes, *spec.columns_by_key.values())
    for name, shape in shapes.items():
        if len(keys.get(name, ())) != math.prod(shape):
            raise InputError(
                f"has the input {name} of {math.prod(shape)} numbers, which is not in this "
                f"environment's observation {spec.own_form.summary()}. Inputs are matched by name"
            )
    return {name: keys[name] for name in shapes}


def _prune(graph: onnx.GraphProto, outputs: list[str]) -> None:
    """Keep only these `outputs`, and what they depend on. A value head or a sampler goes."""
    needed = set(outputs)
    for index in reversed(range(len(graph.node))):
        if needed.intersection(graph.node[index].output):
            needed |= _reads(graph.node[index])
        else:
            del graph.node[index]
    for index in reversed(range(len(graph.output))):
        if graph.output[index].name not in outputs:
            del graph.output[index]
