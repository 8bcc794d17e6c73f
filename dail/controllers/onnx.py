"""How an ONNX expert acts: as a short program over flat rows, in NumPy.

Every value is [N, size]: one of the graph's tensors for one episode, flattened. Reshaping, slicing,
transposing and broadcasting then all become "take", which leaves few operations to carry out.
"""

from dataclasses import dataclass

import numpy as np

from dail.controllers.interface import Memory
from dail.controllers.network import ACTIVATIONS, activate
from dail.core.arrays import Array, join

REDUCTIONS = ("sum", "mean", "max", "min", "argmax", "argmin")


@dataclass(frozen=True)
class Operation:
    """`name` applied to `operands`: each the number of an earlier value, or a constant array.

    `width` is the length of the rows that a product or a reduction runs along, and `size` the
    number of columns in the result. Other names are the array API standard's own.
    """

    name: str
    operands: tuple[int | np.ndarray, ...]
    size: int
    width: int = 0

    def __call__(self, values: list[Array]) -> Array:
        xp, name, like = values[0].__array_namespace__(), self.name, values[0]
        first, *rest = (values[x] if isinstance(x, int) else x for x in self.operands)
        if name == "take":
            return xp.take(first, rest[0], axis=1)
        if name == "constant":
            return xp.zeros_like(like[:, :1]) + first
        if name == "join":
            return join(first, *rest)
        if name in ACTIVATIONS:
            return activate(first, name)
        if name == "matmul":
            result = xp.reshape(first, (-1, self.width)) @ rest[0]
        elif name == "lookup":  # rows of a constant table, by computed numbers
            result = xp.take(rest[0], xp.astype(xp.reshape(first, (-1,)), xp.int64), axis=0)
        elif name in REDUCTIONS:
            result = getattr(xp, name)(xp.reshape(first, (-1, self.width)), axis=1)
        elif name == "where":
            result = xp.where(first != 0, *rest)
        elif name in ELEMENTWISE.values():
            result = getattr(xp, name)(first, *rest)
        else:
            raise KeyError(name)
        return xp.reshape(xp.astype(result, like.dtype), (-1, self.size))


# ONNX's name, and the array API standard's. Truth values are kept as 0 and 1.
ELEMENTWISE = {
    **{name: name.lower() for name in ("Abs", "Ceil", "Cos", "Exp", "Floor", "Log", "Pow")},
    **{name: name.lower() for name in ("Add", "Equal", "Greater", "Less", "Sign", "Sin", "Sqrt")},
    "Sub": "subtract",
    "Mul": "multiply",
    "Div": "divide",
    "Neg": "negative",
    "Max": "maximum",
    "Min": "minimum",
    "Or": "maximum",
    "And": "minimum",
    "GreaterOrEqual": "greater_equal",
    "LessOrEqual": "less_equal",
    "IsNaN": "isnan",
}


@dataclass(frozen=True)
class Program:
    """Values are numbered: the state, each of `memory_names`, then the result of each operation.

    `outputs` numbers the action, in the environment's units, and then each next memory.
    """

    operations: tuple[Operation, ...]
    outputs: tuple[int, ...]
    memory_names: tuple[str, ...]
    memory_sizes: tuple[int, ...]

    def memory(self, count: int) -> Memory:
        """Zeros for each `memory_*` input."""
        sizes = zip(self.memory_names, self.memory_sizes, strict=True)
        return {name: np.zeros((count, size), np.float32) for name, size in sizes}

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """Run the operations in order."""
        values = [state, *(memory[name] for name in self.memory_names)]
        for operation in self.operations:
            values.append(operation(values))
        action, *after = (values[number] for number in self.outputs)
        return action, dict(zip(self.memory_names, after, strict=True))
