"""Reading pickles without running them.

A pickle names functions and classes for its reader to call. Here each name, NumPy's and PyTorch's
too, gives a `Record` that only keeps its arguments; arrays are then decoded from those bytes.
"""

import io
import pickle
import zipfile
from collections import OrderedDict
from typing import Any

import numpy as np

_TORCH_DTYPES = {"FloatStorage": "<f4", "DoubleStorage": "<f8", "HalfStorage": "<f2"}


class Record:
    """What a pickle wanted to build: `origin` is the name that it gave, as module.name."""

    origin = ""
    arguments: tuple = ()
    state: Any = None

    def __new__(cls, *arguments: Any, **_: Any) -> "Record":
        record = super().__new__(cls)
        record.arguments = arguments
        return record

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __call__(self, *arguments: Any) -> "Record":
        return Record(self, *arguments)

    def _ignore(self, *_: Any) -> None:
        """The items of lists, sets and dicts of unknown classes are not needed."""

    append = extend = add = __setitem__ = _ignore


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        return type("Record", (Record,), {"origin": f"{module}.{name}"})

    def persistent_load(self, identifier: Any) -> Any:
        return identifier


def read_pickle(content: bytes) -> Any:
    """Plain values and containers, with a `Record` for everything else."""
    return _InertUnpickler(io.BytesIO(content)).load()


def as_array(value: Any) -> np.ndarray:
    """The numbers in a plain value, or in the record of a NumPy array or scalar."""
    if not isinstance(value, Record):
        return np.array(value, np.float64)
    kind = value.origin.rpartition(".")[2]
    if kind == "_reconstruct":
        _, shape, dtype, is_fortran, content = value.state
    elif kind == "_frombuffer":
        content, dtype, shape, order = value.arguments[:4]
        is_fortran = order == "F"
    elif kind == "scalar":
        (dtype, content) = value.arguments
        shape = ()
        is_fortran = False
    else:
        raise ValueError(f"{value.origin} stands where an array should")
    if isinstance(content, Record):  # protocol 2 has no bytes, and writes them as text
        content = content.arguments[0].encode("latin-1")
    numbers = np.frombuffer(content, np.dtype(dtype.arguments[0]).newbyteorder(dtype.state[1]))
    return numbers.reshape(shape, order="F" if is_fortran else "C").astype(np.float64)


def read_state_dict(content: bytes) -> dict[str, np.ndarray]:
    """The float32 weights in a file that `torch.save` wrote, by name."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        index = next(name for name in archive.namelist() if name.endswith("/data.pkl"))
        tensors = read_pickle(archive.read(index))
        weights = {}
        for name, tensor in (tensors if isinstance(tensors, dict) else {"": tensors}).items():
            if tensor.origin != "torch._utils._rebuild_tensor_v2":
                raise ValueError(f"it would call {tensor.origin}, where weights should be")
            (_, storage, key, *_), start, shape, strides = tensor.arguments[:4]
            dtype = _TORCH_DTYPES.get(storage.origin.removeprefix("torch."))
            if dtype:  # the others are counters
                data = np.frombuffer(archive.read(f"{index.removesuffix('.pkl')}/{key}"), dtype)
                steps = [stride * data.itemsize for stride in strides]
                view = np.ndarray(shape, dtype, data, start * data.itemsize, steps)
                if view.size > data.size:
                    raise ValueError(f"{name} is larger than its storage")
                weights[name] = view.astype(np.float32)
    return weights
