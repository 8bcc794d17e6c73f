"""Acting, in NumPy alone.

A *controller* is a frozen dataclass of arrays with a pure, batched `act`. It is written against
the array API standard, so the same code acts with NumPy and traces to ONNX.
"""
