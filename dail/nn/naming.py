"""Names for traced functions that do not depend on what the process has traced before.

XLA's compile cache goes by a function's name, and TensorFlow numbers its functions in the order of
tracing. A run with other stages, or whose stages fall to other processes, would compile anew.
"""

import itertools
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from tensorflow.python.framework import ops

_uses: Counter[str] = Counter()  # no two functions of a process may have one name
_FIRST, _SPACING = 2**53, 2**24  # far above TensorFlow's own numbers; more than a trace takes


@contextmanager
def numbered_by(description: str) -> Iterator[None]:
    """Within this, TensorFlow's numbers follow from the `description` of what is traced."""
    _uses[description] += 1
    digest = zlib.crc32(f"{description} {_uses[description]}".encode())
    own, ops.uid = ops.uid, itertools.count(_FIRST + _SPACING * digest).__next__
    try:
        yield
    finally:
        ops.uid = own
