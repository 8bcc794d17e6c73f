"""How an ONNX expert acts: in ONNX Runtime, or in an export as a part of the graph."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from dail.controllers.interface import Memory, zeros
from dail.core.arrays import Array, namespace
from dail.core.errors import require_extra

MEMORY_PREFIX = "memory_"  # such an input is fed the last step's next_memory_*, as dail exports


def input_name(key: str) -> str:
    """What an export calls the observation's `key`, which must not pass for an output or memory."""
    is_taken = key == "action" or key.startswith((MEMORY_PREFIX, f"next_{MEMORY_PREFIX}"))
    return f"observation_{key}" if is_taken else key


@dataclass(frozen=True)
class Port:
    """An input of a model, with its `shape` for one episode.

    It is fed these `columns` of the state. With None, it is fed all of them, or a memory.
    """

    name: str
    shape: tuple[int, ...]
    dtype: str
    columns: np.ndarray | None


@dataclass(frozen=True)
class OnnxActor:
    """The bytes of a `model`, whose output called `action` is in the environment's units.

    It is run for one episode at a time, since many models are exported for a batch of one.
    """

    model: np.ndarray
    inputs: tuple[Port, ...]
    memories: tuple[Port, ...]
    action: str

    def __reduce__(self) -> tuple:
        """A sampler process opens a session of its own."""
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def _session(self) -> Any:
        with require_extra("onnx", "a policy with an ONNX expert"):
            import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # more would spin on the cores that step environments
        options.log_severity_level = 4  # its errors are raised too
        return onnxruntime.InferenceSession(self.model.tobytes(), options, ["CPUExecutionProvider"])

    def memory(self, count: int) -> Memory:
        """Zeros for each `memory_*` input."""
        return zeros(count, {_memory_name(port): math.prod(port.shape) for port in self.memories})

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """[N, action_dim] actions, and the next memory."""
        xp = namespace(state)
        feeds = [
            state if port.columns is None else xp.take(state, port.columns, axis=1)
            for port in self.inputs
        ]
        feeds += [memory[_memory_name(port)] for port in self.memories]
        names = [self.action, *(f"next_{port.name}" for port in self.memories)]
        run = self._in_runtime if xp is np else self._in_graph
        action, *after = (xp.astype(each, state.dtype) for each in run(feeds, names))
        return action, dict(zip(map(_memory_name, self.memories), after, strict=True))

    def _in_runtime(self, feeds: list[np.ndarray], names: list[str]) -> list[np.ndarray]:
        """The outputs with these `names`, each [N, size], for [N, size] `feeds` of the ports."""
        ports = (*self.inputs, *self.memories)
        results = []
        for rows in zip(*feeds, strict=True):
            given = {
                port.name: row.reshape(port.shape).astype(port.dtype)
                for port, row in zip(ports, rows, strict=True)
            }
            results.append(self._session.run(names, given))
        return [np.reshape(each, (len(results), -1)) for each in zip(*results, strict=True)]

    def _in_graph(self, feeds: list[Array], names: list[str]) -> list[Array]:
        """The same while an export is traced, as a loop over the rows."""
        import ndonnx
        import onnx
        import spox
        import spox.opset.ai.onnx.v21 as op

        model = spox.inline(onnx.load_from_string(self.model.tobytes()))
        ports = (*self.inputs, *self.memories)
        tensors = [each.unwrap_spox() for each in feeds]

        def one_row(index: Any, goes_on: Any) -> list:
            given = {
                port.name: op.cast(
                    op.reshape(op.gather(each, index), op.const(np.array(port.shape, np.int64))),
                    to=np.dtype(port.dtype),
                )
                for port, each in zip(ports, tensors, strict=True)
            }
            outputs = model(**given)
            return [goes_on, *(op.reshape(outputs[name], op.const([-1])) for name in names)]

        stacked = op.loop(op.shape(tensors[0], end=1), None, [], body=one_row)
        return [ndonnx.asarray(op.flatten(each)) for each in stacked]


def _memory_name(port: Port) -> str:
    return port.name.removeprefix(MEMORY_PREFIX)
