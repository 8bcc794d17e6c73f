"""Translating ONNX's operators into the `Operation`s of a program.

The graph is read for one episode, so every shape is known. What does not depend on the observation
is worked out at once, by ONNX's reference evaluator. An operator that only moves numbers is run
there on their positions, which tells where each goes.
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from dail.controllers.onnx import ELEMENTWISE, Operation
from dail.core.errors import InputError


class Value(NamedTuple):
    """A tensor that depends on the observation: its `number` in the program, and its shape."""

    number: int
    shape: tuple[int, ...]


Tensor: TypeAlias = Value | np.ndarray
_MOVING = (
    "Concat Expand Flatten Gather Identity Reshape Slice Split Squeeze Tile Transpose Unsqueeze"
)
_PLAIN_ACTIVATIONS = ("Erf", "Mish", "Relu", "Sigmoid", "Softplus", "Tanh")
_REDUCING = ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ArgMax", "ArgMin")
_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)


class Translator:
    """Collects `operations`, whose results are numbered from `first`."""

    def __init__(self, first: int, opsets: dict[str, int]) -> None:
        self.first, self.opsets = first, opsets
        self.operations: list[Operation] = []

    def translate(self, node: onnx.NodeProto, inputs: list[Any]) -> Sequence[Tensor]:
        """The outputs of `node`. An optional input that is left out is None."""
        kind, options = node.op_type, _attributes(node)
        if node.domain not in ("", "ai.onnx") or kind.startswith(("Random", "Multinomial", "Bern")):
            raise _unknown(node)
        if kind in ("Shape", "Size"):
            inputs = [np.zeros(inputs[0].shape)]
        if kind == "CastLike" and isinstance(inputs[1], Value):
            return inputs[:1]
        if not any(isinstance(each, Value) for each in inputs):
            return self._evaluate(node, inputs)
        if kind == "Gather" and isinstance(inputs[1], Value) and not options.get("axis"):
            if isinstance(table := inputs[0], np.ndarray):
                shape = inputs[1].shape + table.shape[1:]
                return [self._emit("lookup", [inputs[1], table.astype("f")], shape)]
        elif kind in _MOVING.split():
            return self._move(node, inputs)
        result = self._arithmetic(kind, inputs, options)
        if result is None:
            raise _unknown(node)
        return [result]

    def take(self, value: Value, positions: np.ndarray) -> Value:
        """The tensor that holds these flat `positions` of `value`."""
        if np.array_equal(positions.ravel(), np.arange(math.prod(value.shape))):
            return Value(value.number, positions.shape)
        return self._emit("take", [value, positions.ravel().astype(np.int64)], positions.shape)

    def as_value(self, tensor: Tensor) -> Value:
        """`tensor` with a row for each episode, even if it is a constant."""
        if isinstance(tensor, Value):
            return tensor
        return self._emit("constant", [tensor.astype("f").ravel()], tensor.shape)

    def _arithmetic(self, kind: str, inputs: list[Any], options: dict[str, Any]) -> Tensor | None:
        apply, (x, *rest) = self._elementwise, inputs
        if kind in ELEMENTWISE:
            name = ELEMENTWISE[kind]
            return reduce(lambda a, b: apply(name, a, b), inputs) if rest else apply(name, x)
        if kind in _PLAIN_ACTIVATIONS or kind == "Where":
            return apply(kind.lower(), *inputs)
        if kind in _REDUCING and not options.get("select_last_index"):
            axes = [options.get("axis", 0)] if kind.startswith("Arg") else options.get("axes")
            axes = rest[0].tolist() if rest and rest[0] is not None else axes
            if not axes and options.get("noop_with_empty_axes"):
                return x
            name = kind.removeprefix("Reduce").lower()
            return self._reduce(name, x, axes or range(len(x.shape)), options.get("keepdims", 1))
        match kind:
            case "Cast" if options["to"] in _FLOATS:
                return x
            case "Cast" if options["to"] == onnx.TensorProto.BOOL:
                return apply("greater", apply("abs", x), 0)
            case "Dropout":
                return x
            case "Not":
                return apply("subtract", 1, x)
            case "Reciprocal":
                return apply("divide", 1, x)
            case "Gelu" if options.get("approximate", b"none") == b"none":
                return apply("gelu", x)
            case "Elu" | "LeakyRelu":
                alpha = options.get("alpha", 1.0 if kind == "Elu" else 0.01)
                below = apply("minimum", x, 0)
                below = apply("elu", below) if kind == "Elu" else below
                return apply("add", apply("relu", x), apply("multiply", below, alpha))
            case "Clip":
                low, high = [*rest, None, None][:2]
                for name, bound in (
                    ("maximum", options.get("min", low)),
                    ("minimum", options.get("max", high)),
                ):
                    x = x if bound is None else apply(name, x, bound)
                return x
            case "MatMul":
                return self._product(x, rest[0])
            case "Gemm" if not options.get("transA") and isinstance(rest[0], np.ndarray):
                matrix = options.get("alpha", 1) * (rest[0].T if options.get("transB") else rest[0])
                x, bias = self._product(x, matrix), [*rest, None][1]
                return (
                    x
                    if bias is None
                    else apply("add", x, apply("multiply", bias, options.get("beta", 1)))
                )
            case "Softmax" | "LogSoftmax":
                axes = [options.get("axis", -1)]
                x = apply("subtract", x, self._reduce("max", x, axes))
                x = apply("subtract", x, apply("log", self._reduce("sum", apply("exp", x), axes)))
                return apply("exp", x) if kind == "Softmax" else x
            case "LayerNormalization":
                axes = range(options.get("axis", -1) % len(x.shape), len(x.shape))
                x = apply("subtract", x, self._reduce("mean", x, axes))
                variance = self._reduce("mean", apply("multiply", x, x), axes)
                return self._standardise(x, variance, options, *rest)
            case "BatchNormalization" if len(x.shape) == 2:
                return self._standardise(apply("subtract", x, rest[2]), rest[3], options, *rest[:2])
        return None

    def _standardise(
        self, centred: Tensor, variance: Tensor, options: dict, scale: Tensor, bias: Any = None
    ) -> Tensor:
        apply = self._elementwise
        deviation = apply("sqrt", apply("add", variance, options.get("epsilon", 1e-5)))
        scaled = apply("multiply", apply("divide", centred, deviation), scale)
        return scaled if bias is None else apply("add", scaled, bias)

    def _emit(
        self, name: str, operands: Sequence[Tensor], shape: Sequence[int], width: int = 0
    ) -> Value:
        stored = tuple(each.number if isinstance(each, Value) else each for each in operands)
        self.operations.append(Operation(name, stored, math.prod(shape), int(width)))
        return Value(self.first + len(self.operations) - 1, tuple(shape))

    def _elementwise(self, name: str, *inputs: Any) -> Any:
        if not any(isinstance(each, Value) for each in inputs):
            return np.asarray(getattr(np, name)(*inputs))
        tensors = [each if isinstance(each, Value) else np.asarray(each, "f") for each in inputs]
        shape = np.broadcast_shapes(*(each.shape for each in tensors))
        operands = [
            self.take(each, np.broadcast_to(_positions(each), shape))
            if isinstance(each, Value)
            else np.broadcast_to(each, shape).ravel()
            for each in tensors
        ]
        return self._emit(name, operands, shape)

    def _product(self, left: Tensor, right: Tensor) -> Value:
        if not isinstance(left, Value) or isinstance(right, Value) or right.ndim > 2:
            raise InputError("has a MatMul whose second operand is not a matrix of weights")
        matrix, shape = right.reshape(len(right), -1).astype("f"), left.shape[:-1] + right.shape[1:]
        return self._emit("matmul", [left, matrix], shape, len(right))

    def _reduce(self, name: str, value: Value, axes: Sequence[int], keep: int = 1) -> Value:
        axes = [axis % len(value.shape) for axis in axes]
        moved = self.take(value, np.moveaxis(_positions(value), axes, range(-len(axes), 0)))
        shape = np.empty(value.shape, bool).any(tuple(axes), keepdims=bool(keep)).shape
        return self._emit(name, [moved], shape, math.prod(value.shape[axis] for axis in axes))

    def _move(self, node: onnx.NodeProto, inputs: list[Any]) -> list[Value]:
        count = len(inputs) if node.op_type == "Concat" else 1
        if any(isinstance(each, Value) for each in inputs[count:]):
            raise _unknown(node)
        values = [self.as_value(each) for each in inputs[:count]]
        starts = np.cumsum([0, *(math.prod(value.shape) for value in values)])
        whole = self._emit("join", values, [int(starts[-1])]) if count > 1 else values[0]
        positions = [start + _positions(v) for start, v in zip(starts, values, strict=False)]
        return [self.take(whole, each) for each in self._evaluate(node, positions + inputs[count:])]

    def _evaluate(self, node: onnx.NodeProto, inputs: list[Any]) -> list[np.ndarray]:
        names = [f"in{index}" if each is not None else "" for index, each in enumerate(inputs)]
        renamed = onnx.helper.make_node(node.op_type, names, node.output)
        renamed.attribute.extend(node.attribute)
        untyped = onnx.helper.make_empty_tensor_value_info
        ports = ([untyped(name) for name in each if name] for each in (names, node.output))
        graph = onnx.helper.make_graph([renamed], "node", *ports)
        feeds = {name: each for name, each in zip(names, inputs, strict=True) if name}
        return [
            np.asarray(each) for each in ReferenceEvaluator(graph, self.opsets).run(None, feeds)
        ]


def _attributes(node: onnx.NodeProto) -> dict[str, Any]:
    return {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}


def _positions(value: Value) -> np.ndarray:
    return np.arange(math.prod(value.shape)).reshape(value.shape)


def _unknown(node: onnx.NodeProto) -> InputError:
    return InputError(f"computes its action with {node.op_type}, which dail cannot carry out there")
