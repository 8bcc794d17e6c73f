"""An `.onnx` expert, read into a program that needs no ONNX runtime and can be exported again."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from dail.controllers.interface import Controller
from dail.controllers.onnx import Program
from dail.controllers.wrappers import rebounded
from dail.core.errors import InputError, require_extra
from dail.core.specs import Spec

with require_extra("onnx", "reading an ONNX expert"):
    import onnx

    from dail.experts.onnx_operators import Translator, Value

_MEMORY = "memory_"  # such an input is fed the last step's output next_memory_*, as dail exports
_ACTION_NAMES = ("action", "actions")  # without either, the first output is the action


def read_onnx(path: Path, spec: Spec) -> Controller:
    """The model at `path`, as a controller for `spec`. It must act in the environment's units."""
    try:
        program = _translate(onnx.load(path), spec)
    except InputError as error:
        raise InputError(
            f"{path} {error}; export only the deterministic actor, or name a class that runs it"
        ) from error
    except Exception as error:  # protobuf's, and those of operators on tensors that do not fit
        raise InputError(
            f"{path} is not an ONNX model, or is damaged ({type(error).__name__}: {error}); "
            "export it again"
        ) from error
    ones = np.ones(spec.action_dim)
    return rebounded(program, -ones, ones, spec)


def _translate(model: onnx.ModelProto, spec: Spec) -> Program:
    graph = model.graph
    known = _weights(graph)
    shapes = {each.name: _shape(each) for each in graph.input if each.name not in known}
    memories = {name: shapes.pop(name) for name in list(shapes) if name.startswith(_MEMORY)}
    opsets = {each.domain: each.version for each in model.opset_import}
    translator = Translator(1 + len(memories), opsets)
    known |= {name: Value(1 + index, memories[name]) for index, name in enumerate(memories)}
    state = Value(0, (spec.state_dim,))
    for name, columns in _match_inputs(shapes, spec).items():
        known[name] = translator.take(state, np.reshape(columns, shapes[name]))

    names = [each.name for each in graph.output]
    wanted = [next((name for name in names if name in _ACTION_NAMES), names[0])]
    wanted += [f"next_{name}" for name in memories]
    outputs = [translator.as_value(each) for each in _run(graph, wanted, known, translator)]
    if (size := math.prod(outputs[0].shape)) != spec.action_dim:
        raise InputError(f"gives {size} numbers as {wanted[0]}, for {spec.action_dim} actions")
    return Program(
        tuple(translator.operations),
        tuple(each.number for each in outputs),
        tuple(name.removeprefix(_MEMORY) for name in memories),
        tuple(math.prod(shape) for shape in memories.values()),
    )


def _weights(graph: onnx.GraphProto) -> dict[str, Any]:
    return {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}


def _run(graph: onnx.GraphProto, wanted: list[str], known: dict, translator: Translator) -> list:
    """The `wanted` tensors. Of an `If` on a constant, such as a shape, only one branch is read."""
    for node in _needed(graph, wanted):
        inputs = [known[name] if name else None for name in node.input]
        if node.op_type == "If" and not isinstance(inputs[0], Value):
            branch = onnx.helper.get_node_attr_value(
                node, "then_branch" if inputs[0] else "else_branch"
            )
            names = [each.name for each in branch.output]
            results = _run(branch, names, known | _weights(branch), translator)
        else:
            results = list(translator.translate(node, inputs))
        known |= dict(zip(node.output, results, strict=False))
    return [known[name] for name in wanted]


def _reads(node: onnx.NodeProto) -> set[str]:
    """Its inputs, and those of the nodes in its branches."""
    inner = (_reads(each) for attribute in node.attribute for each in attribute.g.node)
    return set(filter(None, node.input)).union(*inner)


def _shape(port: onnx.ValueInfoProto) -> tuple[int, ...]:
    """For one episode: an axis of any length is the batch's."""
    return tuple(axis.dim_value or 1 for axis in port.type.tensor_type.shape.dim)


def _match_inputs(shapes: dict[str, tuple[int, ...]], spec: Spec) -> dict[str, list[int]]:
    """The state columns for each input: by its name, or all of them if the observation is flat."""
    keys = spec.columns_by_key
    if len(shapes) == len(keys) == 1:
        keys = dict.fromkeys(shapes, *keys.values())
    for name, shape in shapes.items():
        if len(keys.get(name, ())) != math.prod(shape):
            raise InputError(
                f"has the input {name} of {math.prod(shape)} numbers, which is not in this "
                f"environment's observation {spec.own_form.summary()}. Inputs are matched by name"
            )
    return {name: keys[name] for name in shapes}


def _needed(graph: onnx.GraphProto, outputs: list[str]) -> list[onnx.NodeProto]:
    """The nodes that `outputs` depend on, in order. A value head or a sampler is left out."""
    names, nodes = set(outputs), []
    for node in reversed(graph.node):
        if names.intersection(node.output):
            names |= _reads(node)
            nodes.append(node)
    return nodes[::-1]
